"""Turn centred photos into what a camera sees: any frame shape, small subjects, empty scenes."""

from typing import NamedTuple

import cv2
import numpy as np
from data import Pair
from footage import degrade, obstruct
from motion import STRIDE, fake_motion

PORTRAIT_SHARE = 0.17
EMPTY_SHARE = 0.07
ROOM_SHARE = 0.6  # of the empty scenes, and of those that subjects are pasted into
PASTE_SHARE = 0.08
WIDE_SHARE = 0.24
WINDOW_SHARE = 0.8  # of the small frames, which in use are windows around the subject
TILT_SHARE = 0.4
FENCE_SHARE = 0.1
MOTION_SHARE = 0.5
RIVAL_SHARE = 0.4  # of objects with motion: a second object stands still, and is background
WINDOW_PIXELS = 128 * 128
MIN_MARGIN = 12  # a narrower strip mirrors into stripes

Span = tuple[int, int]


def _extent(occupied: np.ndarray) -> Span:
    where = np.flatnonzero(occupied)
    return (int(where[0]), int(where[-1]) + 1) if where.size else (0, len(occupied))


def _bounce(steps: np.ndarray, length: float) -> np.ndarray:
    """Walk back and forth over [0, length]."""
    return length - np.abs(steps % (2 * length) - length)


def _clutter(rgb: np.ndarray) -> float:
    coarse = cv2.resize(rgb, None, fx=0.125, fy=0.125, interpolation=cv2.INTER_AREA)
    return float(np.abs(cv2.Laplacian(coarse, cv2.CV_32F)).mean()) * min(rgb.shape[:2])


class Sample(NamedTuple):
    rgb: np.ndarray
    mask: np.ndarray
    motion: np.ndarray


class Sampler:
    """Draws augmented samples."""

    def __init__(self, pairs: list[Pair], seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.objects = [p for p in pairs if p.source == "duts"]
        self.people = [p for p in pairs if p.source == "portraits"]
        self.spans = {
            p.index: (_extent(p.mask.max(0) > 64), _extent(p.mask.max(1) > 64)) for p in pairs
        }
        # Most margins are sky or grass. Real backgrounds are busier, so keep the busiest.
        strips = sorted((strip for p in pairs for strip in self._strips(p)), key=_clutter)
        self.scenery = strips[len(strips) * 3 // 5 :]

    def draw(self, width: int, height: int) -> Sample:
        rng = self.rng
        pool = self.people if rng.random() < PORTRAIT_SHARE else self.objects
        pair = pool[rng.integers(len(pool))]
        kind = rng.random()
        paste_share = PASTE_SHARE * (3 if pool is self.people else 1)
        if kind < EMPTY_SHARE:
            rgb, mask = self._empty(width, height), np.zeros((height, width), np.uint8)
        elif kind < EMPTY_SHARE + paste_share:
            rgb = self._empty(width, height)
            mask = self._paste(pair, rgb, 0.8)
        else:
            wide = kind < EMPTY_SHARE + paste_share + WIDE_SHARE
            view = self._wide_view if wide else self._close_view
            if width * height <= WINDOW_PIXELS and rng.random() < WINDOW_SHARE:
                view = self._window_view
            xs, ys = view(pair, width, height)
            tilt = rng.normal(0, 0.12) if rng.random() < TILT_SHARE else 0.0
            rgb, mask = self._remap([pair.rgb, pair.mask], xs, ys, tilt)
        moves = rng.random() < MOTION_SHARE
        rival = (
            moves and pool is self.objects and kind >= EMPTY_SHARE and rng.random() < RIVAL_SHARE
        )
        if rival:
            # Either of the two may be the one that moves, so that pasting gives nothing away.
            pasted = self._paste(pool[rng.integers(len(pool))], rgb, 0.65)
            behind = cv2.subtract(mask, pasted)
            mask = pasted if rng.random() < 0.5 or behind.mean() < 0.4 * mask.mean() else behind
        if pool is self.objects and rng.random() < FENCE_SHARE:
            obstruct(rng, rgb, mask, self._scenery(width, height))
        if rng.random() < 0.5:
            rgb, mask = cv2.flip(rgb, 1), cv2.flip(mask, 1)
        motion = np.zeros((height // STRIDE, width // STRIDE), np.float32)
        if moves:
            motion = fake_motion(rng, rgb, mask, reliable=rival)
        return Sample(degrade(rng, rgb), mask, motion)

    def _strips(self, pair: Pair) -> list[np.ndarray]:
        """The parts of a photo beside, above and below its subject."""
        (left, right), (top, bottom) = self.spans[pair.index]
        rgb = pair.rgb
        strips = (rgb[:, :left], rgb[:, right:], rgb[:top], rgb[bottom:])
        return [strip for strip in strips if min(strip.shape[:2]) >= 72]

    @staticmethod
    def _remap(
        images: list[np.ndarray], xs: np.ndarray, ys: np.ndarray, tilt: float = 0
    ) -> list[np.ndarray]:
        """Sample each image at these columns and rows, turned about their middle."""
        if abs(xs[len(xs) // 2] - xs[len(xs) // 2 - 1]) > 1.5:
            images = [cv2.blur(image, (3, 3)) for image in images]
        xs, ys = xs.astype(np.float32), ys.astype(np.float32)[:, None]
        grid = xs + tilt * (ys - ys.mean()), ys - tilt * (xs - xs.mean())
        border = cv2.BORDER_REPLICATE
        return [cv2.remap(image, *grid, cv2.INTER_LINEAR, borderMode=border) for image in images]

    def _window_view(self, pair: Pair, width: int, height: int) -> list[np.ndarray]:
        """The subject and a margin, squeezed to the frame by at most a third."""
        spans, counts = np.array(self.spans[pair.index]), np.array((width, height))
        extents, sizes = spans[:, 1] - spans[:, 0], np.array(pair.mask.shape[::-1])
        seen = extents + self.rng.uniform(0.1, 0.9, 2) * extents.prod() ** 0.5
        seen = np.minimum(np.maximum(seen, counts * (seen / counts).max() / 1.3), sizes)
        starts = spans.mean(1) + seen * (self.rng.normal(0, 0.06, 2) - 0.5)
        starts = starts.clip(0, sizes - seen)
        return list(map(np.linspace, starts, starts + seen - 1, counts))

    def _close_view(self, pair: Pair, width: int, height: int) -> list[np.ndarray]:
        """Most of the photo, squeezed to the frame by at most a half."""
        sizes, axes = pair.mask.shape[::-1], []
        longest_step = 1.5 * min(sizes[0] / width, sizes[1] / height)
        for size, count in zip(sizes, (width, height), strict=True):
            seen = min(size, longest_step * count) * min(1.0, self.rng.uniform(0.7, 1.15))
            axes.append(self.rng.uniform(0, size - seen) + np.linspace(0, seen - 1, count))
        return axes

    def _wide_view(self, pair: Pair, width: int, height: int) -> list[np.ndarray]:
        """More than the photo: its margins are mirrored outwards, the subject is not."""
        sizes = pair.mask.shape[::-1]
        step = max(sizes[0] / width, sizes[1] / height) * self.rng.uniform(0.9, 2.0)
        axes = []
        for size, count, (first, last) in zip(
            sizes, (width, height), self.spans[pair.index], strict=True
        ):
            before, after = first - 2, size - last - 2
            open_before, open_after = before >= MIN_MARGIN, after >= MIN_MARGIN
            seen = step * count * self.rng.uniform(0.9, 1.1)
            if not (open_before or open_after):
                seen = min(seen, size)
            share = self.rng.random() if open_before == open_after else float(open_before)
            at = (size - seen) * share + np.linspace(0, seen - 1, count)
            at = np.where(at < 0, _bounce(-at, max(before, 1)), at)
            axes.append(np.where(at > size - 1, size - 1 - _bounce(at - size, max(after, 1)), at))
        return axes

    def _empty(self, width: int, height: int) -> np.ndarray:
        """Scenery or, like a room, plain and textured planes that meet along straight edges."""
        rng, rgb = self.rng, self._scenery(width, height)
        ys, xs = np.ogrid[:height, :width]
        for _ in range(rng.integers(2, 6) if rng.random() < ROOM_SHARE else 0):
            plane = self._scenery(width, height)
            if rng.random() < 0.6:
                shades = cv2.resize(plane, (3, 2), interpolation=cv2.INTER_AREA)
                paint = rng.uniform(20, 255) + rng.normal(0, 8, 3)
                shades = np.clip(paint + 0.25 * (shades - shades.mean()), 0, 255)
                plane = cv2.resize(shades.astype(np.uint8), (width, height))
            x, y = rng.uniform(0.1, 0.9, 2) * (width, height)
            angles = (rng.integers(4) + np.arange(rng.integers(1, 3))) * np.pi / 2
            inside = np.ones((height, width), bool)
            for angle in angles + rng.normal(0, 0.15, len(angles)):
                inside &= (xs - x) * np.cos(angle) + (ys - y) * np.sin(angle) > 0
            cv2.copyTo(plane, inside.view(np.uint8), rgb)
        return rgb

    def _scenery(self, width: int, height: int) -> np.ndarray:
        strip = self.scenery[self.rng.integers(len(self.scenery))]
        step = self.rng.uniform(0.6, 1.2)
        xs, ys = (
            _bounce(self.rng.uniform(0, size) + step * np.arange(count), size - 1)
            for size, count in zip(strip.shape[1::-1], (width, height), strict=True)
        )
        return self._remap([strip], xs, ys)[0]

    def _paste(self, pair: Pair, rgb: np.ndarray, largest: float) -> np.ndarray:
        """Draw the subject on `rgb` and give its mask. One cut off below stays at the bottom."""
        rng, (height, width) = self.rng, rgb.shape[:2]
        (left, right), (top, bottom) = self.spans[pair.index]
        fill = rng.uniform(0.55, 1.0) if pair.source == "portraits" else rng.uniform(0.2, largest)
        scale = fill * min(width / (right - left), height / (bottom - top))
        w, h = max(2, int((right - left) * scale)), max(2, int((bottom - top) * scale))
        x = rng.integers(width - w + 1)
        y = height - h if bottom >= pair.mask.shape[0] - 2 else rng.integers(height - h + 1)
        mask = np.zeros((height, width), np.uint8)
        cut, alpha = (
            cv2.resize(image[top:bottom, left:right], (w, h), interpolation=cv2.INTER_AREA)
            for image in (pair.rgb, pair.mask)
        )
        weight = alpha / np.float32(255)
        spot = np.s_[y : y + h, x : x + w]
        rgb[spot], mask[spot] = cv2.blendLinear(cut, rgb[spot], weight, 1 - weight), alpha
        return mask
