"""Blur fails closed."""

from unittest.mock import Mock

import cv2
import numpy as np
import pytest

import salstream
from salstream.pipeline import analysis
from salstream.pipeline.live.controls import Controls
from salstream.pipeline.live.detection import Plan
from salstream.settings.detection import Detection
from tests.live.rigs import BACKGROUND, SUBJECT, is_sharp, luma, recorded, scene

BLUR = {"view": "blur", "virtual_camera": True}


def test_the_first_frame_is_all_blurred_and_then_only_the_subject_is_sharp(play, driver):
    play([scene()] * 4, **BLUR, record="out.mp4", crf=10)
    for lumas in (driver.lumas[:-1], [luma(frame) for frame in recorded("out.mp4")]):
        assert not is_sharp(lumas[0])
        assert is_sharp(lumas[-1][SUBJECT])
        assert not any(is_sharp(each[BACKGROUND]) for each in lumas)


@pytest.mark.parametrize("options", [{}, {"follow": True}, {"reuse": False}, {"seeds": "learned"}])
def test_with_no_subject_nothing_is_sharp(play, driver, options):
    play([scene(None)] * 4, **BLUR, **options)
    assert len(driver.lumas) > 4
    assert not any(map(is_sharp, driver.lumas))


def test_the_first_frame_after_an_outage_is_all_blurred(play):
    times = [0, 0.03, 0.06, 5, 5.03]
    play([scene()] * 5, times, view="blur", record="out.mp4", crf=10)
    sharp = [is_sharp(luma(frame)) for frame in recorded("out.mp4")]
    assert sharp == [False, True, True, False, True]


@pytest.mark.parametrize("stage", ["detection.Analyser.__call__", "drawing.draw"])
def test_an_error_sends_black_and_keeps_the_recording(play, driver, monkeypatch, stage):
    def break_it():
        monkeypatch.setattr(f"salstream.pipeline.live.{stage}", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        play([scene(), scene(), break_it, scene(), scene()], **BLUR, record="out.mp4")
    assert driver.closed
    assert (driver.lumas[-1] == 16).all()
    assert not any(is_sharp(each[BACKGROUND]) for each in driver.lumas)
    assert len(recorded("out.mp4")) == 2


@pytest.mark.parametrize("seeds", ["motion", "learned"])
def test_motion_alone_unblurs_nothing(play, driver, seeds, monkeypatch):
    """A patch that looks like the wall around it, and is told from it only by moving."""
    mottle = cv2.resize(np.random.default_rng(1).normal(0, 9, (45, 80)), (320, 180))
    wall = (scene(None) + mottle[..., None]).astype(np.uint8)
    frames = [wall.copy() for _ in range(12)]
    for index, frame in enumerate(frames):
        frame[60:120, 120:200] = wall[60:120, 3 * index : 3 * index + 80]
    detector = salstream.Detector(seeds="motion")
    assert [detector.process(frame) for frame in frames][-1].box is not None
    monkeypatch.setattr(analysis, "Detector", Mock(wraps=salstream.Detector))
    play(frames, **BLUR, seeds=seeds)
    assert analysis.Detector.call_args.kwargs["appearance_only"]
    assert not any(map(is_sharp, driver.lumas))


def test_choosing_blur_takes_effect_at_once_even_on_a_held_picture(play, driver, preview):
    marks = []
    steps = [scene(), scene(), preview.press("4"), lambda: marks.append(len(driver.sent)), scene()]
    play(steps, view="outline", virtual_camera=True)
    assert is_sharp(driver.lumas[0][BACKGROUND])
    assert not is_sharp(driver.lumas[marks[0] - 1])
    assert not any(is_sharp(each[BACKGROUND]) for each in driver.lumas[marks[0] :])


def test_no_run_of_keys_changes_the_seeds_of_blur_or_gives_it_motion():
    controls, blurred = Controls("heatmap", Detection(model="own.onnx"), mirror=True), 0
    for key in np.random.default_rng(0).choice([*"v14gsssmhx", "space"], 500):
        before = controls.view, controls.detection.seeds
        controls.press(key)
        assert before[0] != "blur" or controls.detection.seeds == before[1]
        plan = Plan.of(controls.detection, controls.view)
        assert plan.for_blur == (controls.view == "blur")
        assert not (plan.for_blur and plan.detection.seeds == "motion")
        assert (controls.detection.model == "own.onnx") == (controls.detection.seeds == "learned")
        blurred += plan.for_blur
    assert blurred > 50
