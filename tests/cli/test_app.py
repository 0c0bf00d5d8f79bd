import os
import re
import signal
import subprocess
import sys
import time

import pytest

import salstream


def test_version(salstream_cli):
    assert salstream_cli("--version") == (0, f"salstream {salstream.__version__}\n", "")


def test_an_unknown_view_is_bad_usage(salstream_cli):
    code, _, err = salstream_cli("annotate", "in.mp4", "--view", "heat")
    assert code == 2
    assert "heatmap" in err


def test_the_shell_completes_views(salstream_cli):
    os.environ |= {
        "_SALSTREAM_COMPLETE": "complete_bash",
        "COMP_WORDS": "salstream annotate --view s",
        "COMP_CWORD": "3",
    }
    assert salstream_cli()[1].split() == ["spotlight", "superpixels", "stages"]


@pytest.mark.parametrize("command", ["", "webcam", "annotate", "crop", "compress", "evaluate"])
def test_help_shows_no_python_types(salstream_cli, command):
    code, out, _ = salstream_cli(*command.split(), "--help")
    assert (code, "--help" in out, "Examples" in out) == (0, True, bool(command))
    assert not re.search("<(bool|str|int|float)>", out)


@pytest.mark.parametrize("wrapped", [False, True])
def test_an_interrupt_while_the_program_loads_is_silent(pytestconfig, wrapped):
    program = f"""
import runpy, sys
class Interrupt:
    def find_spec(name, *_):
        if name == "typer":
            try:
                raise KeyboardInterrupt
            finally:
                if {wrapped}:
                    raise ImportError
sys.meta_path.insert(0, Interrupt)
runpy.run_module("salstream", run_name="__main__")
"""
    command = [sys.executable, "-c", program]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True)
    assert (run.returncode, run.stderr) == (130, b"")


def test_help_loads_nothing_heavy(pytestconfig):
    command = [sys.executable, "-X", "importtime", "-m", "salstream", "annotate", "--help"]
    run = subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, check=True)
    loaded = {line.rpartition(b"|")[2].strip() for line in run.stderr.splitlines()}
    assert b"typer" in loaded
    assert not loaded & {b"numba", b"av", b"cv2", b"onnxruntime", b"numpy"}
    assert b"Examples" in run.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_exits_with_130_and_leaves_nothing(pytestconfig, sample_clip, tmp_path, sent):
    # SIGINT is restored first: a shell makes its background jobs, such as this suite, ignore it.
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from salstream.cli.app import main; main()"
    )
    arguments = ["annotate", sample_clip, "-o", tmp_path / "o.mp4", "-q", "--preset", "placebo"]
    with subprocess.Popen(
        [sys.executable, "-c", program, *arguments],
        cwd=pytestconfig.rootpath,
        stderr=subprocess.PIPE,
    ) as run:
        while run.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.02)
        time.sleep(0.2)
        run.send_signal(sent)
        assert (run.stderr.read(), run.wait()) == (b"", 130)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["webcam 0", "annotate", "annotate a.mp4", "evaluate"])
def test_a_misplaced_url_keeps_its_password(salstream_cli, command):
    code, out, err = salstream_cli(*command.split(), "rtsp://me:hunter2@127.0.0.1/live")
    assert code in (1, 2) and "127.0.0.1" in err and "hunter2" not in out + err


@pytest.mark.parametrize("wrap", [str, lambda url: [url]])
def test_a_url_given_as_a_file_keeps_its_password_in_python(wrap):
    try:
        errors = salstream.annotate(wrap("rtsp://me:hunter2@127.0.0.1/live.mp4")).failed
    except salstream.SalstreamError as error:
        errors = [error]
    assert errors and "hunter2" not in " ".join(str(getattr(e, "error", e)) for e in errors)
