"""How well one map matches its mask. Maps are scored as delivered, with no rescaling."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

BETA_SQUARED = 0.3
_EPS = np.spacing(1.0)
type _Counts = np.ndarray | np.integer


@dataclass(frozen=True)
class Scores:
    """The curves have one value for each threshold from 0 to 255."""

    precision: np.ndarray
    recall: np.ndarray
    f: np.ndarray
    adaptive_f: float
    mae: float
    s_measure: float

    @property
    def mean_f(self) -> float:
        return float(self.f.mean())

    @property
    def max_f(self) -> float:
        return float(self.f.max())


class MeanScores:
    """A running average of `Scores`."""

    def __init__(self) -> None:
        self._sums = dict.fromkeys((field.name for field in fields(Scores)), np.float64(0))
        self._count = 0

    def add(self, scores: Scores) -> None:
        self._sums = {name: total + getattr(scores, name) for name, total in self._sums.items()}
        self._count += 1

    def result(self) -> Scores:
        return Scores(**{name: total / self._count for name, total in self._sums.items()})  # type: ignore[arg-type]


def score(saliency: np.ndarray, truth: np.ndarray) -> Scores:
    """`saliency` is (H, W) float32 in [0, 1] and `truth` (H, W) booleans."""
    levels, mask = cv2.convertScaleAbs(saliency, alpha=255), truth.view(np.uint8)
    found, hits = (
        np.cumsum(cv2.calcHist([levels], [0], where, [256], [0, 256]).ravel()[::-1], dtype=float)[
            ::-1
        ]
        for where in (None, mask)
    )
    wanted = hits[0]
    above = saliency >= min(2 * cv2.mean(saliency)[0], 1)
    return Scores(
        precision=hits / np.maximum(found, 1),
        recall=hits / max(wanted, 1),
        f=_f_measure(hits, found, wanted),
        adaptive_f=float(
            _f_measure(np.count_nonzero(above & truth), np.count_nonzero(above), wanted)
        ),
        mae=cv2.norm(saliency, truth.astype(np.float32), cv2.NORM_L1) / truth.size,
        s_measure=s_measure(saliency, truth),
    )


def _f_measure(hits: _Counts, found: _Counts, wanted: float) -> np.ndarray:
    return (1 + BETA_SQUARED) * hits / np.maximum(BETA_SQUARED * wanted + found, _EPS)


def s_measure(saliency: np.ndarray, truth: np.ndarray) -> float:
    """The structure measure of Fan et al. (2017): half for objects, half for regions."""
    mask = truth.view(np.uint8)
    moments = cv2.moments(mask, binaryImage=True)
    share = moments["m00"] / truth.size
    if share in (0, 1):
        return 1 - abs(share - cv2.mean(saliency)[0])
    objects = share * _uniformity(saliency, mask) + (1 - share) * _uniformity(
        1 - saliency, 1 - mask
    )
    x, y = (round(moments[name] / moments["m00"]) + 1 for name in ("m10", "m01"))
    quarters = np.s_[:y, :x], np.s_[:y, x:], np.s_[y:, :x], np.s_[y:, x:]
    regions = sum(mask[q].size * _ssim(saliency[q], mask[q]) for q in quarters if mask[q].size)
    return max(0.0, (objects + regions / truth.size) / 2)


def _spread(values: np.ndarray, mask: np.ndarray | None = None) -> tuple[float, float]:
    """The mean and the standard deviation."""
    mean, deviation = cv2.meanStdDev(values, mask=mask)
    return mean.item(), deviation.item()


def _uniformity(values: np.ndarray, mask: np.ndarray) -> float:
    mean, deviation = _spread(values, mask)
    return 2 * mean / (mean * mean + 1 + deviation)


def _ssim(saliency: np.ndarray, mask: np.ndarray) -> float:
    (x, spread_x), (y, spread_y) = _spread(saliency), _spread(mask)
    covariance = y * (_spread(saliency, mask)[0] - x) if y < 1 else 0
    agreement, scale = 4 * x * y * covariance, (x * x + y * y) * (spread_x**2 + spread_y**2)
    if scale < 1e-12:
        return 1.0
    return agreement / scale


def centre_blob(width: int, height: int) -> np.ndarray:
    """The baseline that never looks at the picture: a Gaussian of a quarter of each side."""
    across, down = (
        np.exp(-8 * np.linspace(-0.5, 0.5, n, dtype=np.float32) ** 2) for n in (width, height)
    )
    return down[:, None] * across
