"""Draw the README's picture from the sample clip: `python -m tools.make_overview`."""

from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageDraw

import salstream
from salstream.media.reading.files import open_source

ROOT = Path(__file__).parent.parent
CLIP = ROOT / "samples" / "clip.mp4"
FRAMES = 25, 100  # one from each shot
HEIGHT, GAP, CAPTION = 180, 6, 26


def main() -> None:
    with TemporaryDirectory() as folder:
        videos = {"input": CLIP}
        for view in "heatmap", "blur":
            videos[view] = Path(folder, f"{view}.mp4")
            salstream.annotate(CLIP, videos[view], view=view)
        videos["crop"] = Path(folder, "crop.mp4")
        salstream.crop(CLIP, videos["crop"])
        columns = {
            name: [still(video, index) for index in FRAMES] for name, video in videos.items()
        }

    width = sum(panels[0].width + GAP for panels in columns.values()) - GAP
    sheet = Image.new("RGB", (width, CAPTION + len(FRAMES) * (HEIGHT + GAP) - GAP), "white")
    left = 0
    for name, panels in columns.items():
        ImageDraw.Draw(sheet).text((left + 2, 2), name, "black", font_size=17)
        for row, panel in enumerate(panels):
            sheet.paste(panel, (left, CAPTION + row * (HEIGHT + GAP)))
        left += panels[0].width + GAP
    sheet.save(ROOT / "docs" / "images" / "overview.jpg", quality=85)


def still(video: Path, index: int) -> Image.Image:
    image = Image.fromarray(next(islice(open_source(video).frames(), index, None)).rgb)
    return image.resize((round(image.width * HEIGHT / image.height), HEIGHT))


if __name__ == "__main__":
    main()
