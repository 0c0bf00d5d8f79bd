"""The package as users get it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import salstream
from salstream.errors import MissingExtraError
from tests.media.clips import inspect


def test_importing_loads_nothing_heavy(pytestconfig):
    program = (
        "import sys, salstream; salstream.annotate, salstream.BatchReport; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=pytestconfig.rootpath)
    assert not set(loaded.split()) & {b"numba", b"av", b"cv2", b"onnxruntime", b"numpy"}


def test_a_missing_extra_can_be_installed_without_a_checkout(monkeypatch, tmp_path):
    record = tmp_path / "salstream-0.dist-info"
    record.mkdir()
    needs = ["numpy>=2", "matplotlib>=3.9; extra == 'plot'", "pytest; extra == 'test'"]
    (record / "METADATA").write_text("".join(f"Requires-Dist: {each}\n" for each in needs))
    monkeypatch.syspath_prepend(tmp_path)
    assert str(MissingExtraError.needed_for("--plot", "plot")).endswith(
        'pip install ".[plot]" in the salstream folder, or pip install "matplotlib>=3.9"'
    )


@pytest.mark.system
def test_the_wheel_works_in_a_clean_environment_from_another_folder(
    pytestconfig, tmp_path, sample_clip, sample_still
):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    elsewhere, programs = tmp_path / "elsewhere", tmp_path / "venv" / "bin"
    (elsewhere / "in").mkdir(parents=True)

    def run(*command, code=0):
        ran = subprocess.run(
            command, cwd=elsewhere, env=environment, capture_output=True, text=True
        )
        assert ran.returncode == code, ran.stderr
        return ran.stdout + ran.stderr

    uv = sys.executable, "-m", "uv"
    run(*uv, "build", "--python", sys.executable, "-o", tmp_path, pytestconfig.rootpath)
    (wheel,) = tmp_path.glob("*.whl")  # built from the source archive, so that is checked too
    run(*uv, "venv", "--python", sys.executable, programs.parent)
    run(*uv, "pip", "install", "--python", programs / "python", wheel)

    program = programs / "salstream"
    home = run(programs / "python", "-c", "import salstream; print(salstream.__file__)")
    assert Path(home).is_relative_to(programs.parent)
    assert run(program, "--version") == f"salstream {salstream.__version__}\n"
    for sample in (sample_clip, sample_still):
        shutil.copy(sample, elsewhere / "in")
    run(program, "annotate", "in/clip.mp4", "--preset", "ultrafast")
    written = inspect(elsewhere / "in/clip.saliency.mp4")
    assert len(written.frames) == len(inspect(sample_clip).frames)

    run(program, "annotate", "in", "-o", "maps", "--view", "map", "--refine", "--end", "0.2")
    with Image.open(elsewhere / "maps/still.png") as found:  # the shipped weights find a subject
        assert found.getextrema()[0] < 32 < 224 < found.getextrema()[1]
    refusal = run(program, "annotate", "in", "--cluster", "127.0.0.1:8786", code=1)
    assert 'or pip install "distributed' in refusal
