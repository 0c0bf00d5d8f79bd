"""Opening a still: any that Pillow reads, or a HEIC photo."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile, UnidentifiedImageError

from salstream.media.planes import UPRIGHT, Orientation, Plane
from salstream.media.reading.heif_reader import HeifStill, is_heif
from salstream.media.reading.still_source import (
    MALFORMED,
    MAX_STILL_PIXELS,
    MAX_STILL_SIDE,
    PART_MISSING,
    StillSource,
    too_damaged,
    too_large,
)

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF")
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_EXIF_ORIENTATIONS = {
    2: Orientation(False, True, False),
    3: Orientation(False, True, True),
    4: Orientation(False, False, True),
    5: Orientation(True, False, False),
    6: Orientation(True, True, False),
    7: Orientation(True, True, True),
    8: Orientation(True, False, True),
}
_pillow_settings = threading.RLock()


@contextmanager
def quiet_pillow(partial: bool = False) -> Iterator[None]:
    """Lift Pillow's size limit, which is lower than ours, and hush its warnings about tags.

    With `partial`, a damaged image gives the rows it has. Pillow has only globals for all this.
    """
    with _pillow_settings, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        before = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
        Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = MAX_STILL_PIXELS, partial
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES = before


@contextmanager
def _opened(path: Path, partial: bool = False) -> Iterator[ImageFile.ImageFile]:
    # Given a file and not a name, Pillow maps no memory, which a shrinking file would make fatal.
    with (
        quiet_pillow(partial),
        path.open("rb") as file,
        Image.open(file, formats=_FORMATS) as image,
    ):
        yield image


def open_still(path: Path) -> StillSource | None:
    """None if the file is animated, or no image that we know."""
    if path.suffix.lower() in (".mjpeg", ".mjpg") and not is_heif(path):
        return None  # Motion JPEG begins exactly as a JPEG does
    try:
        still = _identify(path)
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except MALFORMED:
        raise too_damaged(path) from None
    if still is not None:
        width, height = still.info.size
        if width * height > MAX_STILL_PIXELS or max(width, height) > MAX_STILL_SIDE:
            raise too_large(path)
    return still


def _identify(path: Path) -> StillSource | None:
    try:
        with _opened(path) as image:
            animated = image.format in _ANIMATED_FORMATS and getattr(image, "is_animated", False)
            return None if animated else PillowStill(path, image)
    except UnidentifiedImageError:
        return HeifStill(path) if is_heif(path) else None


class PillowStill(StillSource):
    def __init__(self, path: Path, image: ImageFile.ImageFile) -> None:
        exif, self._orientation = Image.Exif(), UPRIGHT
        with suppress(*MALFORMED):  # a broken tag costs only the tags
            number = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
            if image.format != "TIFF":  # Pillow turns that upright by itself
                self._orientation = _EXIF_ORIENTATIONS.get(number, UPRIGHT)
            exif = _read_exif(image)
        size, codec = self._orientation.size(*image.size), (image.format or "").lower()
        super().__init__(path, size, codec.replace("mpo", "jpeg"), image.has_transparency_data)
        self.exif, self.icc_profile = exif, image.info.get("icc_profile")
        self.dpi = image.info.get("dpi")
        self.lossless = image.format in ("PNG", "TIFF", "BMP", "GIF") or _is_lossless_webp(path)
        if image.format == "TIFF" and (pages := getattr(image, "n_frames", 1)) > 1:
            self.notes.append(f"only the first of {pages} pages was kept")
        if image.format == "JPEG" and b"hdrgm:Version" in image.info.get("xmp", b""):  # Ultra HDR
            self.notes.append("not kept: 1 HDR gain map")

    def pixels(self, indices: bool = False) -> Plane:
        self.damage = []
        try:
            try:
                pixels = self._decode(indices, partial=False)
            except MALFORMED:
                pixels = self._decode(indices, partial=True)
                self.damage = [PART_MISSING]
        except MALFORMED:
            raise too_damaged(self.path) from None
        return self._orientation.apply(pixels)

    def _decode(self, indices: bool, partial: bool) -> Plane:
        with _opened(self.path, partial) as image:
            if not partial and _has_deep_colour(image):
                return _deep_colour(self.path)
            if indices and _is_labelled(image):
                return (np.asarray(image) > 0).astype(np.uint8)
            pixels = self._array(image)
        if partial and pixels.min() == pixels.max():
            raise ValueError("not one row was decoded")
        return pixels

    def _array(self, image: Image.Image) -> Plane:
        if image.mode == "F":
            return np.asarray(image)
        if image.mode.startswith("I"):
            return np.asarray(image).clip(0, 65535).astype(np.uint16)
        if image.mode == "CMYK" and self.icc_profile:
            with suppress(ImageCms.PyCMSError):
                profile, srgb = io.BytesIO(self.icc_profile), ImageCms.createProfile("sRGB")
                image = ImageCms.profileToProfile(image, profile, srgb, outputMode="RGB") or image
        mode = "RGBA" if self.info.alpha else "L" if image.mode in ("1", "L") else "RGB"
        return np.asarray(image if image.mode == mode else image.convert(mode))


def _read_exif(image: Image.Image) -> Image.Exif:
    """A copy that outlives the file. PNG's own `getexif` would decode the whole picture."""
    exif = Image.Exif()
    exif.load(Image.Image.getexif(image).tobytes())
    return exif


def _is_labelled(image: Image.Image) -> bool:
    """Whether a palette image is black at index 0 and uses some colour that is not a grey."""
    if image.mode != "P":
        return False
    palette = np.reshape(image.getpalette() or [0] * 3, (-1, 3))
    used = palette[np.flatnonzero(image.histogram()[: len(palette)])]
    return not palette[0].any() and bool(np.ptp(used, axis=1).any())


def _is_lossless_webp(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(12)[8:] != b"WEBP":
            return False
        while len(chunk := file.read(8)) == 8 and chunk[:4] not in (b"VP8L", b"VP8 "):
            file.seek(int.from_bytes(chunk[4:], "little") + 1 & ~1, io.SEEK_CUR)
        return chunk[:4] == b"VP8L"


def _has_deep_colour(image: ImageFile.ImageFile) -> bool:
    """Whether Pillow would cut 16-bit samples to 8."""
    return image.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in image.tile[:1])


def _deep_colour(path: Path) -> Plane:
    with _opened(path) as image:
        image.load()  # raises on damage, of which OpenCV would only print
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.ndim != 3:
        raise ValueError("not 16-bit colour after all")
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
