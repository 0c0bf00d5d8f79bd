"""Small trees of media, and a look at what a batch left."""

from pathlib import Path

from PIL import Image

from tests.media.clips import make_clip, pattern
from tests.media.photos import make_heic

QUICK = {"seeds": "boundary"}


def make_library(*names):
    """Each file is a still, a clip or a line of text, as its extension says."""
    for number, name in enumerate(names):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() in (".mp4", ".mov", ".mkv"):
            make_clip(path, 3)
        elif path.suffix.lower() in (".jpg", ".png", ".webp"):
            Image.fromarray(pattern(number)).save(path, quality=100)
        elif path.suffix.lower() == ".heic":
            make_heic(path, pattern(number))
        else:
            path.write_text("notes")


def tree(folder):
    """Every file and every empty folder, hidden or not."""
    entries = (
        each for each in Path(folder).rglob("*") if each.is_file() or not any(each.glob("*"))
    )
    return {each.relative_to(folder).as_posix() for each in entries}


def identities(folder):
    """What changes when a file is written again."""
    statuses = {name: Path(folder, name).stat() for name in tree(folder)}
    return {name: (status.st_ino, status.st_mtime_ns) for name, status in statuses.items()}


def statuses(batch):
    return {Path(each.input).as_posix(): each.status for each in batch.files}
