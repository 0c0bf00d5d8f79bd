"""The four numbers of the learnt region similarity (eq. 8), and the file that stores them."""

import json
from dataclasses import asdict, dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from salstream.errors import InputError, MissingInputError

FORMAT, VERSION = "salstream-similarity", 1
_MAX_BYTES = 65536
_MAX_WEIGHT = 1e6


@dataclass(frozen=True)
class SimilarityWeights:
    """The defaults are the paper's table 1."""

    colour: float = 8.99
    texture: float = 2.25
    border: float = 1.40
    bias: float = -3.28

    def to_json(self) -> str:
        return json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=2) + "\n"

    @classmethod
    def load(cls, path: str | PathLike[str]) -> SimilarityWeights:
        file = Path(path)
        if not file.is_file():
            raise MissingInputError(f"{file}: no such similarity file")
        if file.stat().st_size > _MAX_BYTES:
            raise InputError(f"{file}: too large to be a similarity file")
        try:
            stored = json.loads(file.read_bytes())
        except (ValueError, RecursionError, OSError) as error:
            raise InputError(f"{file}: cannot be read as JSON ({error})") from error
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError(f'{file}: not a similarity file, which has "format": "{FORMAT}"')
        if (version := stored.get("version")) != VERSION:
            found = json.dumps(version) + (" in quotes" if isinstance(version, str) else "")
            raise InputError(f"{file}: this salstream reads version {VERSION}, not {found}")
        values: dict[str, Any] = {field.name: stored.get(field.name) for field in fields(cls)}
        for name, value in values.items():
            if type(value) not in (int, float) or not abs(value) <= _MAX_WEIGHT:
                found = json.dumps(value) if name in stored else "missing"
                raise InputError(f'{file}: "{name}" must be a number within ±1e6, but is {found}')
        return cls(**{name: float(stored[name]) for name in values})
