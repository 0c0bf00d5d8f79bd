"""How many windows a shot needs, how large, and what each of them follows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from salstream.effects.framing.subjects import Subject, find_subjects
from salstream.effects.framing.tracking import Track, choose_track
from salstream.effects.framing.window import Size, Window, largest_size, panes
from salstream.settings.framing import Framing

_BARS_SHARE = 0.2  # bars seen for this share of a shot are there for all of it
_SECOND = 0.25  # of the strongest subject: a weaker one is not worth a pane or padding
_PAIR_SHARE = 0.4  # of the time with a subject
_PAD_PERCENTILE = 90
_PAD_MARGIN = 1.1


class Sample(NamedTuple):
    """One analysed frame."""

    time_s: float
    grid: np.ndarray  # from `subjects.coarse`
    content: Window  # the picture inside any bars


@dataclass(frozen=True)
class Layout:
    content: Window
    sizes: tuple[Size, ...]  # of each window
    tracks: tuple[Track, ...]
    pair_share: float  # of the time with a subject, how much has two

    def suits(self, later: Layout) -> bool:
        """Whether a long shot can go on as it began."""
        if (self.content, len(self.sizes)) != (later.content, len(later.sizes)):
            return not any(map(any, later.tracks))
        return bool((np.divide(later.sizes, self.sizes) <= _PAD_MARGIN).all())


@dataclass(frozen=True)
class Stage:
    """What is the same for every shot of one output. Sizes are multiples of `step`."""

    frame: Size
    framing: Framing
    step: int

    def window_size(self, content: Window) -> Size:
        width, height = largest_size(
            content.size, self.framing.aspect.ratio, self.framing.zoom, self.step
        )
        return min(width, self.frame[0]), min(height, self.frame[1])

    def lay_out(self, samples: Sequence[Sample], earlier: Layout | None = None) -> Layout:
        """With `earlier`, go on with its windows, and the subjects they had at its end."""
        content = earlier.content if earlier else self._content(samples)
        size = self.window_size(content)
        found = self._find(samples, size)
        counts = [len(_notable(subjects)) for subjects in found if subjects]
        pair_share = float(np.mean(np.greater(counts, 1))) if counts else 0.0
        sizes: tuple[Size, ...] = (size,)
        if self.framing.fit == "pad":
            groups = [_notable(subjects) for subjects in found]
            sizes = earlier.sizes if earlier else (self._padded_size(groups, size, content),)
            found = [[_together(group, sizes[0])] if group else [] for group in groups]
        elif earlier:
            sizes = earlier.sizes
        elif self.framing.fit == "split" and pair_share >= _PAIR_SHARE and max(size) >= 4:
            sizes = self._pane_sizes(found, size, content)
        if len(sizes) == 2:
            found = self._find(samples, sizes[0])
        return Layout(content, sizes, _tracks(samples, found, sizes, earlier), pair_share)

    def _find(self, samples: Sequence[Sample], size: Size) -> list[list[Subject]]:
        return [find_subjects(sample.grid, self.frame, size) for sample in samples]

    def _content(self, samples: Sequence[Sample]) -> Window:
        """Bars cannot be seen in a dark frame, so the tightest lasting picture is the true one."""
        seen = Counter(sample.content for sample in samples)
        enough = min(_BARS_SHARE * len(samples), max(seen.values()))
        content = min((box for box in seen if seen[box] >= enough), key=lambda b: np.prod(b.size))
        start = np.ceil(np.divide(content[:2], self.step)) * self.step
        size = np.add(content[:2], content.size) - start
        whole = size // self.step * self.step
        return Window(*start.tolist(), *whole.tolist()) if whole.all() else content

    def _padded_size(self, groups: list[list[Subject]], size: Size, content: Window) -> Size:
        """Large enough for all the subjects nearly all the time; with none, the whole picture."""
        needs = [_bounds(group).size for group in groups if group] or [content.size]
        need = np.percentile(needs, _PAD_PERCENTILE, axis=0)
        wanted = np.where(need > size, np.ceil(need * _PAD_MARGIN / self.step) * self.step, size)
        # Room that the output has anyway is better spent on the picture than on its blur.
        wanted = np.minimum(np.max(wanted / size) * np.array(size), content.size)
        width, height = np.maximum(wanted // self.step * self.step, size).astype(int).tolist()
        return width, height

    def _pane_sizes(
        self, found: list[list[Subject]], size: Size, content: Window
    ) -> tuple[Size, ...]:
        """As large as they can be without showing the same thing twice, and never enlarged."""
        apart = np.median([abs(each[0].aim - each[1].aim) for each in found if each[1:]], axis=0)
        shapes = np.array(panes(size, 2))[:, 2:]
        scale = np.clip(np.max(apart / shapes[1]), 1, np.min(content.size / shapes[1]))
        sizes = np.minimum(np.round(shapes * scale / self.step) * self.step, content.size)
        return tuple((max(1, int(width)), max(1, int(height))) for width, height in sizes)


def weights_s(samples: Sequence[Sample]) -> np.ndarray:
    """The time for which each sample stands."""
    return np.gradient([sample.time_s for sample in samples]) if samples[1:] else np.ones(1)


def _notable(subjects: list[Subject]) -> list[Subject]:
    return [each for each in subjects if each.strength >= _SECOND * subjects[0].strength]


def _bounds(subjects: list[Subject]) -> Window:
    boxes = np.array([subject.box for subject in subjects])
    start = boxes[:, :2].min(axis=0)
    return Window(*start, *((boxes[:, :2] + boxes[:, 2:]).max(axis=0) - start))


def _together(subjects: list[Subject], size: Size) -> Subject:
    box = _bounds(subjects)
    play = np.abs(np.subtract(size, box.size)) / 4
    aim = box.centre
    aim[1] = min(aim[1], box.y + size[1] / 2)  # heads first, when it is too tall after all
    return Subject(sum(each.strength for each in subjects), box, aim, aim - play, aim + play)


def _tracks(
    samples: Sequence[Sample],
    found: list[list[Subject]],
    sizes: tuple[Size, ...],
    earlier: Layout | None,
) -> tuple[Track, ...]:
    times_s, weights = [sample.time_s for sample in samples], weights_s(samples).tolist()
    tracks = []
    for index, size in enumerate(sizes):
        start = next(filter(None, reversed(earlier.tracks[index])), None) if earlier else None
        tracks.append(choose_track(times_s, weights, found, size, start))
        found = [
            [subject for subject in subjects if subject is not taken]
            for subjects, taken in zip(found, tracks[-1], strict=True)
        ]
    if earlier is None and len(tracks) == 2 and all(map(any, tracks)):
        # The left or upper one comes first.
        middles = np.array([np.mean([s.aim for s in track if s], axis=0) for track in tracks])
        if max(middles[1] - middles[0], key=abs) < 0:
            tracks.reverse()
    return tuple(tracks)
