"""The package as users get it."""

import os
import shutil
import subprocess
import sys
from inspect import signature
from pathlib import Path
from textwrap import dedent

import pytest
from PIL import Image

import salstream
from salstream.errors import MissingExtraError
from salstream.pipeline import api
from salstream.pipeline.batch.task import job_named
from tests.media.clips import inspect


def test_importing_loads_nothing_heavy(pytestconfig):
    program = (
        "import sys, salstream; salstream.annotate, salstream.BatchReport; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=pytestconfig.rootpath)
    assert not set(loaded.split()) & {b"numba", b"av", b"cv2", b"onnxruntime", b"numpy"}


def test_every_public_name_can_be_had():
    assert [getattr(salstream, name).__name__ for name in salstream.__all__] == salstream.__all__


@pytest.mark.parametrize("command", ["annotate", "crop", "compress"])
def test_the_typed_keywords_are_those_that_the_job_takes(command):
    own = signature(job_named(command)).parameters.keys() - {"input", "output", "options"}
    typed = getattr(api, f"{command.title()}Options").__optional_keys__
    assert typed == own | api.RunOptions.__optional_keys__


@pytest.mark.system
def test_a_type_checker_knows_each_job(pytestconfig, tmp_path):
    program = """
        from pathlib import Path
        from typing import assert_type
        import salstream
        from salstream import BatchReport, CompressReport, CropPlan, Report

        assert_type(salstream.annotate("a.mp4", view="blur", crf=20), Report)
        assert_type(salstream.annotate(Path("a").glob("*"), jobs=2), BatchReport[Report])
        assert_type(salstream.crop(Path("a.mp4"), aspect=["1:1"]).plan, CropPlan)
        assert_type(salstream.compress(["a"], "b").reports, tuple[CompressReport, ...])
        salstream.annotate("a.mp4", view="none")  # type: ignore[call-overload]
        salstream.compress("a.mp4", aspect="1:1")  # type: ignore[call-overload]
        salstream.anotate  # type: ignore[attr-defined]
    """
    mypy = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent"]
    environment = os.environ | {"MYPYPATH": str(pytestconfig.rootpath)}
    ran = subprocess.run(
        [*mypy, "-c", dedent(program)], cwd=tmp_path, env=environment, capture_output=True
    )
    assert ran.returncode == 0, ran.stdout.decode()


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
