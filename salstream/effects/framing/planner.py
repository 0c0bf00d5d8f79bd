"""Frames' maps in, a plan out, shot by shot and in bounded memory."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from salstream.effects.framing.keyframes import pick_keyframes
from salstream.effects.framing.layout import Layout, Sample, Stage, weights_s
from salstream.effects.framing.path import Wishes, solve_path
from salstream.effects.framing.plan import CropPlan, Keyframe, Shot, WindowPath
from salstream.effects.framing.subjects import coarse, share_inside
from salstream.effects.framing.tracking import Track
from salstream.effects.framing.window import Size, Window, panes
from salstream.settings.framing import Framing

SAMPLE_EVERY_S = 0.058  # every other frame at 24 to 30 frames a second
HORIZON = 600  # samples planned together: about 40 seconds
_LOOK_AHEAD = 100  # of those, how many are planned again with the next lot
_TOLERANCE = 0.005  # of the window: how closely keyframes follow the path
_SIZE_SHARE = 0.1  # a smaller picture that lasts less of the video does not set the output's size
_DOUBTFUL_KEPT = 0.6
_FLURRY_S = 0.19  # a cut this soon after another is an explosion or a strobe
_SHORTEST_S = 0.002  # times are kept to the millisecond


class Sampler:
    """Picks the frames whose maps are needed. A smooth path has no use for them all."""

    def __init__(self, every_s: float = SAMPLE_EVERY_S) -> None:
        self.every_s, self._last_s = every_s, -math.inf

    def wants(self, time_s: float, cut: bool) -> bool:
        if not cut and time_s - self._last_s < self.every_s:
            return False
        self._last_s = time_s
        return True


@dataclass
class _Draft:
    """What is settled of a shot. Each window's keyframes are (time, x, y) of its centre."""

    start_s: float
    layout: Layout
    keyframes: list[list[np.ndarray]]
    begun: np.ndarray  # (windows, samples, 2): the centres from which the next lot goes on
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))


class Planner:
    """Call `add` for every frame in order, then `finish` once."""

    def __init__(self, frame: Size, framing: Framing, *, still: bool = False) -> None:
        self._stage = Stage(frame, framing, step=1 if still else 2)
        self._samples: list[Sample] = []
        self._drafts: list[_Draft] = []
        self._open: _Draft | None = None
        self._last_s, self._cut_s = 0.0, -math.inf

    def add(
        self,
        time_s: float,
        saliency: np.ndarray | None,
        *,
        cut: bool = False,
        content: Sequence[float] | None = None,
    ) -> None:
        """`saliency` is a float or uint8 map of any size, or None where `Sampler` wants none."""
        frame = self._stage.frame
        if self._samples and time_s - self._samples[-1].time_s < _SHORTEST_S:
            return
        if cut:
            if time_s - self._cut_s >= _FLURRY_S:
                self._close_shot()
            self._cut_s = time_s
        self._last_s = time_s
        if saliency is not None:
            box = Window(*(content or (0, 0, *frame)))
            self._samples.append(Sample(time_s, coarse(saliency, frame), box))
        if len(self._samples) == HORIZON:
            self._settle(HORIZON - _LOOK_AHEAD)

    def finish(self, end_s: float) -> CropPlan:
        self._close_shot()
        stage = self._stage
        output = stage.framing.size or self._native_size(end_s)
        shots = tuple(self._shot(draft, output) for draft in self._drafts)
        return CropPlan(stage.frame, output, shots, round(end_s, 3))

    def _close_shot(self) -> None:
        if self._samples:
            if self._last_s - self._samples[-1].time_s >= _SHORTEST_S:
                # Or a moving window would stop dead for the shot's last frames.
                last = self._samples[-1]
                self._samples.append(last._replace(time_s=self._last_s))
            self._settle(len(self._samples))
        self._samples, self._open = [], None

    def _settle(self, count: int) -> None:
        """Plan all the samples, and keep the result for the first `count`."""
        samples, draft = self._samples, self._open
        layout = self._stage.lay_out(samples)
        if draft and draft.layout.suits(layout):
            layout = self._stage.lay_out(samples, draft.layout)
        else:
            samples = samples[1:] if draft else samples
            count -= len(self._samples) - len(samples)
            windows = len(layout.sizes)
            draft = _Draft(
                samples[0].time_s, layout, [[] for _ in range(windows)], np.empty((windows, 0, 2))
            )
            layout = replace(
                layout, tracks=tuple(track[-len(samples) :] for track in layout.tracks)
            )
            self._drafts.append(draft)
        times_s = np.array([sample.time_s for sample in samples])
        centres = np.array(
            [
                _centres(times_s, track, size, layout.content, begun)[:count]
                for track, size, begun in zip(layout.tracks, layout.sizes, draft.begun, strict=True)
            ]
        )
        first = max(0, draft.begun.shape[1] - 1)
        for keyframes, path, size in zip(draft.keyframes, centres, layout.sizes, strict=True):
            chosen = pick_keyframes(times_s[first:count], path[first:], _TOLERANCE * min(size))
            keyframes[-1:] = np.column_stack([times_s[:count], path])[chosen + first]
        self._tally(draft, layout, samples[:count], centres)
        ends = tuple([next(filter(None, track[:count][::-1]), None)] for track in layout.tracks)
        draft.layout, draft.begun = replace(layout, tracks=ends), centres[:, -2:].copy()
        self._samples, self._open = samples[max(0, count - 2) :], draft

    def _tally(
        self, draft: _Draft, layout: Layout, samples: list[Sample], centres: np.ndarray
    ) -> None:
        seconds = draft.seconds
        for index, (sample, weight_s) in enumerate(zip(samples, weights_s(samples), strict=True)):
            seconds["all"] += weight_s
            if sample.grid.any():
                windows = list(map(Window.around, centres[:, index], layout.sizes, strict=True))
                seconds["salient"] += weight_s
                seconds["kept"] += weight_s * share_inside(sample.grid, self._stage.frame, windows)
                seconds["pair"] += weight_s * layout.pair_share

    def _native_size(self, end_s: float) -> Size:
        """The output at which no shot is enlarged, leaving aside brief ones with wider bars."""
        lasting: defaultdict[Size, float] = defaultdict(float)
        ends_s = [draft.start_s for draft in self._drafts[1:]] + [end_s]
        for draft, until_s in zip(self._drafts, ends_s, strict=True):
            lasting[self._stage.window_size(draft.layout.content)] += until_s - draft.start_s
        sizes = sorted(lasting)
        so_far = np.cumsum([lasting[size] for size in sizes])
        return sizes[int(np.argmax(so_far >= _SIZE_SHARE * so_far[-1]))]

    def _shot(self, draft: _Draft, output: Size) -> Shot:
        stage, layout, seconds = self._stage, draft.layout, draft.seconds
        paths = []
        for keyframes, size, pane in zip(
            draft.keyframes, layout.sizes, panes(output, len(layout.sizes)), strict=True
        ):
            if stage.framing.size is None and size[0] <= pane[2] and size[1] <= pane[3]:
                size = min(pane[2], stage.frame[0]), min(pane[3], stage.frame[1])
            paths.append(self._path(np.array(keyframes), size, layout.content))
        kept = float(seconds["kept"] / seconds["salient"]) if seconds["salient"] else None
        doubt = None
        if kept is None or seconds["salient"] < seconds["all"] / 2:
            doubt = "no clear subject"
        elif kept < _DOUBTFUL_KEPT:
            several = seconds["pair"] > seconds["salient"] / 2
            doubt = "several subjects" if several else "the subject is too large or too quick"
        return Shot(round(draft.start_s, 3), tuple(paths), kept and round(kept, 2), doubt)

    def _path(self, keyframes: np.ndarray, size: Size, content: Window) -> WindowPath:
        frame, step = self._stage.frame, self._stage.step
        corners = np.clip(keyframes[:, 1:], *content.centres_for(size)) - np.divide(size, 2)
        # At rest on whole pixels, of colour too, the picture is copied and loses no sharpness.
        same = np.pad(np.diff(corners, axis=0) == 0, ((1, 1), (0, 0)), constant_values=False)
        rests = same[:-1] | same[1:] | (len(corners) == 1)
        corners = np.where(rests, np.round(corners / step) * step, corners.round(1))
        corners = corners.clip(0, np.subtract(frame, size)) + 0.0  # no negative zero
        moves = np.pad(np.diff(corners, axis=0).any(axis=1), 1)
        needed = moves[:-1] | moves[1:]
        needed[0] = True
        needed[-1] |= moves.any()
        rows = np.column_stack([keyframes[:, 0].round(3), corners])[needed]
        return WindowPath(*size, tuple(Keyframe(*row) for row in rows.tolist()))


def _centres(
    times_s: np.ndarray, track: Track, size: Size, content: Window, begun: np.ndarray
) -> np.ndarray:
    """The window's centre at each time, as (n, 2)."""
    strengths = np.array([subject.strength if subject else 0 for subject in track])
    # When most of a subject drops out of the map, what is left says little about where it is.
    usual = np.median(strengths[strengths > 0]) if strengths.any() else 1
    trust = np.minimum(strengths / usual, 1)
    wanted = np.array([(s.low, s.aim, s.high) if s else np.zeros((3, 2)) for s in track]) / size
    limits = np.divide(content.centres_for(size), size)
    paths = [
        solve_path(
            Wishes(times_s, trust, *wanted[..., axis].T),
            tuple(limits[:, axis]),
            begun[:, axis] / size[axis],
        )
        for axis in range(2)
    ]
    return (np.column_stack(paths) * size).round(6)
