"""What the keys do."""

from dataclasses import dataclass, replace
from typing import get_args

from salstream.settings.detection import Detection, Seeds
from salstream.settings.views import VIEWS, View

KEYS = (
    (f"v or 1-{len(VIEWS)}", "view"),
    ("g", "refinement (GWB)"),
    ("s", "seeds"),
    ("space", "pause"),
    ("p", "snapshot"),
    ("r", "record"),
    ("m", "mirror the preview"),
    ("h", "help"),
    ("q or Esc", "quit"),
)
_NUMBERED = {str(number): view for number, view in enumerate(VIEWS, 1)}


@dataclass
class Controls:
    """What the user has chosen so far."""

    view: View
    detection: Detection
    mirror: bool
    paused: bool = False
    help: bool = False

    def __post_init__(self) -> None:
        self._model = self.detection.model

    def press(self, key: str) -> str | None:
        """Apply a key, and say what it changed."""
        if key == "v" or key in _NUMBERED:
            self.view = _NUMBERED.get(key) or _after(self.view, VIEWS)
            return f"View: {self.view}"
        if key == "g":
            if self.view == "stages":
                return "The stages view always refines"
            self.detection = replace(self.detection, refine=not self.detection.refine)
            return f"Refinement {'on' if self.detection.refine else 'off'}"
        if key == "s":
            if self.view == "blur":  # a stray key must not uncover the room
                return "Blur keeps its seeds"
            return f"Seeds: {self._next_seeds()}"
        if key == "m":
            self.mirror = not self.mirror
            return f"Mirror {'on' if self.mirror else 'off'}"
        self.paused ^= key == "space"
        self.help ^= key in ("h", "?", "f1")
        return None

    def _next_seeds(self) -> Seeds:
        seeds: Seeds = _after(self.detection.seeds, get_args(Seeds))
        model = self._model if seeds == "learned" else None
        self.detection = replace(self.detection, seeds=seeds, model=model)
        return seeds


def _after[Choice](current: Choice, choices: tuple[Choice, ...]) -> Choice:
    return choices[(choices.index(current) + 1) % len(choices)]
