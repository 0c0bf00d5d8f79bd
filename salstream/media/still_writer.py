"""Pictures as image files: one still, or a folder of numbered PNGs."""

import io
import re
import shutil
import struct
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from salstream.errors import OutputError, UsageError
from salstream.media.atomic import PendingFile, temporary_name, writing
from salstream.media.colour import FULL_RGB, convert
from salstream.media.picture import Picture
from salstream.media.planes import Plane
from salstream.media.sink import Writer
from salstream.media.source import Source
from salstream.media.still_reader import quiet_pillow
from salstream.media.still_source import MALFORMED, StillSource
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
_PNG_HEADER_BYTES = 33
_NUMBERED = re.compile(r"\d{5,}\.png")


class StillWriter(Writer):
    """`options` are Pillow's for the format, such as `quality`."""

    def __init__(
        self,
        path: Path,
        source: Source | None,
        encoding: Encoding,
        content: Content,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(path)
        self._format = FORMATS[path.suffix.lower()]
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

    def write(self, picture: Picture) -> None:
        if self._written:
            raise UsageError(f"{self.path} can hold only one picture: use .mp4 or a folder")
        if picture.alpha is not None and self._format not in _WITH_ALPHA:
            self.note(f"transparency was not kept: {self._format} cannot hold it")
            picture = picture.flattened(255)
        pixels = _pixels(picture, deep=self._format in ("PNG", "TIFF"))
        options = self._metadata(grey=pixels.ndim == 2) | self._options
        if pixels.dtype == np.uint16 and pixels.ndim == 3 and self._format == "TIFF":
            if "icc_profile" in options:
                self.note("the colour profile was not kept: use .png for 16 bits with a profile")
        elif picture.depth_bits == 16 and pixels.dtype == np.uint8:
            self.note(f"only 8 bits of depth were kept in {self._format}: PNG keeps more")
        with writing(self.path):
            _save(self._file.temporary, pixels, self._format, options)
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
        if not self.path.exists():
            return []
        earlier = [each for each in self.path.iterdir() if _NUMBERED.fullmatch(each.name)]
        if self._source and any(each.samefile(self._source.path) for each in earlier):
            raise OutputError(f"{self.path} holds the input itself: choose another output")
        if earlier and not self._overwrite:
            raise OutputError(f"{self.path} already holds frames: use --overwrite to replace them")
        return earlier

    def write(self, picture: Picture) -> None:
        with writing(self.path):
            path = self._temporary / f"{self._count:05}.png"
            _save(path, _pixels(picture, deep=True), "PNG", {"compress_level": 1})
        self._count += 1

    def commit(self) -> None:
        with writing(self.path):
            if not self.path.exists():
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


def _pixels(picture: Picture, deep: bool) -> Plane:
    """Grey, RGB or RGBA in square pixels; 16 bits only if the picture has them and `deep`."""
    picture = picture.sdr()
    if picture.pixel_aspect != 1:
        picture = picture.converted(picture.layout, size=picture.display_size)
    deep = deep and picture.depth_bits == 16
    if len(picture.planes) == 1 and picture.alpha is None and picture.colour.full_range:
        return picture.converted("gray16le" if deep else "gray").planes[0]
    if deep:
        rgb = convert(picture.av, picture.colour, "rgb48le", FULL_RGB).to_ndarray()
    else:
        rgb = picture.rgb()
    if picture.alpha is None:
        return rgb
    alpha = picture.alpha
    if alpha.dtype != rgb.dtype:
        alpha = alpha * np.uint16(257) if deep else (alpha >> 8).astype(np.uint8)
    return np.dstack([rgb, alpha])


def _kept_exif(source: Image.Exif, keep_location: bool) -> Image.Exif:
    exif = Image.Exif()
    exif.update({tag: source[tag] for tag in _KEPT_TAGS if tag in source})
    photo = source.get_ifd(ExifTags.IFD.Exif)
    if photo := {tag: value for tag, value in photo.items() if tag not in _DROPPED_TAGS}:
        exif[ExifTags.IFD.Exif] = photo
    if keep_location and (place := source.get_ifd(ExifTags.IFD.GPSInfo)):
        exif[ExifTags.IFD.GPSInfo] = place
    return exif


def _save(path: Path, pixels: Plane, kind: str, options: Mapping[str, Any]) -> None:
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        path.write_bytes(_deep_colour(pixels, kind, options))
        return
    # Through memory: given a file, Pillow's encoders can miss a short write to a full disk.
    encoded = io.BytesIO()
    try:
        Image.fromarray(np.ascontiguousarray(pixels)).save(encoded, kind, **options)
    except (ValueError, RuntimeError, struct.error) as error:  # such as WebP's limit on size
        raise OSError(str(error)) from None
    path.write_bytes(encoded.getbuffer())


def _deep_colour(pixels: Plane, kind: str, options: Mapping[str, Any]) -> bytes:
    """16-bit colour, which Pillow cannot write."""
    order = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    data = cv2.imencode(f".{kind.lower()}", cv2.cvtColor(pixels, order))[1].tobytes()
    if kind != "PNG":
        return data
    chunks = []
    if "icc_profile" in options:
        chunks.append(b"iCCPICC\0\0" + zlib.compress(options["icc_profile"]))
    if "exif" in options:
        chunks.append(b"eXIf" + options["exif"].removeprefix(b"Exif\0\0"))
    extra = b"".join((len(c) - 4).to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for c in chunks)
    return data[:_PNG_HEADER_BYTES] + extra + data[_PNG_HEADER_BYTES:]
