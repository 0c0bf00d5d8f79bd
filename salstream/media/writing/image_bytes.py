"""From a picture to the bytes of an image file."""

import io
import struct
import zlib
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from PIL import Image

from salstream.media.colour import FULL_RGB, convert
from salstream.media.picture import Picture
from salstream.media.planes import Plane

_PNG_HEADER_BYTES = 33


def pixels_of(picture: Picture, deep: bool) -> Plane:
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


def encoded_image(pixels: Plane, kind: str, options: Mapping[str, Any]) -> bytes:
    """In memory: given a file, Pillow's encoders can miss a short write to a full disk."""
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        return _deep_colour(pixels, kind, options)
    encoded = io.BytesIO()
    try:
        Image.fromarray(np.ascontiguousarray(pixels)).save(encoded, kind, **options)
    except (ValueError, RuntimeError, struct.error) as error:  # such as WebP's limit on size
        raise OSError(str(error)) from None
    return encoded.getvalue()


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
