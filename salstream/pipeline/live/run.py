"""The main thread of a live run: draw each frame, send it out, obey the keys, report."""

from collections.abc import Iterator
from operator import attrgetter
from time import perf_counter

from salstream.errors import OutputError, UsageError
from salstream.media.live.feed import Feed, LiveFrame, Notify
from salstream.media.live.window import Captions, Window
from salstream.media.picture import Picture
from salstream.pipeline.live.controls import KEYS, Controls
from salstream.pipeline.live.detection import LiveDetection, Plan, Seen
from salstream.pipeline.live.drawing import Artist, over_green
from salstream.pipeline.live.outputs import Outputs
from salstream.pipeline.live.status import History, LiveProgress, slowest_stage
from salstream.pipeline.loop import FrameLoop
from salstream.pipeline.reports import OnProgress
from salstream.pipeline.timings import Meter

_IDLE_S = 0.05
_REPORT_EVERY_S = 0.5
_MESSAGE_S = 2.5
_LAST_FRAME_S = 0.25  # how long a frame taken just before the end is waited for
_USUAL_FPS = 30.0


class Run:
    def __init__(
        self,
        feed: Feed,
        controls: Controls,
        detection: LiveDetection,
        artist: Artist,
        outputs: Outputs,
        window: Window | None,
        meter: Meter,
    ) -> None:
        self._feed, self._controls, self._detection = feed, controls, detection
        self._artist, self._outputs, self._window, self._meter = artist, outputs, window, meter
        self.history = History()
        self._seen: Seen | None = None
        self._picture: Picture | None = None
        self._opaque: Picture | None = None
        self._message, self._message_until_s = "", 0.0
        self._said_behind = False

    def play(self, duration_s: float, progress: OnProgress, notify: Notify) -> None:
        """Until the source ends, the time is up, or the user quits."""
        feed, meter = self._feed, self._meter
        feed.on_skip = meter.count_dropped
        frames = self._wanted(feed.start(), duration_s)
        self.history, report_s = History(), 0.0
        end_s = perf_counter() + duration_s + _LAST_FRAME_S
        self._say("Press h for help")
        loop = FrameLoop(
            frames,
            self._detection,
            meter=meter,
            live=True,
            interrupt=feed.stop,
            captured_s=attrgetter("captured_s"),
        )
        with loop:
            for seen in loop.poll(_IDLE_S):
                # Keys come first, so that no frame goes out in a view that the user has left.
                if not self._obey_keys():
                    break
                self._detection.steer(Plan.of(self._controls.detection, self._controls.view))
                if seen and not self._controls.paused:
                    self._deliver(seen)
                else:
                    self._outputs.keep_alive()
                    self._show()
                if (now_s := perf_counter()) >= report_s:
                    report_s = now_s + _REPORT_EVERY_S
                    progress(self._progress(notify))
                # A silent source cannot end the run. Its first frame is always waited for.
                if seen is None and now_s > end_s and meter.stats().frames:
                    break

    def _wanted(self, frames: Iterator[LiveFrame], duration_s: float) -> Iterator[LiveFrame]:
        for frame in frames:
            if frame.time >= duration_s - 1e-4:  # stamps are rounded
                return
            if not self._controls.paused:
                self._meter.add_stages({"decode": frame.decode_ms})
                yield frame

    def _deliver(self, seen: Seen) -> None:
        self._seen = seen
        if self._window or self._outputs.wanted:
            with self._meter.stage("draw"):
                picture, opaque = self._draw(seen)
            mode = self._feed.mode
            self._outputs.send(picture, opaque, (mode and mode.fps) or _USUAL_FPS)
        if self._window:
            with self._meter.stage("window"):
                self._show()

    def _draw(self, seen: Seen) -> tuple[Picture, Picture]:
        self._picture = self._artist.draw(self._controls.view, seen)
        self._opaque = over_green(self._picture)
        return self._picture, self._opaque

    def _obey_keys(self) -> bool:
        """False if the user quits."""
        for key in self._window.keys() if self._window else ():
            if key in ("q", "escape"):
                return False
            view = self._controls.view
            self._say(self._save(key) if key in ("p", "r") else self._controls.press(key))
            if self._seen and view != self._controls.view:
                # In a pause or an outage, the held picture must not stay as it was.
                self._outputs.hold(self._draw(self._seen)[1])
        return True

    def _save(self, key: str) -> str | None:
        try:
            if key == "r":
                return self._outputs.toggle_recording()
            return self._outputs.snapshot(self._picture) if self._picture else None
        except (OutputError, UsageError) as error:  # no reason to end somebody's call
            self._outputs.notes.append(str(error))
            return str(error)

    def _say(self, message: str | None) -> None:
        if message:
            self._message, self._message_until_s = message, perf_counter() + _MESSAGE_S

    @property
    def _phase(self) -> str:
        return "Waiting" if self._feed.trouble else "Paused" if self._controls.paused else "Live"

    @property
    def _detail(self) -> str:
        compiling = "Compiling kernels for the new settings, on first use only"
        return self._feed.trouble or (compiling if self._detection.compiling else "")

    @property
    def _settings(self) -> str:
        """Those in force, which may lag behind those chosen."""
        detection = self._detection.plan.detection
        refined = ", refined" if detection.refine else ""
        return f"{self._controls.view}, {detection.seeds} seeds{refined}"

    def _show(self) -> None:
        if self._window is None:
            return
        controls, phase = self._controls, self._phase
        badges = ("REC",) * bool(self._outputs.recording) + (phase.upper(),) * (phase != "Live")
        captions = Captions(
            f"salstream: {', '.join([self._settings, *badges])}",
            badges,
            self._message if perf_counter() < self._message_until_s else self._detail,
            KEYS if controls.help else (),
        )
        # The panels of `stages` have captions, which would read backwards.
        self._window.show(self._opaque, controls.mirror and controls.view != "stages", captions)

    def _progress(self, notify: Notify) -> LiveProgress:
        feed, outputs, stats = self._feed, self._outputs, self._meter.stats(recent=True)
        self.history.update(feed.delivered + feed.skipped, stats)
        lacking = f" ({outputs.left_out:,} frames left out)" if outputs.left_out else ""
        destinations = (
            self._window and "window",
            outputs.recording and f"{outputs.recording}{lacking}",
            outputs.virtual and f"virtual camera {outputs.virtual.device or ''}".strip(),
        )
        progress = LiveProgress(
            self._phase,
            stats=stats,
            source=feed.name,
            mode=str(feed.mode),
            settings=self._settings,
            destinations=tuple(str(each) for each in destinations if each),
            history=tuple(self.history.seconds),
            reconnections=feed.reconnections,
            detail=self._detail,
        )
        if progress.is_behind and not self._said_behind:
            self._said_behind = True
            notify(
                "this machine is not keeping up, so frames are dropped to stay live "
                f"(the slowest stage is {slowest_stage(stats)})"
            )
        return progress
