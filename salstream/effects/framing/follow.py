"""A window that follows the subject of a live source, which has no future to plan with.

follower = Follower(aspect=None, zoom=1.5)
size = follower.output_size(frame.size)             # the same for the whole run
window = follower.update(saliency, frame.time)
picture = render_window(picture, window, size)      # render.py; `frame.picture()` or a drawn view
"""

import math

import numpy as np

from salstream.effects.framing.subjects import Subject, coarse, find_subjects
from salstream.effects.framing.window import Size, Window, largest_size
from salstream.saliency.result import Saliency
from salstream.settings.framing import check_zoom

_DEAD_ZONE = (0.04, 0.15)  # of the window: a subject with more room to spare gets the larger
_SETTLED = 0.01  # of the window
_EASE_S = 0.25  # a move is nine tenths done after four times this
_PATIENCE_S = 1.0  # how long a lost subject is waited for before another is taken
_GLITCH_S = 0.15  # how long a subject must be out of the dead zone to start a move


class Follower:
    """`aspect` is width over height, or None for the frame's own. `zoom` shrinks the window.

    The window starts on the first frame's subject and jumps at a cut. Otherwise it rests until the
    subject leaves a dead zone, then eases to it. It stays with one subject, keeps the top of a tall
    one, and holds when there is none.
    """

    def __init__(self, aspect: float | None = None, zoom: float = 1.5) -> None:
        check_zoom(zoom)
        self._aspect, self._zoom = aspect, zoom
        self._frame: Size | None = None
        self._subject: Subject | None = None
        self._centre = self._goal = self._velocity = np.zeros(2)
        self._moving = np.zeros(2, bool)
        self._calm_s = np.zeros(2)  # when the subject was last inside the dead zone
        self._time_s = self._seen_s = 0.0

    def output_size(self, frame: Size) -> Size:
        """The largest even size of the window's shape in a frame: what `zoom=1` would show."""
        return largest_size(frame, self._aspect or frame[0] / frame[1])

    def update(self, saliency: Saliency, time_s: float) -> Window:
        """The window for the next frame, in pixels of `saliency.size`. Any frame rate will do."""
        frame, content = saliency.size, Window(*saliency.content)
        width, height = largest_size(content.size, self._aspect or frame[0] / frame[1], self._zoom)
        size = min(width, frame[0]), min(height, frame[1])
        limits = content.centres_for(size)
        subjects = find_subjects(coarse(saliency.small, frame), frame, size)
        if saliency.cut or frame != self._frame:
            self._frame, self._seen_s = frame, time_s
            self._subject = subjects[0] if subjects else None
            self._centre = self._goal = subjects[0].aim if subjects else content.centre
            self._velocity, self._moving = np.zeros(2), np.zeros(2, bool)
            self._calm_s = np.full(2, time_s)
        else:
            self._ease(max(0.0, time_s - self._time_s))
            if subject := self._choose(subjects, size, time_s):
                self._steer(subject, size, limits, time_s)
            else:
                self._calm_s = np.full(2, time_s)
        self._time_s = time_s
        self._centre, self._goal = np.clip([self._centre, self._goal], *limits)
        return Window.around(self._centre, size)

    def _choose(self, subjects: list[Subject], size: Size, time_s: float) -> Subject | None:
        last, gap_s = self._subject, time_s - self._seen_s
        subject = last.among(subjects, size, gap_s) if last else None
        if subject is None and subjects and (last is None or gap_s > _PATIENCE_S):
            subject = subjects[0]
        if subject:
            self._subject, self._seen_s = subject, time_s
        return subject

    def _steer(
        self, subject: Subject, size: Size, limits: tuple[np.ndarray, np.ndarray], time_s: float
    ) -> None:
        aim = np.clip(subject.aim, *limits)
        least, most = np.outer(_DEAD_ZONE, size)
        low = subject.aim - np.clip(subject.aim - subject.low, least, most)
        high = subject.aim + np.clip(subject.high - subject.aim, least, most)
        low, high = np.clip([low, high], *limits)
        calm = (low - 1 <= self._centre) & (self._centre <= high + 1)
        self._calm_s = np.where(calm, time_s, self._calm_s)
        self._moving |= time_s - self._calm_s >= _GLITCH_S
        self._goal = np.where(self._moving, aim, self._goal)
        self._moving &= np.abs(aim - self._centre) > np.multiply(size, _SETTLED)

    def _ease(self, elapsed_s: float) -> None:
        """A critically damped spring, solved exactly, so that the frame rate does not matter."""
        offset, decay = self._centre - self._goal, math.exp(-elapsed_s / _EASE_S)
        push = (self._velocity + offset / _EASE_S) * elapsed_s
        offset = (offset + push) * decay
        self._velocity = (self._velocity - push / _EASE_S) * decay
        resting = (np.abs(offset) < 0.01) & (np.abs(self._velocity) < 0.1)
        self._centre = np.where(resting, self._goal, self._goal + offset)
