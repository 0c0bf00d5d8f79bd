"""A video as a folder of numbered PNGs."""

import re
import shutil
from pathlib import Path

from salstream.errors import OutputError
from salstream.media.picture import Picture
from salstream.media.reading.source import Source
from salstream.media.writing.atomic import exists, temporary_name, writing
from salstream.media.writing.image_bytes import encoded_image, pixels_of
from salstream.media.writing.sink import Writer
from salstream.settings.encoding import Encoding

_NUMBERED = re.compile(r"\d{5,}\.png")


class FolderWriter(Writer):
    """00000.png, 00001.png and so on. Other files in the folder are left alone."""

    def __init__(self, path: Path, source: Source | None, encoding: Encoding) -> None:
        super().__init__(path)
        self._source, self._overwrite = source, encoding.overwrite
        self._count = 0
        with writing(path):
            self._earlier()
            self._temporary = temporary_name(path if path.is_dir() else path.parent)
            self._temporary.mkdir()

    def _earlier(self) -> list[Path]:
        if not exists(self.path):
            return []
        earlier = [each for each in self.path.iterdir() if _NUMBERED.fullmatch(each.name)]
        if self._source and any(each.samefile(self._source.path) for each in earlier):
            raise OutputError(f"{self.path} holds the input itself: choose another output")
        if earlier and not self._overwrite:
            raise OutputError(f"{self.path} already holds frames: use --overwrite to replace them")
        return earlier

    def write(self, picture: Picture) -> None:
        with writing(self.path):
            png = encoded_image(pixels_of(picture, deep=True), "PNG", {"compress_level": 1})
            (self._temporary / f"{self._count:05}.png").write_bytes(png)
        self._count += 1

    def commit(self) -> None:
        with writing(self.path):
            if not exists(self.path):
                self._temporary.rename(self.path)
                return
            stale = set(self._earlier())
            for each in list(self._temporary.iterdir()):
                stale.discard(each.replace(self.path / each.name))
            for each in stale:
                each.unlink()
            self._temporary.rmdir()

    def discard(self) -> None:
        shutil.rmtree(self._temporary, ignore_errors=True)
