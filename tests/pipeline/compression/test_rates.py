"""The search for a rate, against a pretended encoder."""

from pathlib import Path

import numpy as np
import pytest

from salstream.media.reading.sizes import Sizes
from salstream.media.writing.encoders import choose_encoder
from salstream.pipeline.compression.rates import RateSearch
from salstream.settings.encoding import Encoding

FRAMES = 1800
ENCODERS = [choose_encoder(Path("a.mp4"), Encoding(codec), "picture") for codec in ("h264", "hevc")]


def run(cost, sound_bytes=0):
    """`cost(attempt)` is each frame's bytes; the input's are 1,000. Gives the last attempt (None
    if there is none), its share of the input's bytes, and how many frames were encoded in vain."""
    running = np.arange(1, FRAMES + 1) * 1000
    total = int(running[-1]) + sound_bytes
    sizes = Sizes(total, running, np.arange(FRAMES) / 30, 10, {}, sound_bytes)
    search, wasted = RateSearch(sizes, ENCODERS, (1920, 1080)), 0
    while True:
        spent = np.cumsum(np.broadcast_to(cost(search.attempt), FRAMES))
        sound = sound_bytes * search.attempt.sound_share
        for frame, so_far in enumerate(spent, 1):
            if over := search.projected_excess(frame, (frame - 1) / 30, so_far):
                break
        else:
            if spent[-1] + sound < total:
                return search.attempt, (spent[-1] + sound) / total, wasted
            search.note_overhead(sound)
            over = spent[-1]
        wasted += frame
        if not search.try_harder(over):
            return None, None, wasted


def test_a_generous_input_takes_one_pass():
    attempt, share, wasted = run(lambda attempt: 200)
    assert (attempt.codec, attempt.crf, share, wasted) == ("libx264", 23, 0.2, 0)


@pytest.mark.parametrize("halving", [5, 6, 9])
@pytest.mark.parametrize("excess", [0.9, 1.5, 3])
def test_a_tight_input_is_found_out_early(excess, halving):
    attempt, share, wasted = run(lambda a: 1000 * excess * 2 ** ((23 - a.crf) / halving))
    assert attempt.codec == "libx264" and 0.5 < share < 0.9 and wasted <= 0.08 * FRAMES


def test_an_input_that_gets_harder_late_still_shrinks():
    late = np.where(np.arange(FRAMES) < 1500, 500, 9000)
    assert 0.5 < run(lambda attempt: late * 2 ** ((23 - attempt.crf) / 6))[1] < 1


def test_quality_is_not_given_up_where_it_saves_nothing():
    attempt, share, wasted = run(lambda attempt: 970)
    assert (attempt.codec, attempt.crf, share) == ("libx264", 23, 0.97) and wasted <= 0.05 * FRAMES


def test_hevc_takes_over_where_h264_cannot_get_under():
    attempt, share, _ = run(lambda attempt: 1400 if attempt.codec == "libx264" else 600)
    assert (attempt.codec, attempt.crf, share) == ("libx265", 24, 0.6) and attempt.notes


def test_sound_gives_way_only_when_the_picture_cannot():
    assert run(lambda attempt: 700, sound_bytes=10**8)[0].sound_share == 1
    attempt, share, _ = run(lambda attempt: 1400, sound_bytes=10**8)
    assert (attempt.codec, attempt.crf) == ("libx264", 23) and share < 0.8 and attempt.notes


def test_any_encoder_ends_in_a_smaller_file_or_a_refusal():
    rng = np.random.default_rng(0)
    for excess, floor, halving in rng.uniform((0, 0, 3), (30_000, 2000, 15), (30, 3)):
        cost = lambda a: floor + excess * 2 ** ((23 - a.crf) / halving)  # noqa: B023, E731
        attempt, share, wasted = run(cost)
        possible = floor + excess * 2 ** ((23 - 42) / halving) < 1000
        assert (attempt and share < 1) or not possible
        assert wasted < 1.5 * FRAMES
