"""A real Dask scheduler and real workers, started here on loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import salstream
from salstream.errors import SourceError, WorkerError
from salstream.pipeline.batch import cluster
from tests.batch.library import QUICK, identities, make_library, tree
from tests.media.clips import inspect

pytestmark = pytest.mark.system
PATIENCE_S = 300


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Dask:
    """Its processes run in a folder of their own, so that no relative path works by luck."""

    def __init__(self, folder, package):
        self.folder, self.package, self.processes = folder, package, {}
        file = folder / "scheduler.json"
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, name, package=None):
        options = "--no-nanny", "--nthreads", "1", "--name", name
        self._start(name, "worker", self.address, *options, package=package)
        wait_until(lambda: "Registered to" in (self.folder / name).read_text())

    def _start(self, name, *arguments, package=None):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        settings = {
            "PYTHONPATH": str(package or self.package),
            "DASK_TEMPORARY_DIRECTORY": str(self.folder),
        }
        with (self.folder / name).open("w") as log:
            self.processes[name] = subprocess.Popen(
                [sys.executable, "-m", "dask", *arguments, *local],
                cwd=self.folder,
                env=os.environ | settings,
                stdout=log,
                stderr=log,
            )

    def stop(self):
        for process in self.processes.values():
            process.kill()
            process.wait()


@pytest.fixture
def dask(tmp_path_factory, pytestconfig):
    started = Dask(tmp_path_factory.mktemp("dask"), pytestconfig.rootpath)
    yield started
    started.stop()


def test_a_worker_killed_midway_costs_nothing(dask, pytestconfig, sample_clip):
    stills, clips = [f"stills/{n}.jpg" for n in range(8)], [f"{n}.mp4" for n in range(4)]
    make_library(*(f"in/{name}" for name in stills))
    for name in clips:
        shutil.copy(sample_clip, f"in/{name}")
    for name in ("doomed", "survivor"):
        dask.add_worker(name)
    command = [sys.executable, "-m", "salstream", "annotate", "in", "-o", "out"]
    command += [
        "--cluster",
        dask.address,
        "--stats",
        "stats.json",
        "--end",
        "3",
        "--preset",
        "slow",
    ]
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
    first_seen, retried = {}, set()

    def watch():
        for name in stills + clips:
            if Path("out", name).exists():
                status = Path("out", name).stat()
                first_seen.setdefault(name, (status.st_ino, status.st_mtime_ns))
        retried.update(Path().glob("out/.salstream-*/*/1"))
        return run.poll() is not None

    def both_are_writing():
        assert not watch()
        return sum(each.stat().st_size > 0 for each in Path().glob("out/**/*.part")) == 2

    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_until(both_are_writing)
            dask.processes["doomed"].kill()
            wait_until(watch)
        finally:
            run.kill()
        assert run.wait() == 0, run.stderr.read()
    watch()

    assert len(retried) == 1
    assert tree("out") == {*stills, *clips}
    assert identities("out") == first_seen
    assert {len(inspect(f"out/{name}").frames) for name in clips} == {90}
    stats = json.loads(Path("stats.json").read_text())
    assert (stats["counts"]["done"], stats["frames"]) == (12, 8 + 4 * 90)
    salstream.annotate(f"in/{stills[0]}", "alone.jpg")
    assert Path("alone.jpg").read_bytes() == Path("out", stills[0]).read_bytes()


def test_workers_that_do_not_match_are_named_before_any_work(dask, tmp_path):
    make_library("in/a.jpg")
    sources = {"old": "__version__ = '0.0.1'", "bare": "raise ImportError"}
    for name, source in sources.items():
        Path(name).mkdir()
        Path(name, "salstream.py").write_text(source)
        dask.add_worker(name, tmp_path / name)
    dask.add_worker("good")
    with pytest.raises(WorkerError) as refusal:
        salstream.annotate("in", "out", cluster=dask.address, **QUICK)
    refusal.match(r"worker old \(tcp://127.0.0.1:\d+\) has salstream 0.0.1")
    refusal.match(r"worker bare \(.*\) has no salstream")
    assert "worker good" not in str(refusal.value)
    assert not tree("out")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_worker_that_cannot_see_a_path_is_named(dask):
    make_library("in/a.jpg")
    dask.add_worker("elsewhere")
    only_ours = "/proc/self/cwd/in"  # each process finds its own working folder there
    with pytest.raises(WorkerError, match=f"worker elsewhere .* cannot see {only_ours}"):
        salstream.annotate(only_ours, "out", cluster=dask.address, **QUICK)


@pytest.mark.parametrize(("victim", "words"), [("worker", "no workers"), ("scheduler", "lost")])
def test_a_lost_cluster_ends_the_batch_with_what_was_done(dask, monkeypatch, victim, words):
    def kill_after_one(progress):
        if getattr(progress, "result", None):
            monkeypatch.setattr(cluster, "WITHOUT_WORKERS_S", 2)
            dask.processes[victim].kill()
            dask.processes[victim].wait()

    make_library(*(f"in/{n}.jpg" for n in range(6)))
    dask.add_worker("worker")
    batch = salstream.annotate("in", "out", cluster=dask.address, progress=kill_after_one, **QUICK)
    assert words in batch.stopped
    assert len(batch.done) + len(batch.failed) == 6
    assert tree("out") == {Path(each.input).name for each in batch.done} != set()


def test_an_address_with_no_scheduler_is_one_error(monkeypatch):
    make_library("in/a.jpg")
    monkeypatch.setattr(cluster, "CONNECT_S", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(SourceError, match="cannot reach a Dask scheduler"):
            salstream.annotate("in", cluster="tcp://{}:{}".format(*ours.getsockname()))
