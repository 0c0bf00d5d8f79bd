"""A HEIC photo. libheif joins its tiles and turns it upright; PyAV gives only the loose tiles."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from salstream.media.colour import BT709, BT2020, RGB, SRGB, UNSPECIFIED, Colour
from salstream.media.frame import Frame
from salstream.media.planes import Plane
from salstream.media.reading.icc import profile_with_primaries
from salstream.media.reading.still_source import MALFORMED, PART_MISSING, StillSource, too_damaged
from salstream.plurals import counted

if TYPE_CHECKING:
    from pillow_heif import HeifFile

HEIF_EXTENSIONS = frozenset({".heic", ".heif", ".hif"})

_STILL_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"mif1")  # the others are sequences


def is_heif(path: Path) -> bool:
    """By its content. An AVIF can pass too."""
    with path.open("rb") as file:
        header = file.read(12)
    return header[4:8] == b"ftyp" and header[8:] in _STILL_BRANDS


def _open(path: Path) -> HeifFile:
    import pillow_heif  # a batch of JPEGs need not wait for it

    return pillow_heif.open_heif(path, convert_hdr_to_8bit=False)


class HeifStill(StillSource):
    """The file's main image. Its EXIF orientation only repeats what libheif has applied."""

    def __init__(self, path: Path) -> None:
        heif = _open(path)
        super().__init__(path, heif.size, "heif", heif.has_alpha)
        with suppress(*MALFORMED):  # a broken tag costs only the tags
            self.exif.load(heif.info["exif"] or b"")
        self._read_colour(heif.info)
        others = {
            "other image": len(heif) - 1,
            "HDR gain map": sum("gainmap" in kind for kind in heif.info.get("aux", ())),
            "depth map": len(heif.info["depth_images"]),
        }
        if lost := [counted(number, name) for name, number in others.items() if number]:
            self.notes.append(f"not kept: {', '.join(lost)}")

    def _read_colour(self, info: Mapping[str, Any]) -> None:
        """A file has a profile, or tags as video does. What we write can hold only a profile."""
        self.icc_profile = info.get("icc_profile") or None
        tags = info.get("nclx_profile", {})
        primaries = tags.get("color_primaries", UNSPECIFIED)
        self._colour = Colour(RGB, True, BT709, tags.get("transfer_characteristics", SRGB))
        if self._colour.hdr:
            self.notes.append("HDR was converted to SDR")
        if self._colour.hdr and primaries == BT2020:  # the one gamut that tone mapping converts
            self._colour = replace(self._colour, primaries=BT2020)
        elif primaries != BT709 and tags.get("color_primary_red_y"):
            names = "red", "green", "blue", "white"
            points = [[tags[f"color_primary_{name}_{axis}"] for axis in "xy"] for name in names]
            self.icc_profile = profile_with_primaries(points)

    def pixels(self, indices: bool = False) -> Plane:
        try:
            heif = _open(self.path)
            pixels = np.asarray(heif)
        except MALFORMED:
            raise too_damaged(self.path) from None
        self.damage = [PART_MISSING] if _is_cut_short(self.path) else []
        if pixels.dtype == np.uint16:  # its low bits are zero, so white would fall short
            pixels = pixels | pixels >> heif.info["bit_depth"]
        if heif.premultiplied_alpha:
            pixels = _straight(pixels)
        return self._tone_mapped(pixels) if self._colour.hdr and pixels.ndim == 3 else pixels

    def _tone_mapped(self, pixels: Plane) -> Plane:
        rgb = replace(Frame.from_array(pixels), colour=self._colour).rgb
        return np.dstack([rgb, (pixels[..., 3:] >> 8 * (pixels.itemsize - 1)).astype(np.uint8)])


def _is_cut_short(path: Path) -> bool:
    """Whether a box of pictures runs past the end. libheif would only leave those tiles green."""
    size, end = path.stat().st_size, 0
    with path.open("rb") as file:
        while end < size:
            file.seek(end)
            length, name = int.from_bytes(file.read(4)), file.read(4)
            length = int.from_bytes(file.read(8)) if length == 1 else length
            end += length or size - end
            if name == b"mdat" and end > size:
                return True
    return False


def _straight(premultiplied: Plane) -> Plane:
    rgb, alpha = premultiplied[..., :3], premultiplied[..., 3:]
    top = np.float32(np.iinfo(rgb.dtype).max)
    rgb = np.minimum(rgb * (top / np.maximum(alpha, 1)) + 0.5, top).astype(rgb.dtype)
    return np.dstack([rgb, alpha])
