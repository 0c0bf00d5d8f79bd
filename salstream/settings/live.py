"""The options of a live source and of a live run."""

from dataclasses import dataclass

from salstream.errors import UsageError
from salstream.settings.encoding import Span
from salstream.settings.framing import Aspect, AspectLike, SizeLike, check_zoom, parse_size

DEFAULT_ZOOM = 1.5

_NAMED_SIZES = {
    "360p": (640, 360),
    "480p": (640, 480),
    "720p": (1280, 720),
    "1080p": (1920, 1080),
    "1440p": (2560, 1440),
    "2160p": (3840, 2160),
    "4k": (3840, 2160),
}


def camera_size(value: SizeLike) -> tuple[int, int]:
    """Width and height from a pair, `1280x720` or `720p`."""
    return _NAMED_SIZES.get(str(value).strip().lower()) or parse_size(value)


@dataclass(frozen=True)
class Capture:
    """How to read a live source. Each kind of source takes the fields that mean something to it."""

    size: tuple[int, int] | None = None  # asked of a camera
    fps: float | None = None
    timeout_s: float = 5.0  # a stream silent for this long is connected afresh
    span: Span = Span()  # noqa: RUF009 (it is frozen)
    loop: bool = False  # a file starts again when it ends

    def __post_init__(self) -> None:
        if self.fps is not None and not 1 <= self.fps <= 1000:
            raise UsageError(f"fps must be from 1 to 1000, not {self.fps:g}")
        if not 0.1 <= self.timeout_s <= 3600:
            raise UsageError(f"timeout must be from 0.1 to 3600 seconds, not {self.timeout_s:g}")


@dataclass(frozen=True)
class Following:
    """The window that follows the subject."""

    aspect: float | None  # None: the source's own
    zoom: float

    @classmethod
    def parse(cls, follow: bool, aspect: AspectLike | None, zoom: float | None) -> Following | None:
        """An aspect or a zoom implies following. Another aspect needs no zoom to move in."""
        if not follow and aspect is None and zoom is None:
            return None
        if zoom is None:
            zoom = DEFAULT_ZOOM if aspect is None else 1.0
        check_zoom(zoom)
        return cls(None if aspect is None else Aspect.parse(aspect).ratio, zoom)
