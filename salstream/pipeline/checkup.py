"""What `salstream doctor` finds out about this machine.

Each check imports what it looks at, because that import may be the very thing that is broken.
"""

import platform
from collections import defaultdict
from collections.abc import Callable, Iterator
from fractions import Fraction
from importlib import metadata
from pathlib import Path
from time import perf_counter, process_time
from typing import TYPE_CHECKING, Literal, NamedTuple

from salstream import __version__
from salstream.cores import usable_cores
from salstream.errors import SalstreamError
from salstream.pipeline.reports import OnProgress
from salstream.pipeline.timings import Meter
from salstream.settings.detection import Detection
from salstream.settings.encoding import Encoding

if TYPE_CHECKING:
    from salstream.media.live.feed import Mode

_OPENCV_BUILDS = tuple(
    f"opencv{kind}-python{build}" for kind in ("", "-contrib") for build in ("-headless", "")
)
_CODECS = ("h264", "hevc", "vp9", "av1", "prores", "ffv1")
_HARDWARE = ("nvenc", "videotoolbox", "qsv", "amf")


class Finding(NamedTuple):
    """`absent` limits what can be done here; `broken` needs mending."""

    topic: str
    verdict: Literal["ok", "absent", "broken"]
    text: str


def checkup(progress: OnProgress, speed_s: float = 2.0) -> Iterator[Finding]:
    """Each finding as it is made."""
    checks: dict[str, Callable[[], Iterator[Finding]]] = {
        "Versions": _versions,
        "Cameras": _cameras,
        "Display": _display,
        "Virtual camera": _virtual_camera,
        "Encoders": _encoders,
        "Kernel cache": lambda: _kernel_cache(progress),
        "Speed": lambda: _speed(speed_s),
    }
    opencv = opencv_build()
    yield opencv
    for topic, check in checks.items() if opencv.verdict == "ok" else ():
        try:
            yield from check()
        except (ImportError, OSError, SalstreamError) as error:
            yield Finding(topic, "broken", str(error))


def opencv_build() -> Finding:
    """All builds install as `cv2`, over one another. The GUI build's own FFmpeg and Qt can hang or
    abort beside PyAV's, so nothing more is tried while one of them shares the name."""
    found = {
        name: each.version for name in _OPENCV_BUILDS for each in metadata.distributions(name=name)
    }
    listed = " and ".join(f"{name} {version}" for name, version in found.items())
    if len(found) < 2:
        return Finding("OpenCV", "ok", listed or "not from pip")
    return Finding(
        "OpenCV",
        "broken",
        f"{listed} overwrite each other as cv2. Give salstream an environment of its own, or run: "
        f"pip uninstall -y {' '.join(found)} && pip install opencv-python-headless",
    )


def _versions() -> Iterator[Finding]:
    libraries = (f"{name} {metadata.version(name)}" for name in ("av", "numba", "onnxruntime"))
    machine = f"{platform.system()} {platform.machine()} with {usable_cores()} cores"
    python = f"Python {platform.python_version()}"
    parts = f"salstream {__version__}", python, *libraries, machine
    yield Finding("Versions", "ok", ", ".join(parts))


def _cameras() -> Iterator[Finding]:
    from salstream.media.live.devices import list_devices

    devices = list_devices()
    if not devices:
        yield Finding("Cameras", "absent", "none found; webcam also takes a video file or a URL")
    for device in devices:
        title, obstacle = f"Camera {device.index}", device.obstacle()
        lines = [f"{device.name} {obstacle or ''}".strip(), *mode_lines(device.modes())]
        yield Finding(title, "absent" if obstacle else "ok", "\n".join(lines))


def mode_lines(modes: list[Mode]) -> list[str]:
    """Such as "1280x720: MJPG 30 fps, YUYV 10 fps", with the top rate of each format."""
    rates: defaultdict[tuple[int, int], dict[str, float]] = defaultdict(dict)
    for mode in sorted(modes, key=lambda mode: mode.fps or 0):
        rates[mode.size][mode.format] = mode.fps or 0
    lines = []
    for (width, height), formats in sorted(rates.items()):
        by_rate = (
            f"{' '.join(name for name in formats if formats[name] == fps)} up to {fps:.4g} fps"
            for fps in sorted(set(formats.values()), reverse=True)
        )
        lines.append(f"{width}x{height}: {', '.join(by_rate)}")
    return lines


def _display() -> Iterator[Finding]:
    from salstream.media.live.window import start_display

    if driver := start_display():
        yield Finding("Display", "ok", driver)
    else:
        yield Finding("Display", "absent", "none; webcam runs in the terminal alone")


def _virtual_camera() -> Iterator[Finding]:
    from salstream.media.live.virtual import VirtualCamera

    try:
        camera = VirtualCamera()
        camera.open((640, 360), 30)
    except SalstreamError as error:
        yield Finding("Virtual camera", "absent", str(error))
    else:
        camera.close()
        yield Finding("Virtual camera", "ok", str(camera.device))


def _encoders() -> Iterator[Finding]:
    hardware = [f"{codec}_{maker}" for maker in _HARDWARE for codec in ("h264", "hevc")]
    usable = list(filter(encoder_opens, [*_CODECS, *hardware]))
    yield Finding("Encoders", "ok" if "h264" in usable else "broken", ", ".join(usable) or "none")


def encoder_opens(codec: str) -> bool:
    """As `--codec` would. A hardware encoder is listed whether or not its hardware is there."""
    import av

    from salstream.media.writing.encoders import choose_encoder

    try:
        encoder = choose_encoder(Path("any.mkv"), Encoding(codec), "picture")
        context = av.Codec(encoder.name, "w").create("video")
        context.width, context.height, context.time_base = 320, 180, Fraction(1, 30)
        context.pix_fmt = encoder.layout
        context.options = {"x265-params": "log-level=none"} if encoder.name == "libx265" else {}
        context.open()
    except av.FFmpegError, ValueError:
        return False
    return True


def _kernel_cache(progress: OnProgress) -> Iterator[Finding]:
    from salstream.pipeline.analysis import ready_detector
    from salstream.saliency import superpixels

    began_s = perf_counter()
    ready_detector(Detection(), "heatmap", progress=progress)
    ready = f"ready in {perf_counter() - began_s:.1f} s"
    kernels = [each for each in vars(superpixels).values() if hasattr(each, "py_func")]
    if folder := kernels[0].stats.cache_path:
        compiled = any(each.stats.cache_misses for each in kernels)
        how = "compiled just now" if compiled else "loaded"
        yield Finding("Kernel cache", "ok", f"{how}, {ready}, in {Path(folder)}")
    else:
        advice = "set NUMBA_CACHE_DIR to a folder that can be written"
        yield Finding("Kernel cache", "absent", f"none, so every run compiles ({ready}): {advice}")


def _speed(duration_s: float) -> Iterator[Finding]:
    """The default detector and view, on a disc that crosses a textured 720p background."""
    import av
    import cv2
    import numpy as np

    from salstream.effects.views import draw
    from salstream.media.frame import Frame
    from salstream.pipeline.analysis import Analyser, ready_detector

    texture = np.random.default_rng(0).integers(60, 160, (45, 80, 3), np.uint8)
    scene = cv2.cvtColor(cv2.resize(texture, (1280, 720)), cv2.COLOR_RGB2YUV_I420)
    analyser = Analyser(ready_detector(Detection(), "heatmap"), Meter())
    began_s, began_cpu_s, frames = perf_counter(), process_time(), 0
    while not frames or perf_counter() - began_s < duration_s:
        planes = np.array(scene, np.uint8)
        cv2.circle(planes, (round(640 + 300 * np.sin(frames / 30)), 360), 150, 230, cv2.FILLED)
        found = analyser(Frame.from_av(av.VideoFrame.from_numpy_buffer(planes, "yuv420p")))
        draw("heatmap", found.frame, found.saliency, found.small_rgb)
        frames += 1
    fps = frames / (perf_counter() - began_s)
    share = (process_time() - began_cpu_s) / frames * 30
    text = f"{fps:.0f} fps at 1280x720; 30 fps takes {share:.0%} of a core, besides decoding"
    yield Finding("Speed", "ok" if fps >= 30 else "absent", text)
