"""What a live run looks like: a dashboard that fits 80x24, or plain lines off a terminal."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from rich import box
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.spinner import Spinner
from rich.text import Text

from salstream.cli.display import live, rates
from salstream.cli.terminal import console, literal, say
from salstream.pipeline.live.status import LiveProgress, Second, slowest_stage
from salstream.pipeline.reports import OnProgress, Progress, ignore_progress
from salstream.pipeline.timings import Timing

_WIDTH = 80
_PLAIN_EVERY_S = 5.0
_STAGE_ROWS = 12  # what 24 rows leave, less one for the cursor; more stages share the last row
_SPARK_SECONDS = 24
_SPARKS = " ▁▂▃▄▅▆▇█"
_LAST_STAGES = ("draw", "send", "window", "encode")
_PHASE_STYLES = {"Live": "bold green", "Paused": "bold yellow", "Waiting": "bold red"}


def dashboard(progress: LiveProgress) -> RenderableType:
    clock = timedelta(seconds=round(progress.stats.elapsed_s))
    phase = Text.assemble((progress.phase, _PHASE_STYLES[progress.phase]), f" {clock}")
    destinations = ", ".join(progress.destinations) or "the terminal alone"
    rows = (
        _line(Text.assemble(literal(progress.source, "bold"), ", ", literal(progress.mode))),
        _line(literal(f"{progress.settings}; to {destinations}")),
        _figures(progress),
        *_stages(progress),
        _line(literal(progress.detail, "yellow") if progress.detail else _verdict(progress)),
    )
    hint = "h in the window for keys, " * ("window" in progress.destinations) + "Ctrl-C to stop"
    return Panel(
        Group(*rows),
        box.ROUNDED,
        title=phase,
        title_align="left",
        subtitle=Text(hint, "dim"),
        subtitle_align="right",
        width=min(_WIDTH, console.width),
        border_style="blue",
    )


def _line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text


def _figures(progress: LiveProgress) -> Text:
    """A row for each rate, with the history of the last seconds."""
    stats, now = progress.stats, progress.now or Second(0, 0, 0, 0, 0)
    latency = stats.latency or Timing(0, 0)
    lost = stats.dropped / max(1, stats.frames + stats.dropped)
    reuse = "" if stats.reused is None else f", {stats.reused:.0%} of GWB state reused"
    returns = f", {progress.reconnections:,} reconnections" if progress.reconnections else ""
    rows = (
        ("camera", f"{now.captured_fps:.1f} fps{returns}", "cyan"),
        ("output", f"{now.output_fps:.1f} fps, {stats.frames:,} frames", "green"),
        ("dropped", f"{stats.dropped:,} ({lost:.1%})", "red"),
        ("CPU", f"{now.cpu:.0%} of a core{reuse}", "magenta"),
        ("latency", f"{latency.median_ms:.1f} ms, p95 {latency.p95_ms:.1f} ms", "yellow"),
    )
    history = progress.history[-_SPARK_SECONDS:]
    fastest = max((each.captured_fps for each in history), default=0)
    tops = fastest, fastest, fastest, 0.5, 1000 / 30
    lines = []
    for field, ((label, figure, colour), top) in enumerate(zip(rows, tops, strict=True)):
        spark = sparkline([each[field] for each in history], top).rjust(_SPARK_SECONDS)
        lines.append(Text.assemble((f"{label:9}", "dim"), f"{figure:43}", (spark, colour)))
    return _line(Text("\n").join(lines))


def sparkline(values: Sequence[float], least_top: float) -> str:
    """Bars from zero. Only zero is blank."""
    top = max(least_top, *values, 1e-9)
    steps = len(_SPARKS) - 1
    return "".join(_SPARKS[max(value > 0, round(value / top * steps))] for value in values)


def _stages(progress: LiveProgress) -> list[RenderableType]:
    timings, slowest = progress.stats.stages, slowest_stage(progress.stats)
    if slowest is None:
        return []
    names = sorted(timings, key=lambda name: name in _LAST_STAGES and _LAST_STAGES.index(name) + 1)
    rows = {name: timings[name] for name in names}
    if len(rows) > _STAGE_ROWS:
        quickest = sorted(rows, key=lambda name: rows[name].median_ms)[
            : len(rows) - _STAGE_ROWS + 1
        ]
        merged = [rows.pop(name) for name in quickest]
        rows[f"{len(merged)} others"] = Timing(
            sum(each.median_ms for each in merged), sum(each.p95_ms for each in merged)
        )
    top_ms = max(timing.p95_ms for timing in rows.values())
    lines = [Text(f"{'stage':12}{'median ms':>10}{'p95 ms':>9}", "dim underline")]
    for name, timing in rows.items():
        median, p95 = (max(1, round(43 * ms / top_ms)) for ms in (timing.median_ms, timing.p95_ms))
        figures = f"{name:12}{timing.median_ms:10.2f}{timing.p95_ms:9.2f}  "
        bar = "━" * median, "yellow" if name == slowest else "cyan"
        lines.append(Text.assemble(figures, bar, ("─" * (p95 - median), "bright_black")))
    return [_line(Text("\n").join(lines))]


def _verdict(progress: LiveProgress) -> Text:
    slowest, now = slowest_stage(progress.stats), progress.now
    if slowest is None or now is None or not now.captured_fps:
        return Text("")
    share = progress.stats.stages[slowest].median_ms * now.captured_fps / 1e3
    bottleneck = f"Bottleneck: {slowest}, {share:.0%} of a frame's time."
    if progress.phase != "Live":
        return Text(bottleneck)
    if progress.history[-1].dropped_fps:
        return Text(f"{bottleneck} Dropping frames to stay live.", "red")
    return Text.assemble(f"{bottleneck} ", ("Keeping up.", "green"))


class _PlainLines:
    def __init__(self) -> None:
        self._said, self._figures_s = "", monotonic()

    def __call__(self, progress: Progress) -> None:
        news = progress.phase
        if isinstance(progress, LiveProgress):
            news = f"{progress.source}: {progress.mode}; {progress.settings}"
            if progress.detail and progress.phase != "Waiting":  # an outage has its own notice
                news = progress.detail
        if news != self._said:
            self._said, self._figures_s = news, monotonic()
            say(news)
        elif progress.phase == "Live" and monotonic() - self._figures_s >= _PLAIN_EVERY_S:
            self._figures_s, latency = monotonic(), progress.stats.latency
            delay = f", latency {latency.median_ms:.1f} ms" if latency else ""
            say(f"{progress.phase}: {rates(progress.stats)}{delay}")


@contextmanager
def live_display(*, quiet: bool) -> Iterator[OnProgress]:
    """Gives the callback to hand to `webcam`."""
    if quiet or not console.is_interactive:
        yield ignore_progress if quiet else _PlainLines()
        return
    spinner = Spinner("dots", "Starting", style="cyan")
    shown: list[Progress] = [Progress("Starting")]

    def current() -> RenderableType:
        if isinstance(shown[0], LiveProgress):
            return dashboard(shown[0])
        spinner.update(text=literal(shown[0].phase))
        return spinner

    def update(progress: Progress) -> None:
        shown[0] = progress

    with live(current, refreshes_per_s=2):
        yield update
