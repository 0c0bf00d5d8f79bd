"""A plan as JSON that a person can edit. The format is described in docs/crop.md."""

import json
import math
import re
from collections import Counter
from os import PathLike
from pathlib import Path
from typing import Any

from salstream.effects.framing.plan import CropPlan, Keyframe, Shot, WindowPath
from salstream.effects.framing.window import Size
from salstream.errors import InputError, UsageError
from salstream.media.reading.files import check_readable
from salstream.settings.encoding import Span

FORMAT = "salstream crop plan"
VERSION = 1
_MAX_BYTES = 64 << 20  # days of keyframes
_FLAT_OBJECT = re.compile(r'\{\n\s*((?:"\w+": (?:[-+.\de]+|"\w+"),?\n\s*)+)\}')


def to_text(plan: CropPlan) -> str:
    """Indented JSON, with each keyframe on a line of its own."""
    part_end_s = None if plan.part.end_s == math.inf else plan.part.end_s
    document = _present(
        format=FORMAT,
        version=VERSION,
        input=_present(**_sides(plan.input_size), fingerprint=plan.fingerprint),
        output=_sides(plan.output_size),
        end=plan.end_s,
        part=None if plan.part == Span() else _present(start=plan.part.start_s, end=part_end_s),
        shots=[_shot_fields(shot) for shot in plan.shots],
    )
    text = json.dumps(document, indent=2)
    return _FLAT_OBJECT.sub(lambda found: f"{{{' '.join(found[1].split())}}}", text) + "\n"


def _shot_fields(shot: Shot) -> dict[str, Any]:
    windows = [
        _present(
            **_sides((path.width, path.height)),
            keyframes=[_present(time=time_s, x=x, y=y) for time_s, x, y in path.keyframes],
        )
        for path in shot.windows
    ]
    return _present(start=shot.start_s, kept=shot.kept, doubt=shot.doubt, windows=windows)


def _sides(size: tuple[float, float]) -> dict[str, Any]:
    return _present(width=size[0], height=size[1])


def _present(**fields: Any) -> dict[str, Any]:
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in fields.items()
        if value is not None
    }


def load(name: str | PathLike[str]) -> CropPlan:
    """The plan in a file, or an error that names the shot and the field at fault."""
    path = Path(name)
    check_readable(path)
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is not a crop plan: it is larger than {_MAX_BYTES >> 20} MB")
    try:
        document = json.loads(path.read_bytes(), object_pairs_hook=_Pairs, parse_int=float)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"
        ) from None
    except UnicodeError, RecursionError:
        raise InputError(f"{path} is not a crop plan: it must be JSON, saved as UTF-8") from None
    if not isinstance(document, _Pairs) or dict(document).get("format") != FORMAT:
        raise InputError(f'{path} is not a crop plan: it lacks "format": "{FORMAT}"')
    try:
        return _plan(document)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


class _Pairs(tuple[tuple[str, Any], ...]):
    """A JSON object as it was typed, so that a repeated key is still there to be noticed."""


class _Fields:
    """One object of the file, which knows where it is."""

    def __init__(self, value: Any, where: str, names: str) -> None:
        self.where = where
        self._prefix = where and f"{where}: "
        if not isinstance(value, _Pairs):
            raise InputError(f"{where} must be an object, in {{}}")
        for name, count in Counter(name for name, _ in value).items():
            if name not in names.split():
                known = ", ".join(names.split())
                raise InputError(f"{self._prefix}there is no field {name!r}: use {known}")
            if count > 1:
                raise InputError(f"{self._prefix}{name} is given twice")
        self._values = dict(value)

    def get(self, name: str, kind: type, wanted: str, *, optional: bool = False) -> Any:
        value = self._values.get(name)
        if value is None and not optional:
            raise InputError(f"{self._prefix}{name} is missing")
        if value is not None and not isinstance(value, kind):
            raise InputError(f"{self._prefix}{name} must be {wanted}")
        return value

    def number(self, name: str, *, optional: bool = False) -> Any:
        value = self.get(name, float, "a number, without quotes", optional=optional)
        if value is not None and not math.isfinite(value):
            raise InputError(f"{self._prefix}{name} must be a number, not {value}")
        return value

    def size(self) -> Size:
        width, height = self.number("width"), self.number("height")
        if not (width.is_integer() and height.is_integer()):
            raise InputError(f"{self._prefix}width and height must be whole numbers")
        return int(width), int(height)

    def part(self, name: str, names: str) -> _Fields:
        return _Fields(self.get(name, _Pairs, "an object, in {}"), name, names)

    def each(self, name: str, names: str) -> list[_Fields]:
        items = self.get(name, list, "a list, in []")
        if name == "windows" and len(items) == 1:
            return [_Fields(items[0], self.where, names)]
        label = f"{self.where and self.where + ', '}{name.removesuffix('s')}"
        return [_Fields(item, f"{label} {n}", names) for n, item in enumerate(items, 1)]


def _plan(document: _Pairs) -> CropPlan:
    version = dict(document).get("version")
    if isinstance(version, float) and version > VERSION:
        raise InputError(f"version {version:g} needs a newer salstream: this one reads {VERSION}")
    fields = _Fields(document, "", "format version input output end part shots")
    if fields.number("version") != VERSION:
        raise InputError(f"version must be {VERSION}")
    input = fields.part("input", "width height fingerprint")
    return CropPlan(
        input_size=input.size(),
        output_size=fields.part("output", "width height").size(),
        shots=tuple(map(_shot, fields.each("shots", "start kept doubt windows"))),
        end_s=fields.number("end"),
        fingerprint=input.get("fingerprint", str, "text", optional=True),
        part=_part(fields.part("part", "start end")) if "part" in dict(document) else Span(),
    )


def _part(fields: _Fields) -> Span:
    try:
        return Span.parse(fields.number("start"), fields.number("end", optional=True))
    except UsageError as error:
        raise InputError(f"part: {error}") from None


def _shot(fields: _Fields) -> Shot:
    return Shot(
        start_s=fields.number("start"),
        windows=tuple(map(_path, fields.each("windows", "width height keyframes"))),
        kept=fields.number("kept", optional=True),
        doubt=fields.get("doubt", str, "text", optional=True),
    )


def _path(fields: _Fields) -> WindowPath:
    keyframes = [
        Keyframe(each.number("time"), each.number("x"), each.number("y"))
        for each in fields.each("keyframes", "time x y")
    ]
    return WindowPath(fields.number("width"), fields.number("height"), tuple(keyframes))
