import re

from PIL import Image

from tests.saliency.scenes import meadow, with_disc


def test_the_table_has_both_rows_and_names_what_was_left_out(salstream_cli, tmp_path):
    rgb, mask = with_disc(meadow(), (160, 90), 40)
    for name, image in ("images/a", rgb), ("images/[red]b", rgb), ("masks/a", mask):
        (file := tmp_path / "[set]" / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(file)
    code, out, err = salstream_cli("evaluate", "[set]", "--seeds", "boundary", "--crop", "1:1")
    assert code == 0 and "[set]: 1 image" in out and "[red]b.png has no mask" in err
    ours, blob = (
        float(re.search(rf"{row} +(\S+)", out)[1]) for row in ("salstream", "centre blob")
    )
    assert ours > 0.8 > blob and "100.0%" in out
    code, _, err = salstream_cli("fit-similarity", "[set]")
    assert code == 0 and (tmp_path / "similarity.json").exists()
    code, _, err = salstream_cli("evaluate", "nowhere")
    assert code == 1 and "no such folder" in err
