"""Real local workers."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest

import salstream
from salstream.cores import usable_cores
from salstream.errors import WorkerError
from salstream.pipeline.batch import processes
from tests.batch.library import QUICK, make_library, tree

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")


def test_a_process_serves_many_calls_and_is_replaced_when_it_dies():
    with processes.Processes(1) as pool:
        first = pool.submit(os.getpid).result()
        assert pool.submit(print, "noise", flush=True).result() is None
        assert pool.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "1"
        assert pool.submit(os.getpid).result() == first != os.getpid()
        death, after = pool.submit(sys.exit, "last words"), pool.submit(os.getpid)
        with pytest.raises(WorkerError, match=r"ended with code 1 \(last words\)"):
            death.result()
        assert after.result() != first


@pytest.mark.parametrize(("quota", "cores"), [("max 100000", 8), ("150000 100000", 2)])
def test_a_container_quota_limits_the_cores(monkeypatch, quota, cores):
    Path("cpu.max").write_text(quota)
    monkeypatch.setattr("salstream.cores._CONTAINER_QUOTA", Path("cpu.max"))
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    assert usable_cores() == cores


@posix
def test_a_killed_worker_fails_only_its_file_and_leaves_nothing(monkeypatch, sample_clip):
    started, popen = [], subprocess.Popen

    def start(*arguments, **options):
        started.append(popen(*arguments, **options))
        return started[-1]

    def kill_the_first_while_it_writes(progress):
        if not progress.ended and any(Path("out").rglob("*.part")):
            started[0].kill()

    make_library("a.jpg", "b.jpg")
    monkeypatch.setattr(subprocess, "Popen", start)
    inputs, options = ["a.jpg", "b.jpg", sample_clip], {"preset": "placebo", "jobs": 1, **QUICK}
    batch = salstream.annotate(inputs, "out", progress=kill_the_first_while_it_writes, **options)
    (failure,) = batch.failed
    assert f"{sample_clip}: its worker died of signal 9" in str(failure.error)
    assert tree("out") == {"a.jpg", "b.jpg"}
    assert len(started) == 2
    assert all(each.poll() is not None for each in started)


def group_is_gone(group):
    """Orphans that nobody has reaped yet are gone for our purposes."""
    lines = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True).splitlines()
    return all(int(pgid) != group or state[0] == "Z" for pgid, state in map(str.split, lines))


@posix
@pytest.mark.system
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_a_run_is_stopped_its_workers_end_and_the_next_leaves_no_trace(
    pytestconfig, sample_clip, sent
):
    Path("in").mkdir()
    for name in "ab":
        Path(f"in/{name}.mp4").write_bytes(sample_clip.read_bytes())
    # SIGINT is restored first: a shell makes its background jobs, such as this suite, ignore it.
    Path("script.py").write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from salstream.__main__ import main; main()"  # with no guard, as many scripts have none
    )
    command = [sys.executable, "script.py", "annotate", "in", "-o", "out", "--seeds", "boundary"]
    environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
    with subprocess.Popen(
        [*command, "--preset", "placebo", "--jobs", "2", "--quiet"],
        env=environment,
        stderr=subprocess.PIPE,
        process_group=0,
    ) as run:
        while run.poll() is None and len(list(Path().glob("out/**/*.part"))) < 2:
            time.sleep(0.05)
        (os.killpg if sent == signal.SIGINT else os.kill)(run.pid, sent)  # as a terminal does
        assert run.stderr.read() == b""
        assert run.wait() == (-sent if sent == signal.SIGKILL else 130)
    deadline = time.monotonic() + 60
    while not group_is_gone(run.pid):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert sent == signal.SIGKILL or not tree("out")
    subprocess.run([*command, "--end", "0.1"], env=environment, check=True)
    assert tree("out") == {"a.mp4", "b.mp4"}


@pytest.mark.system
def test_the_standard_process_pool_serves():
    make_library("in/a.jpg", "in/b.mp4")
    with ProcessPoolExecutor(1) as pool:
        assert len(salstream.crop("in", "out", executor=pool, **QUICK).done) == 2
    assert tree("out") == {"a.jpg", "b.mp4"}
