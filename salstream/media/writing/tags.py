"""Which tags and chapters of a video still hold for what is made from it."""

import re
import struct
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from av.container import InputContainer

_LOCATION_KEY = re.compile(r"location|gps|latitude|longitude|altitude|coordinate|xyz|6709", re.I)
_LOCATION_VALUE = re.compile(r"[+-]\d+\.\d+[+-]\d+\.\d+")  # ISO 6709
# These describe how the source was encoded. Matroska adds a language to some, as in BPS-eng.
_STALE_KEY = re.compile(
    r"(encoder\w*|major_brand|minor_version|compatible_brands|vendor_id|duration|bps|number_of_\w+"
    r"|_statistics_\w+|rotate|alpha_mode|variant_bitrate|itunsmpb)(-\w+)?",
    re.I,
)
_MILLISECOND = Fraction(1, 1000)


def kept_tags(tags: Mapping[str, str], keep_location: bool) -> dict[str, str]:
    return {
        # A time that a file stores twice is reported twice, and no muxer would parse that.
        key: value.partition(";")[0] if key == "creation_time" else value
        for key, value in tags.items()
        if not _STALE_KEY.fullmatch(key)
        and (keep_location or not (_LOCATION_KEY.search(key) or _LOCATION_VALUE.search(value)))
    }


def kept_chapters(
    container: InputContainer, zero_s: Fraction, length_s: float, keep_location: bool
) -> list[Any]:
    """The chapters that overlap the output, which begins at `zero_s`, on its timeline."""
    chapters: list[Any] = []
    for chapter in container.chapters():
        tick = float(chapter["time_base"] or 0)
        start_s = max(0.0, chapter["start"] * tick - zero_s)
        end_s = min(length_s, chapter["end"] * tick - zero_s)
        if start_s <= end_s and 0 < end_s < 1e9 and start_s < length_s:
            chapters.append(
                {
                    "id": len(chapters) + 1,
                    "start": round(start_s / _MILLISECOND),
                    "end": round(end_s / _MILLISECOND),
                    "time_base": _MILLISECOND,
                    "metadata": kept_tags(chapter.get("metadata", {}), keep_location),
                }
            )
    return chapters


def hdr10_params(side_data: Mapping[str, bytes]) -> list[str]:
    """The mastering display and light levels of a frame's side data, as x265 parameters."""
    params = []
    if display := side_data.get("MASTERING_DISPLAY_METADATA"):
        # AVMasteringDisplayMetadata: x and y of R, G, B and white, least and most light, two flags.
        *parts, has_primaries, has_light = struct.unpack_from("22i", display)
        values = [top / (bottom or 1) for top, bottom in zip(parts[::2], parts[1::2], strict=True)]
        red, green, blue, white = (
            f"({round(values[i] * 50_000)},{round(values[i + 1] * 50_000)})" for i in (0, 2, 4, 6)
        )
        light = f"({round(values[9] * 10_000)},{round(values[8] * 10_000)})"
        if has_primaries and has_light:
            params.append(f"master-display=G{green}B{blue}R{red}WP{white}L{light}")
    if levels := side_data.get("CONTENT_LIGHT_LEVEL"):
        params.append("max-cll={},{}".format(*struct.unpack_from("2I", levels)))
    return params
