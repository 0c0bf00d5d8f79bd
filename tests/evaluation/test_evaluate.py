import json

import numpy as np
import pytest
from PIL import Image

import salstream
from salstream.errors import InputError
from salstream.saliency.gwb.weights import SimilarityWeights
from tests.saliency.scenes import meadow, with_disc
from tools import make_samples


def palette(mask):
    image = Image.fromarray(mask.astype(np.uint8) * 2)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 0, 128])
    return image


MASKS = {
    "a.PNG": lambda mask: Image.fromarray(mask.astype(np.uint8)),
    "B [x].bmp": lambda mask: Image.fromarray(mask.astype(np.uint8) * 255),
    "c.png": palette,
    "d.tif": Image.fromarray,
}


@pytest.fixture
def stills(tmp_path):
    for folder in "Images", "masks", "maps":
        (tmp_path / folder).mkdir()
    for seed, (name, encode) in enumerate(MASKS.items()):
        rgb, mask = with_disc(meadow(seed=seed), (80 + 50 * seed, 90), 40)
        stem = name.partition(".")[0].swapcase()
        Image.fromarray(rgb).save(tmp_path / "Images" / f"{stem}.jpg")
        encode(mask).save(tmp_path / "masks" / name)
        Image.fromarray(mask.astype(np.uint8) * 204).save(tmp_path / "maps" / f"{stem}.png")
    return tmp_path


def test_masks_of_any_kind_pair_by_stem(stills):
    result = salstream.evaluate(stills, maps=stills / "maps")
    supplied, blob = result.rows
    assert (result.items, result.unpaired) == (4, [])
    assert supplied.scores.max_f == pytest.approx(1) and blob.scores.max_f < 0.5
    assert supplied.scores.mae == pytest.approx(0.2 * np.pi * 40**2 / (320 * 180), rel=0.01)


def test_the_detector_is_scored_and_the_figures_and_curves_written(stills):
    (stills / "masks" / "c.png").rename(stills / "masks" / "e.png")
    result = salstream.evaluate(
        stills, seeds="boundary", json=stills / "r.json", plot=stills / "r.png"
    )
    assert [line.rpartition("/")[2] for line in result.unpaired] == [
        "C.jpg has no mask",
        "e.png has no picture",
    ]
    figures = json.loads((stills / "r.json").read_text())
    assert figures["images"] == 3 and figures["results"]["salstream"]["mean_f"] > 0.9
    with Image.open(stills / "r.png") as plot:
        assert len(plot.getcolors(10**6)) > 10


@pytest.mark.parametrize(
    "spoil, named",
    [
        (lambda root: (root / "maps" / "A.png").unlink(), "no map for A.jpg"),
        (lambda root: Image.new("L", (9, 9)).save(root / "masks" / "A.jpg"), "same stem"),
        (lambda root: Image.new("L", (180, 320)).save(root / "masks" / "c.png"), "not the shape"),
        (lambda root: (root / "masks").rename(root / "gt"), "no labelled pairs"),
    ],
)
def test_a_faulty_data_set_is_named_and_nothing_is_written(stills, spoil, named):
    spoil(stills)
    with pytest.raises(InputError, match=named):
        salstream.evaluate(stills, maps=stills / "maps", json=stills / "r.json")
    assert all(each.is_dir() for each in stills.iterdir())


@pytest.fixture(scope="module")
def clips(tmp_path_factory, sample_clip):
    root = tmp_path_factory.mktemp("clips")
    (root / "clip.mp4").write_bytes(sample_clip.read_bytes())
    (root / "clip").mkdir()
    for index, (_, mask) in enumerate(make_samples.frames((160, 90))):
        Image.fromarray(mask > 0).save(root / "clip" / f"{index}.png")
    return root


def test_clips_get_flicker_and_a_crop_score(clips):
    ours, blob = salstream.evaluate(clips, crop="9:16").rows
    assert ours.scores.max_f > 0.85 > blob.scores.max_f and 0 < ours.flicker < 0.05
    assert ours.crop.gap_closed > 0.7 and blob.crop.gap_closed == pytest.approx(0, abs=0.05)


def test_a_clip_with_too_few_masks_is_refused(tmp_path, sample_clip):
    (tmp_path / "clip.mp4").write_bytes(sample_clip.read_bytes())
    (tmp_path / "clip").mkdir()
    Image.new("L", (160, 90)).save(tmp_path / "clip" / "0.png")
    with pytest.raises(InputError, match="ends after 1 frames"):
        salstream.evaluate(tmp_path, seeds="boundary")


def test_fitted_weights_favour_like_colours_and_load(stills):
    fit = salstream.fit_similarity(stills, stills / "weights.json")
    assert fit.accuracy > 0.85 and fit.weights.colour > 0 > fit.weights.bias
    assert SimilarityWeights.load(stills / "weights.json") == fit.weights
    result = salstream.evaluate(
        stills, seeds="boundary", refine=True, similarity=stills / "weights.json"
    )
    assert result.rows[0].scores.mean_f > 0.9
