"""Whether a request, or a saved plan, fits the input."""

import hashlib
import math
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from salstream.effects.framing.plan import CropPlan
from salstream.effects.framing.window import Size
from salstream.errors import InputError, UsageError
from salstream.media.reading.source import Source
from salstream.settings.encoding import Span
from salstream.settings.framing import Framing, has_shape

_BLOCKS, _BLOCK_BYTES = 16, 1 << 16


def fingerprint(path: Path) -> str:
    """Tells files apart by their length and a megabyte spread through them, whatever their size."""
    length = path.stat().st_size
    digest = hashlib.sha256(str(length).encode())
    with path.open("rb") as file:
        for index in range(_BLOCKS):
            file.seek(max(0, length - _BLOCK_BYTES) * index // (_BLOCKS - 1))
            digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:16]


def check_framings(framings: Sequence[Framing], source: Source) -> None:
    width, height = source.info.size
    for framing in framings:
        ratio = framing.aspect.ratio
        tallest = min(height, width / ratio) / framing.zoom
        if min(tallest, tallest * ratio) < (1 if source.info.still else 2):
            zoom = "" if framing.zoom == 1 else f" at zoom {framing.zoom:g}"
            raise UsageError(
                f"{source.path} is {width}x{height}, too small to crop to {framing.aspect}{zoom}"
            )
        if framing.size:
            check_output_size(framing.size, source)


def check_output_size(size: Size, source: Source) -> None:
    width, height = size
    if not source.info.still and (width % 2 or height % 2):
        raise UsageError(
            f"video cannot be {width}x{height}: give even numbers, "
            f"such as {width + width % 2}x{height + height % 2}"
        )


def planned_span(plan: CropPlan, start_s: float | None, end_s: float | None) -> Span:
    """The part that the plan covers, or less of it on request."""
    part = plan.part
    start_s, end_s = part.start_s if start_s is None else start_s, end_s or part.end_s
    if not (part.start_s <= start_s < part.end_s and part.start_s < end_s <= part.end_s):
        until = "the end" if part.end_s == math.inf else f"{part.end_s:g} s"
        raise UsageError(f"the plan covers only {part.start_s:g} s to {until}: stay within that")
    return Span(start_s, end_s)


def check_plan(plan: CropPlan, source: Source, framings: Sequence[Framing]) -> None:
    """`framings` are those asked for beside the plan, which must agree with it."""
    if plan.input_size != source.info.size:
        planned, real = ("{}x{}".format(*size) for size in (plan.input_size, source.info.size))
        raise InputError(f"the plan is for another input: it is {planned}, {source.path} is {real}")
    if plan.fingerprint not in (None, fingerprint(source.path)):
        raise InputError(
            f"the plan is for another input than {source.path}: "
            'if this is a copy of the same footage, delete "fingerprint" from the plan'
        )
    for framing in framings:
        if not has_shape(plan.output_size, framing.aspect.ratio):
            shape = label_of(plan.output_size).replace("x", ":")
            raise UsageError(f"the plan is for {shape}, not {framing.aspect}: make a new plan")
    resized = framings[0].size if framings else None
    check_output_size(resized or plan.output_size, source)


def label_of(size: Size) -> str:
    """Such as 9x16 for 608x1080."""
    near = Fraction(*size).limit_denominator(16)
    if near and has_shape(size, float(near)):
        return f"{near.numerator}x{near.denominator}"
    return "{}x{}".format(*size)
