"""One picture as an image file, with the profile and tags of its source."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from salstream.errors import OutputError, UsageError
from salstream.media.picture import Picture
from salstream.media.reading.source import Source
from salstream.media.reading.still_reader import quiet_pillow
from salstream.media.reading.still_source import MALFORMED, StillSource
from salstream.media.writing.atomic import PendingFile, writing
from salstream.media.writing.image_bytes import encoded_image, pixels_of
from salstream.media.writing.sink import Writer
from salstream.settings.encoding import Content, Encoding

FORMATS = {
    ".jpg": "JPEG", ".jpeg": "JPEG", ".jpe": "JPEG", ".jfif": "JPEG", ".png": "PNG",
    ".webp": "WEBP", ".tif": "TIFF", ".tiff": "TIFF", ".bmp": "BMP", ".avif": "AVIF", ".gif": "GIF",
}  # fmt: skip
_OPTIONS: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "PNG": {"compress_level": 3},
    "WEBP": {"quality": 92},
    "TIFF": {"compression": "tiff_adobe_deflate"},
    "AVIF": {"quality": 85, "speed": 8},
}
_WITH_ALPHA = ("PNG", "WEBP", "TIFF", "AVIF")
_EXACT = ("PNG", "WEBP", "TIFF", "BMP")
_TAG = ExifTags.Base
# The rest of the main table describes how the source was stored.
_KEPT_TAGS = (
    _TAG.ImageDescription, _TAG.Make, _TAG.Model, _TAG.DateTime, _TAG.Artist, _TAG.Copyright,
)  # fmt: skip
# A maker's note can hold the place, in a form of its own.
_DROPPED_TAGS = (
    _TAG.MakerNote, _TAG.ExifImageWidth, _TAG.ExifImageHeight, _TAG.ExifInteroperabilityOffset,
    _TAG.SubjectLocation,
)  # fmt: skip


class StillWriter(Writer):
    """`options` are Pillow's for the format, such as `quality`.

    A file of `cap_bytes` or more is not kept, and raises `TooLargeError`.
    """

    def __init__(
        self,
        path: Path,
        source: Source | None,
        encoding: Encoding,
        content: Content = "picture",
        options: Mapping[str, Any] | None = None,
        cap_bytes: float = math.inf,
    ) -> None:
        super().__init__(path)
        self._format, options = FORMATS[path.suffix.lower()], options or {}
        if content == "cutout" and self._format not in _WITH_ALPHA:
            raise UsageError(f"{path} cannot hold transparency: use .png, .webp or .tif")
        if content == "map" and self._format not in _EXACT:
            self.note(f"{self._format} does not keep the map's exact values: PNG does")
        self._still = source if isinstance(source, StillSource) and content != "map" else None
        self._keep_location = encoding.keep_location
        self._options = dict(_OPTIONS.get(self._format, {}))
        if self._format == "WEBP" and "quality" not in options:
            self._options["lossless"] = not self._still or self._still.lossless
        self._options |= options
        self._written = False
        self._file = PendingFile(path, encoding.overwrite, [source.path] if source else [])
        self._file.cap_bytes = cap_bytes

    def write(self, picture: Picture) -> None:
        if self._written:
            raise UsageError(f"{self.path} can hold only one picture: use .mp4 or a folder")
        if picture.alpha is not None and self._format not in _WITH_ALPHA:
            self.note(f"transparency was not kept: {self._format} cannot hold it")
            picture = picture.flattened(255)
        pixels = pixels_of(picture, deep=self._format in ("PNG", "TIFF"))
        options = self._metadata(grey=pixels.ndim == 2) | self._options
        if pixels.dtype == np.uint16 and pixels.ndim == 3 and self._format == "TIFF":
            if "icc_profile" in options:
                self.note("the colour profile was not kept: use .png for 16 bits with a profile")
        elif picture.depth_bits == 16 and pixels.dtype == np.uint8:
            self.note(f"only 8 bits of depth were kept in {self._format}: PNG keeps more")
        with writing(self.path):
            self._file.temporary.write_bytes(encoded_image(pixels, self._format, options))
        self._written = True

    def _metadata(self, grey: bool) -> dict[str, Any]:
        if self._still is None:
            return {}
        for line in self._still.notes:
            self.note(line)
        metadata: dict[str, Any] = {}
        profile = self._still.icc_profile
        if isinstance(profile, bytes) and profile[16:20] == (b"GRAY" if grey else b"RGB "):
            metadata["icc_profile"] = profile
        with suppress(*MALFORMED), quiet_pillow():
            if self._still.dpi and all(1 < float(each) < 65_536 for each in self._still.dpi):
                metadata["dpi"] = tuple(float(each) for each in self._still.dpi)
            if exif := _kept_exif(self._still.exif, self._keep_location):
                metadata["exif"] = exif.tobytes()
        if self._format == "TIFF" and "exif" in metadata:
            self._options["compression"] = "raw"  # libtiff cannot write EXIF's nested tables
        return metadata

    def commit(self) -> None:
        if not self._written:
            raise OutputError(f"there was no picture to write to {self.path}")
        self._file.commit()

    def discard(self) -> None:
        self._file.discard()


def _kept_exif(source: Image.Exif, keep_location: bool) -> Image.Exif:
    exif = Image.Exif()
    exif.update({tag: source[tag] for tag in _KEPT_TAGS if tag in source})
    photo = source.get_ifd(ExifTags.IFD.Exif)
    if photo := {tag: value for tag, value in photo.items() if tag not in _DROPPED_TAGS}:
        exif[ExifTags.IFD.Exif] = photo
    if keep_location and (place := source.get_ifd(ExifTags.IFD.GPSInfo)):
        exif[ExifTags.IFD.GPSInfo] = place
    return exif
