"""Which container, encoder, pixel format and encoder options an output gets."""

from dataclasses import dataclass
from pathlib import Path

import av

from salstream.errors import UsageError
from salstream.settings.encoding import PRESETS, Content, Encoding

DEFAULT_CRF = 20
DEFAULT_PRESET = "veryfast"


@dataclass(frozen=True)
class Container:
    muxer: str
    codecs: tuple[str, ...]  # the video it can hold; the first is the default
    audio: tuple[str, ...] | None = ()  # the sound it takes as it is; None for any
    audio_encoder: str | None = "aac"  # for other sound
    subtitle_encoder: str | None = None
    fixed_rate: bool = False

    @property
    def is_mov(self) -> bool:
        return self.muxer in ("mp4", "mov")


_MP4 = Container(
    "mp4",
    ("h264", "hevc", "av1", "vp9", "mpeg4"),
    ("aac", "mp3", "ac3", "eac3", "alac", "opus", "flac"),
    subtitle_encoder="mov_text",
)
_MOV = Container(
    "mov",
    ("h264", "hevc", "prores", "mpeg4", "mjpeg"),
    ("aac", "mp3", "ac3", "eac3", "alac", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be",
     "pcm_s32le", "pcm_f32le"),
    subtitle_encoder="mov_text",
)  # fmt: skip
_TS = Container("mpegts", ("h264", "hevc"), ("aac", "mp2", "mp3", "ac3", "eac3", "opus"))
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": _MOV,
    ".mkv": Container(
        "matroska",
        ("h264", "hevc", "av1", "vp9", "vp8", "prores", "ffv1", "mpeg4", "mjpeg"),
        None,
        subtitle_encoder="subrip",
    ),
    ".webm": Container("webm", ("vp9", "av1", "vp8"), ("opus", "vorbis"), "libopus", "webvtt"),
    ".ts": _TS,
    ".mts": _TS,
    ".m2ts": _TS,
    ".avi": Container(
        "avi",
        ("h264", "mpeg4", "mjpeg", "ffv1"),
        (),  # AVI has no timestamps: only sound laid out afresh stays in step
        "pcm_s16le",
        fixed_rate=True,
    ),
    ".flv": Container("flv", ("h264",), ("aac",)),
    ".gif": Container("gif", ("gif",), audio_encoder=None),
    ".y4m": Container("yuv4mpegpipe", ("rawvideo",), audio_encoder=None, fixed_rate=True),
}

_ENCODERS = {
    "h264": "libx264", "hevc": "libx265", "h265": "libx265", "x264": "libx264", "x265": "libx265",
    "avc": "libx264", "vp8": "libvpx", "vp9": "libvpx-vp9", "av1": "libsvtav1",
    "prores": "prores_ks",
}  # fmt: skip
_HDR_CODECS = ("hevc", "vp9", "av1", "prores", "ffv1")
_ALPHA_CODECS = ("vp9", "prores", "ffv1")
_EXACT_ENCODERS = ("libx264", "libvpx-vp9", "ffv1", "rawvideo")


@dataclass(frozen=True)
class Encoder:
    name: str  # FFmpeg's, such as libx264
    codec: str  # such as h264
    layout: str
    options: dict[str, str]
    hdr: bool
    alpha: bool

    @property
    def needs_even_size(self) -> bool:
        return "420" in self.layout and self.codec not in ("vp8", "vp9", "ffv1", "rawvideo")


def container_for(path: Path) -> Container:
    if container := CONTAINERS.get(path.suffix.lower()):
        return container
    raise UsageError(f"cannot write video as {path}: use one of {', '.join(CONTAINERS)}")


def choose_encoder(
    path: Path, encoding: Encoding, content: Content, hdr: bool = False, alpha: bool = False
) -> Encoder:
    """`hdr` and `alpha` say what the pictures have; the result says what is kept."""
    container = container_for(path)
    name, codec = _resolve(encoding.codec or _default_codec(container, content, hdr, alpha))
    if codec not in container.codecs:
        raise UsageError(f"{path} cannot hold {codec}: use {', '.join(container.codecs)}")
    if content == "cutout" and codec not in _ALPHA_CODECS:
        raise UsageError(f"{codec} in {path} cannot hold transparency: use .mov, .webm or a folder")
    if content == "map" and name not in _EXACT_ENCODERS:
        raise UsageError(f"{codec} cannot hold exact maps: use .mp4, .mkv or .webm with no codec")
    alpha = (alpha or content == "cutout") and codec in _ALPHA_CODECS
    hdr = hdr and codec in _HDR_CODECS and not (alpha and codec == "vp9")
    options = _options(name, encoding, exact=content == "map")
    if codec == "prores":
        layout = "yuva444p10le" if alpha else "yuv422p10le"
        options["profile"] = "4" if alpha else "3"  # 4444, or 422 HQ
    elif content == "map" and codec != "vp9":
        layout = "gray"
    elif codec == "gif":
        layout = "pal8"
    else:
        layout = ("yuva420p" if alpha else "yuv420p") + ("10le" if hdr else "")
    return Encoder(name, codec, layout, options, hdr, alpha)


def _default_codec(container: Container, content: Content, hdr: bool, alpha: bool) -> str:
    wanted: tuple[str, ...] = ()
    if content == "cutout" or (alpha and container.muxer in ("mov", "webm", "matroska")):
        wanted = _ALPHA_CODECS if container is not _MP4 else ()
    elif hdr:
        wanted = _HDR_CODECS
    return next((codec for codec in wanted if codec in container.codecs), container.codecs[0])


def _resolve(wanted: str) -> tuple[str, str]:
    wanted = wanted.lower().replace(".", "")
    try:
        codec = av.Codec(_ENCODERS.get(wanted, wanted), "w")
    except ValueError:
        raise UsageError(
            f"there is no codec {wanted!r}: use h264, hevc, vp9, av1, prores or ffv1"
        ) from None
    return codec.name, codec.canonical_name


def _options(name: str, encoding: Encoding, exact: bool) -> dict[str, str]:
    preset = encoding.preset or DEFAULT_PRESET
    effort = PRESETS.index(preset)
    bitrate = None if exact else encoding.bitrate_bps
    crf = encoding.crf
    rate = {"b": str(bitrate)} if bitrate else {}
    if name in ("libx264", "libx265"):
        if exact:
            return {"preset": encoding.preset or "ultrafast", "qp": "0"}
        if crf is not None and crf > 51:
            raise UsageError(f"crf must be from 0 to 51 for {name}, not {crf:g}")
        return {"preset": preset, **(rate or {"crf": str(DEFAULT_CRF if crf is None else crf)})}
    wide_crf = str(round(30 if crf is None else crf))  # on their scale, about x264's 20
    if name in ("libvpx", "libvpx-vp9"):
        # Up to `fast`, the real-time mode: the other is many times slower than x264's presets.
        deadline, speed = ("realtime", 8 - effort) if effort < 5 else ("good", max(0, 8 - effort))
        options = {"deadline": deadline, "cpu-used": str(speed)}
        if name == "libvpx":
            return options | (rate or {"crf": str(max(4, int(wide_crf))), "b": "50M"})
        options["row-mt"] = "1"
        return options | ({"lossless": "1"} if exact else rate or {"crf": wide_crf, "b": "0"})
    if name == "libsvtav1":
        return {"preset": str(12 - effort), **(rate or {"crf": str(max(1, int(wide_crf)))})}
    if name in ("mpeg4", "mjpeg") and not rate:
        quantiser = str(min(31, max(1, round(2 ** (((crf or DEFAULT_CRF) - 12) / 6)))))
        return {"qmin": quantiser, "qmax": quantiser}
    return rate
