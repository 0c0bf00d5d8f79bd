"""How well a crop keeps a labelled subject, with the centre crop and the best window beside it.

scorer = CropScorer()                    # one for each clip
for ...:
    scorer.add(saliency, mask, time_s)   # a `Saliency`, or any detector's map
score = scorer.finish()                  # .kept, .centre, .best, .gap_closed, .jitter_px
overall = CropScore.mean(scores)         # over clips, each counting the same
"""

import zlib
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from typing import Self

import numpy as np

from salstream.effects.framing.plan import CropPlan
from salstream.effects.framing.planner import Planner, Sampler
from salstream.effects.framing.subjects import share_inside
from salstream.effects.framing.window import Size, Window, largest_size
from salstream.errors import InputError
from salstream.saliency.result import Saliency
from salstream.settings.framing import Aspect, AspectLike, Framing

_JITTER_HEIGHT = 480
_USUAL_FPS = 24


@dataclass(frozen=True)
class CropScore:
    """`kept`, `centre` and `best` are mean shares of each frame's labelled pixels in the window."""

    kept: float
    centre: float
    best: float  # the best window of each frame, however it would shake
    jitter_px: float  # the mean absolute second difference of the position, at 480p

    @property
    def gap_closed(self) -> float:
        """0 for a centre crop and 1 for the best window; NaN where they keep the same."""
        gap = self.best - self.centre
        return (self.kept - self.centre) / gap if gap > 1e-6 else float("nan")

    @classmethod
    def mean(cls, scores: Iterable[CropScore]) -> Self:
        return cls(*np.mean([astuple(score) for score in scores], axis=0).tolist())

    def as_json(self) -> dict[str, float | None]:
        gap_closed = None if np.isnan(self.gap_closed) else self.gap_closed
        return {**asdict(self), "gap_closed": gap_closed}


class CropScorer:
    """Plans one clip as `salstream crop` does, and scores the plan against the true masks."""

    def __init__(self, aspect: AspectLike = "9:16") -> None:
        self._framing = Framing(Aspect.parse(aspect))
        self._sampler = Sampler()
        self._planner: Planner | None = None
        self._size: Size = 0, 0
        self._times_s: list[float] = []
        self._masks: list[bytes] = []  # a kilobyte or two each

    def add(
        self, saliency: Saliency | np.ndarray | None, mask: np.ndarray, time_s: float | None = None
    ) -> None:
        """The next frame. `mask` is (H, W) at the frame's size, and non-zero on the subject.

        A plain map is float in [0, 1] or uint8, of any size, and brings no cuts or bars. Give None
        throughout to score a ready plan. Without `time_s`, frames come at 24 a second.
        """
        time_s = len(self._times_s) / _USUAL_FPS if time_s is None else time_s
        size = mask.shape[1], mask.shape[0]
        if self._planner is None:
            self._size, self._planner = size, Planner(size, self._framing)
        if size != self._size:
            raise InputError(
                f"the masks of one clip must have one size, not {self._size} and {size}"
            )
        self._times_s.append(time_s)
        self._masks.append(zlib.compress(np.packbits(mask != 0).tobytes(), 1))
        cut, content = False, None
        if isinstance(saliency, Saliency):
            content = (
                (np.tile(np.divide(size, saliency.size), 2) * saliency.content).round().tolist()
            )
            cut, saliency = saliency.cut, saliency.small
        wanted = self._sampler.wants(time_s, cut)
        self._planner.add(time_s, saliency if wanted else None, cut=cut, content=content)

    def finish(self, plan: CropPlan | None = None) -> CropScore | None:
        """The figures, or None if no frame had a labelled pixel. Cuts count for no jitter."""
        if self._planner is None:
            return None
        plan = plan or self._planner.finish(self._times_s[-1])
        windows = [plan.windows_at(time_s)[0] for time_s in self._times_s]
        width, height = self._size
        full = largest_size(self._size, self._framing.aspect.ratio)
        centre = Window.around(np.divide(self._size, 2), full)
        shares = []
        for packed, window in zip(self._masks, windows, strict=True):
            bits = np.unpackbits(np.frombuffer(zlib.decompress(packed), np.uint8))
            mask = bits[: width * height].reshape(height, width)
            if mask.any():
                inside = [share_inside(mask, self._size, [each]) for each in (window, centre)]
                shares.append([*inside, _best_share(mask, full)])
        if not shares:
            return None
        kept, centred, best = np.mean(shares, axis=0).tolist()
        return CropScore(kept, centred, best, self._jitter_px(plan, windows))

    def _jitter_px(self, plan: CropPlan, windows: list[Window]) -> float:
        shots = np.array([plan.shot_index(time_s) for time_s in self._times_s])
        bends = np.abs(np.diff(np.array(windows)[:, :2], 2, axis=0)).sum(axis=1)
        bends = bends[shots[:-2] == shots[2:]]
        return float(bends.mean() * _JITTER_HEIGHT / min(self._size)) if bends.size else 0.0


def _best_share(mask: np.ndarray, size: Size) -> float:
    """A window as large as it can be has only one axis to move along."""
    across = mask.shape[1] - size[0] >= mask.shape[0] - size[1]
    total = np.concatenate([[0], np.cumsum(mask.sum(axis=0 if across else 1, dtype=np.int64))])
    length = min(size[0 if across else 1], len(total) - 1)
    return float((total[length:] - total[:-length]).max() / total[-1])
