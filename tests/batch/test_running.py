"""Failures, progress, cancelling and figures, on any executor."""

import json
import os
import pickle
import shutil
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import pytest

import salstream
from salstream.errors import InputError, OutputError, UsageError
from salstream.pipeline.batch import results, staging, task
from salstream.pipeline.reports import Report
from salstream.pipeline.timings import Stats, Timing
from tests.batch.library import QUICK, make_library, statuses, tree
from tests.media.clips import inspect


class Inline(Executor):
    """Runs each call at once, through `wrapper`."""

    def __init__(self, wrapper):
        self._wrapper = wrapper

    def submit(self, function, /, *arguments):
        future = Future()
        future.set_result(self._wrapper(function, *arguments))
        return future


def slot_of(order):
    return Path(pickle.loads(order).slot)


def test_a_bad_file_fails_alone_and_is_named_as_typed(run, sample_clip):
    make_library("in/good.jpg", "in/blocked.jpg", "out/blocked.jpg/x.txt")
    Path("in/sub").mkdir()
    Path("in/sub/text.mp4").write_text("not a video")
    Path("in/empty.png").touch()
    Path("in/cut.mp4").write_bytes(sample_clip.read_bytes()[:40_000])
    batch = run("annotate", ["in", "none"], "out", preset="ultrafast")
    failed = ["in/blocked.jpg", "in/empty.png", "in/sub/text.mp4", "none"]
    written = {"in/cut.mp4": "damaged", "in/good.jpg": "done"}
    assert statuses(batch) == written | dict.fromkeys(failed, "failed")
    assert tree("out") == {"good.jpg", "cut.mp4", "blocked.jpg/x.txt"}
    assert isinstance(batch.failed[2].error, InputError)
    assert str(batch.failed[2].error).startswith(f"{Path('in/sub/text.mp4')} is not a video")
    assert all(line.startswith(f"{Path('in/cut.mp4')}: ") for line in batch.damage)
    assert statuses(pickle.loads(pickle.dumps(batch))) == statuses(batch)


def test_a_bug_in_a_job_costs_only_its_file(run, monkeypatch):
    make_library("in/a.jpg", "in/b.jpg")
    real = task.job_named("annotate")

    def faulty(input, **options):
        return 1 / 0 if input.name == "a.jpg" else real(input, **options)

    monkeypatch.setattr(task, "job_named", lambda _: faulty)
    (failure,) = run("annotate", "in", "out").failed
    assert "a.jpg: ZeroDivisionError on worker" in str(failure.error)
    assert tree("out") == {"b.jpg"}


def test_a_task_that_is_run_twice_is_written_once():
    make_library("in/a.jpg")
    twice = Inline(lambda function, *arguments: [function(*arguments) for _ in range(2)][1])
    assert len(salstream.annotate("in", "out", executor=twice, **QUICK).done) == 1
    assert tree("out") == {"a.jpg"}


def with_another_version(function, version, order):
    return function("0.0.0", order)


def without_the_input(function, version, order):
    Path("in/a.jpg").unlink()
    return function(version, order)


def without_the_output(function, version, order):
    shutil.rmtree(slot_of(order))
    return function(version, order)


def after_two_deaths(function, version, order):
    for attempt in "01":
        (slot_of(order) / attempt).mkdir()
    return function(version, order)


@pytest.mark.parametrize(
    ("wrapper", "words"),
    [
        (with_another_version, f"has salstream {salstream.__version__}, not 0.0.0"),
        (without_the_input, f"worker {os.getpid()} on "),
        (without_the_output, "cannot see the files in"),
        (after_two_deaths, "2 workers died on this file"),
    ],
)
def test_a_worker_that_cannot_do_a_file_says_why(wrapper, words):
    make_library("in/a.jpg")
    (failure,) = salstream.annotate("in", "out", executor=Inline(wrapper), **QUICK).failed
    assert words in str(failure.error)
    assert not tree("out")


def test_an_executor_that_breaks_fails_only_what_is_left():
    make_library("in/a.jpg", "in/b.jpg", "in/c.jpg")
    with ThreadPoolExecutor(1) as threads:

        def break_after_one(progress):
            if progress.result:
                threads.shutdown()

        batch = salstream.annotate(
            "in", "out", executor=threads, jobs=1, progress=break_after_one, **QUICK
        )
    assert list(statuses(batch).values()) == ["done", "failed", "failed"]
    assert "takes no more work" in batch.stopped
    assert tree("out") == {"a.jpg"}


def test_progress_covers_each_file_and_an_exception_from_it_stops_the_workers(sample_clip):
    class CancelledError(Exception):
        pass

    def cancel_midway(progress):
        seen.append(progress)
        video = progress.running.get(os.fspath(sample_clip))
        if video and video.share and progress.ended:
            raise CancelledError

    def record(function, *arguments):
        answers.append(function(*arguments))
        return answers[-1]

    class Recording(ThreadPoolExecutor):
        def submit(self, *arguments):
            return super().submit(record, *arguments)

    make_library("a.jpg")
    seen, answers, slow = [], [], {"preset": "placebo", "crf": 0, **QUICK}
    with Recording(2) as threads, pytest.raises(CancelledError):
        inputs = ["a.jpg", sample_clip]
        salstream.annotate(inputs, "out", executor=threads, progress=cancel_midway, **slow)
    assert [each.result.input for each in seen if each.result] == ["a.jpg"]
    assert (seen[-1].ended, seen[-1].total, 0 < seen[-1].share < 1) == (1, 2, True)
    assert sum(isinstance(each, task.Staged) for each in answers) == 1
    assert tree("out") == {"a.jpg"}


def test_codecs_get_one_thread_each_on_a_shared_executor(run):
    make_library("in/a.mp4", "in/b.mp4")
    for command in ("annotate", "crop", "compress"):
        run(command, "in", command, crf=30)
        assert b" threads=1 " in Path(command, "a.mp4").read_bytes()


def test_stats_cover_the_batch_and_give_way_to_those_of_the_next_run(run):
    make_library("in/a.jpg", "in/b.mp4", "in/notes.txt")
    Path("in/c.mp4").write_text("not a video")
    run("annotate", "in", "out", stats="out/stats.json")
    stats = json.loads(Path("out/stats.json").read_text())
    assert (stats["frames"], stats["dropped"]) == (4, 0)
    assert stats["counts"] == {"done": 2, "skipped": 0, "failed": 1, "ignored": 1}
    assert 0 < stats["stages"]["bip"]["median_ms"] <= stats["stages"]["bip"]["p95_ms"]
    assert [each.get("frames") for each in stats["files"]] == [1, 3, None]
    assert "not a video" in stats["files"][2]["error"]
    run("annotate", "in", "out", stats="out/stats.json")
    assert json.loads(Path("out/stats.json").read_text())["counts"]["skipped"] == 2


def test_a_url_among_the_inputs_leaves_no_password_in_the_stats(run):
    make_library("a.jpg")
    run("annotate", ["a.jpg", "rtsp://user:hunter2@127.0.0.1/a.mp4"], "out", stats="stats.json")
    stats = Path("stats.json").read_text()
    assert "127.0.0.1/a.mp4" in stats and "hunter2" not in stats


def test_timings_weigh_each_file_by_its_frames():
    def file(frames, median_ms, p95_ms):
        stats = Stats(frames, stages={"bip": Timing(median_ms, p95_ms)})
        return results.FileResult("in", Report(input="in", outputs=(), stats=stats))

    files = [file(1, 50, 50), file(80, 2, 3), file(19, 4, 9)]
    stats = results.BatchReport.of("in", files, [], 2.0, None).stats
    assert (stats.frames, stats.fps, stats.stages) == (100, 50, {"bip": Timing(2, 9)})


def test_one_file_on_an_executor_behaves_as_it_does_here(run):
    make_library("in.mp4")
    report = run("crop", "in.mp4", "out.mkv", aspect="1:1,2:1", boxes="boxes.csv")
    assert report.outputs == ("out.1x1.mkv", "out.2x1.mkv", "boxes.1x1.csv", "boxes.2x1.csv")
    assert inspect("out.2x1.mkv").frames[0].shape[:2] == (32, 64)
    for output, error, words in [
        ("out.1x1.mkv", OutputError, "--overwrite"),
        ("no/out.mp4", OutputError, "no folder"),
        ("frames/", UsageError, "a worker cannot write"),
    ]:
        with pytest.raises(error, match=words):
            run("annotate", "in.mp4", output)
    assert tree(".") == {"in.mp4", *report.outputs}


@pytest.mark.skipif(os.name == "nt", reason="needs flock")
def test_the_staging_of_a_killed_run_is_removed_and_that_of_a_live_one_is_not(run):
    make_library(
        "in/a.jpg", "out/.salstream-dead.batch/0/half.jpg", "out/.salstream-dead.batch/lock"
    )
    with staging.Staging() as other_run:
        slot = other_run.open_slot("out")
        run("annotate", "in", "out")
        assert Path(slot).is_dir()
    assert tree("out") == {"a.jpg"}
