"""Which files a batch takes, and where their outputs go."""

import os
import random
import shutil
from pathlib import Path

import pytest
from PIL import Image

import salstream
from salstream.errors import InputError, MissingInputError, OutputError, UsageError
from salstream.pipeline.batch.commands import COMMANDS
from salstream.pipeline.batch.planning import plan_batch
from tests.batch.library import QUICK, identities, make_library, statuses, tree
from tests.media.clips import inspect, pattern


def planned(command, inputs, **options):
    return plan_batch(COMMANDS[command](options), inputs, exact=False)


def test_a_tree_is_mirrored_with_no_side_files_and_the_rest_is_counted(run):
    media = ["in/a/b.jpg", "in/a/deep/[red] é%d.PNG", "in/clip.mkv"]
    others = ["in/notes.txt", "in/a/._b.jpg", "in/.cache/c.jpg"]
    make_library(*media, *others)
    before = identities("in")
    batch = run("annotate", "in", "new/out")
    assert tree("new/out") == {"a/b.jpg", "a/deep/[red] é%d.PNG", "clip.mp4"}
    assert statuses(batch) == dict.fromkeys(media, "done")
    assert {Path(each).name for each in batch.ignored} == {"notes.txt", "._b.jpg", ".cache"}
    assert {Path(each) for each in batch.outputs} == {"new/out" / Path(x) for x in tree("new/out")}
    assert identities("in") == before
    assert len(inspect("new/out/clip.mp4").frames) == 3
    salstream.annotate("in/a/b.jpg", "alone.jpg", **QUICK)
    assert Path("alone.jpg").read_bytes() == Path("new/out/a/b.jpg").read_bytes()


def test_running_again_does_only_what_is_missing(run):
    make_library("in/a.jpg", "in/b.jpg")
    run("annotate", "in", "in/out")
    Path("in/out/b.jpg").unlink()
    before = identities("in/out")
    assert statuses(run("annotate", "in", "in/out")) == {"in/a.jpg": "skipped", "in/b.jpg": "done"}
    assert before.items() < identities("in/out").items()
    assert len(run("annotate", "in", "in/out", overwrite=True).done) == 2
    assert not before.items() & identities("in/out").items()


def test_results_beside_their_inputs_are_not_taken_for_inputs(run):
    make_library("in/a.jpg", "in/wallpaper.1920x1080.jpg")
    for _ in range(2):
        run("annotate", "in")
        run("crop", "in", aspect=["1:1", "1.91:1"], preview=True)
        run("compress", sorted(Path("in").glob("*")), compare=True, quality=50)
    tags = ["", ".saliency", ".1x1.preview", ".1.91x1.preview", ".compressed"]
    endings = [f"{tag}.jpg" for tag in tags] + [".compressed.compare.png"]
    assert tree("in") == {stem + end for stem in ("a", "wallpaper.1920x1080") for end in endings}


def test_a_result_without_its_original_is_an_input_for_other_commands_only():
    make_library("in/a.9x16.jpg", "in/b.compressed.jpg")
    assert [Path(each.input).name for each in planned("compress", ["in"]).tasks] == ["a.9x16.jpg"]


def test_inputs_that_would_share_a_name_keep_their_extensions(run):
    make_library("in/a.mp4", "in/a.mov", "in/b.jpg", "in/b.png", "in/c.jpg")
    run("annotate", "in", "out", view="map")
    assert tree("out") == {"a.mp4.mp4", "a.mov.mp4", "b.jpg.png", "b.png.png", "c.png"}
    batch = run("compress", ["in/b.jpg", "in/b.png"], "small", compare=True, quality=50)
    assert tree("small") == {"b.jpg", "b.webp", "b.jpg.compare.png", "b.png.compare.png"}
    assert all(Path(each.comparison.picture).is_file() for each in batch.reports)


def test_a_heic_becomes_a_jpeg_and_takes_no_other_file_its_name(run):
    make_library("in/a.heic", "in/b.HEIC", "in/b.jpg", "in/live.heic", "in/live.mov")
    run("crop", "in", "out", boxes="boxes")
    assert tree("out") == {"a.jpg", "b.HEIC.jpg", "b.jpg", "live.jpg", "live.mp4"}
    assert tree("boxes") == {"a.csv", "b.HEIC.csv", "b.csv", "live.heic.csv", "live.csv"}


def test_an_apng_of_one_frame_is_a_still(run):
    make_library("in/a.png")
    Path("in/a.png").rename("in/a.apng")
    assert statuses(run("annotate", "in", "out")) == {"in/a.apng": "done"}
    assert tree("out") == {"a.png"}


def test_an_animation_is_a_video_whatever_its_extension(run):
    Path("in").mkdir()
    first, second = (Image.fromarray(pattern(number)) for number in (0, 9))
    first.save("in/moving.png", save_all=True, append_images=[second])
    first.save("in/still.gif")
    run("annotate", "in", "out")
    assert tree("out") == {"moving.mp4", "still.gif"}


@pytest.mark.parametrize("seed", range(20))
def test_no_two_inputs_share_an_output_and_none_is_written_over(seed):
    chance = random.Random(seed)
    stems, suffixes = ["a", "a.mp4", "a.mov", "a.9x16", "a.saliency", "A"], [".mp4", ".mov", ".jpg"]
    for _ in range(7):
        path = Path(chance.choice(["in", "in/in", "two"]), chance.choice(stems))
        path.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{path}{chance.choice(suffixes)}").write_text("media")
    inputs = [name for name in ("in", "./two/", "in/in") if Path(name).exists()]
    command, options = chance.choice(
        [("annotate", {"view": "map"}), ("crop", {"aspect": "9:16,1:1", "boxes": "boxes"})]
    )
    try:
        plan = planned(command, inputs, output=chance.choice([None, "out", "in/out"]), **options)
    except UsageError as refusal:
        assert "would both be written" in str(refusal)
        return
    outputs = [Path(name).resolve() for task in plan.tasks for name in task.outputs]
    taken = [Path(task.input).resolve() for task in plan.tasks]
    assert len({*outputs, *taken}) == len(outputs) + len(taken)
    accounted = [*taken, *(Path(each.input).resolve() for each in plan.settled)]
    assert {*accounted, *(Path(name).resolve() for name in plan.ignored)} == {
        Path(name).resolve() for name in tree(".")
    }


@pytest.mark.parametrize(
    ("inputs", "options", "error", "words"),
    [
        (["in", "two"], {"output": "out"}, UsageError, "in.a.jpg and two.a.jpg would both"),
        ("in", {"output": "in", "overwrite": True}, UsageError, "is an input"),
        ("in", {"output": "two/../in"}, UsageError, "is an input"),
        ("in", {"output": "out.mp4"}, UsageError, "-o names a folder"),
        ("in", {"output": "-"}, UsageError, "-o names a folder"),
        ("in", {"output": "text/notes.txt/out"}, OutputError, "cannot write"),
        ("in", {"boxes": "boxes.csv"}, UsageError, "--boxes names a folder"),
        ("in", {"plan": "plans"}, MissingInputError, "plans does not exist"),
        ("in", {"plan": "two", "aspect": "1:1,4:5"}, UsageError, "one aspect"),
        ("in", {"stats": "text/notes.txt"}, OutputError, "--overwrite"),
        ("in", {"stats": "in/a.jpg", "overwrite": True}, UsageError, "is an input"),
        ("in", {"aspect": "wide"}, UsageError, "not an aspect"),
        ("in", {"codec": "none"}, UsageError, "none"),
        ("in", {"model": "none.onnx"}, MissingInputError, "no such model"),
        ("in", {"jobs": 0}, UsageError, "jobs must be"),
        ("in", {"cluster": "tcp://me:secret@127.0.0.1:1"}, UsageError, "no password"),
        ("in", {"cluster": ""}, UsageError, "scheduler's address"),
        ("in", {"colour": 1}, TypeError, "colour"),
        ("text", {}, InputError, "no videos or stills in text"),
        ([], {}, UsageError, "at least one"),
    ],
)
def test_a_request_that_cannot_be_right_is_refused_whole(inputs, options, error, words):
    make_library("in/a.jpg", "in/b.mp4", "two/a.jpg", "text/notes.txt")
    before = identities(".")
    with pytest.raises(error, match=words):
        salstream.crop(inputs, **options)
    assert identities(".") == before


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
def test_links_are_followed_to_files_only_and_never_back_to_an_input(run):
    make_library("in/a.jpg")
    Path("in/loop").symlink_to(".")
    Path("in/b.jpg").symlink_to("a.jpg")
    Path("in/gone.jpg").symlink_to("nowhere")
    os.mkfifo("in/pipe.png")
    batch = run("annotate", ["in", "in/a.jpg", "./in/"], "out")
    assert (tree("out"), batch.ignored[0], len(batch.failed)) == ({"a.jpg", "b.jpg"}, "in/loop", 2)
    Path("out/a.jpg").unlink()
    Path("out/a.jpg").symlink_to("../in/a.jpg")
    with pytest.raises(UsageError, match="is an input"):
        run("annotate", "in", "out", overwrite=True)


def test_each_aspect_and_side_file_is_mirrored_and_made_only_when_missing(run):
    make_library("in/a/b.jpg")
    options = {"aspect": ["9:16", "1:1", "2:1"], "save_plan": "plans"}
    run("crop", "in", "out", **options)
    sizes = {name: Image.open(Path("out", name)).convert().size for name in tree("out")}
    assert sizes == {"a/b.9x16.jpg": (27, 48), "a/b.1x1.jpg": (48, 48), "a/b.2x1.jpg": (64, 32)}
    assert tree("plans") == {"a/b.9x16.json", "a/b.1x1.json", "a/b.2x1.json"}

    Path("out/a/b.1x1.jpg").unlink()
    (report,) = run("crop", "in", "out", **options).reports
    assert (list(report.plans), list(map(Path, report.outputs))) == (
        ["1x1"],
        [Path("out/a/b.1x1.jpg")],
    )
    before = identities("out")
    run("crop", "in", "out", boxes="boxes", **options)
    assert tree("boxes") == {"a/b.9x16.csv", "a/b.1x1.csv", "a/b.2x1.csv"}
    assert Path("boxes/a/b.2x1.csv").read_text().split(",")[-1].startswith("32")
    assert identities("out") == before

    run("crop", "in", "again", plan="plans", aspect="2:1")
    assert Path("again/a/b.jpg").read_bytes() == Path("out/a/b.2x1.jpg").read_bytes()


def test_each_input_gets_its_own_plan(run):
    make_library("in/a.jpg", "in/a.png", "in/b.jpg")
    run("crop", "in", aspect="1:1", save_plan="plans", render=False)
    assert tree("plans") == {"a.jpg.json", "a.png.json", "b.json"}
    Path("plans/b.json").unlink()
    (failure,) = run("crop", "in", plan="plans").failed
    assert "b.jpg has no plan" in str(failure.error)
    assert tree("in") == {"a.jpg", "a.png", "b.jpg", "a.1x1.jpg", "a.1x1.png"}


def test_plans_can_be_had_with_nothing_written(run):
    make_library("in/a.jpg")
    (report,) = run("crop", "in", render=False).reports
    assert (report.plan.output_size, tree(".")) == ((27, 48), {"in/a.jpg"})


def test_each_input_gets_its_own_prior(run):
    make_library("in/a/b.jpg", "in/clip.mp4", "in/frames.mp4")
    run("annotate", "in", "in/maps", view="map")
    Path("in/maps/frames.mp4").unlink()
    salstream.annotate("in/frames.mp4", "in/maps/frames/", view="map", **QUICK)
    assert len(run("annotate", "in", "out", prior="in/maps", view="map").done) == 3
    salstream.annotate("in/a/b.jpg", "alone.png", prior="in/maps/a/b.png", view="map", **QUICK)
    assert Path("alone.png").read_bytes() == Path("out/a/b.png").read_bytes()
    with pytest.raises(UsageError, match="is an input"):
        run("annotate", "in", "in/maps", prior="in/maps", view="map", overwrite=True)
    shutil.copy("in/maps/a/b.png", "in/maps/a/b.tif")
    (failure,) = run("annotate", "in", "out", prior="in/maps", view="map").failed
    assert "b.png or b.tif" in str(failure.error)


def test_one_file_given_a_folder_goes_where_a_batch_would_put_it():
    make_library("a.jpg", "clip.mov")
    salstream.annotate("a.jpg", "out/", view="cutout", **QUICK)
    salstream.crop("clip.mov", "out", **QUICK)
    salstream.compress("a.jpg", "out/small", **QUICK)
    assert tree("out") == {"a.png", "clip.mp4", "small/a.jpg"}
