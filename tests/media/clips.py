"""Tiny test clips, and a look at what a file really holds. Uses nothing of salstream.

clip = inspect(make_clip(tmp_path / "a.mp4", frames=25, sound=["aac"], beep_s=0.4))
clip.times, clip.frames, clip.numbers, clip.sounds[0].beep_s
"""

import io
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.stream import Disposition
from av.subtitles.subtitle import SubtitleSet
from av.video.reformatter import Interpolation
from PIL import Image

CORNERS = np.array([(200, 40, 40), (40, 180, 60), (50, 60, 200)])
LANGUAGES = ["eng", "fra", "jpn"]
SAMPLE_RATE = 48_000
_MATRICES = {1: "itu709", 5: "itu601", 6: "itu601", 9: "bt2020"}
_PRECISE = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


def pattern(number, size=(64, 48)):
    """Quarters of red, green, blue and a grey that tells the frame's number, modulo 25."""
    width, height = size
    rgb = np.empty((height, width, 3), np.uint8)
    top, left = height // 2, width // 2
    rgb[:top, :left], rgb[:top, left:], rgb[top:, :left] = CORNERS
    rgb[top:, left:] = 20 + 9 * (number % 25)
    return rgb


def quarters(rgb):
    """The colours at the middle of the four quarters, (4, 3)."""
    height, width = rgb.shape[:2]
    return np.array([rgb[height * y // 4, width * x // 4, :3] for y in (1, 3) for x in (1, 3)], int)


def number_of(rgb):
    return round((quarters(rgb)[3].mean() - 20) / 9)


def colour_error(rgb):
    """How far a picture is from an upright `pattern`, in levels."""
    return np.abs(quarters(rgb)[:3] - CORNERS).max()


def make_clip(
    path,
    frames=10,  # a count of `pattern`s, or RGB or RGBA arrays
    *,
    size=(64, 48),
    rate=25,
    times=None,  # seconds, one per frame
    codec="libx264",
    layout="yuv420p",
    matrix=1,  # None: BT.601, untagged
    full_range=False,
    transfer=None,  # 16 is PQ and 18 HLG; the pixel values stay as they are
    display=None,  # (degrees anticlockwise, mirrored)
    pixel_aspect=None,
    options=None,
    muxer_options=None,
    sound=(),  # an encoder per track; silence with a beep at `beep_s`
    channels="stereo",
    beep_s=0.2,
    sound_start_s=0.0,
    subtitles=(),  # per track, cues of (start, end, text); SubRip, so for .mkv
    chapters=(),  # (start, end, title)
    tags=None,
    cover=False,
):
    images = [pattern(n, size) for n in range(frames)] if isinstance(frames, int) else frames
    times = [Fraction(n) / Fraction(rate) for n in range(len(images))] if times is None else times
    counted = codec in ("mpeg2video", "mpeg4", "rawvideo") or Path(path).suffix == ".avi"
    tick = Fraction(1, rate) if counted else Fraction(1, 30_000)
    with av.open(Path(path), "w", container_options=muxer_options or {}) as output:
        output.metadata.update(tags or {})
        packets = [_cover(output)] if cover else []
        video = output.add_stream(codec, rate, _encoder_options(codec) | (options or {}))
        context = video.cctx
        context.height, context.width = images[0].shape[:2]
        context.pix_fmt, context.time_base, context.thread_count = layout, tick, 1
        context.color_range = 2 if full_range else 1
        if matrix and "yuv" in layout:
            context.colorspace = matrix
        if transfer:
            context.color_trc, context.color_primaries = transfer, 9
        if pixel_aspect:
            context.sample_aspect_ratio = pixel_aspect
        if display:
            video.set_display_rotation(display[0], hflip=display[1])
        tracks = [output.add_stream(name, SAMPLE_RATE, layout=channels) for name in sound]
        for track, language in zip(tracks, LANGUAGES, strict=False):
            track.metadata["language"] = language
        for cues, language in zip(subtitles, LANGUAGES, strict=False):
            packets += _subtitles(output, cues, language)
        output.set_chapters([_chapter(n, *each) for n, each in enumerate(chapters, 1)])
        output.start_encoding()
        for image, time in zip(images, times, strict=True):
            frame = av.VideoFrame.from_ndarray(image, "rgba" if image.shape[2] == 4 else "rgb24")
            frame = frame.reformat(
                format=layout,
                dst_colorspace=_MATRICES[matrix or 6],
                dst_color_range=context.color_range,
                interpolation=_PRECISE,
                threads=1,
            )
            frame.pts, frame.time_base = round(time / tick), tick
            packets += video.encode(frame)
        packets += video.encode(None)
        for packet in packets:
            if packet.stream is video:
                packet.duration = round(1 / (rate * tick))
        for track in tracks:
            packets += _beep(track, sound_start_s, float(times[-1] + 1 / rate), beep_s)
        for packet in sorted(packets, key=lambda each: (each.dts or 0) * each.time_base):
            output.mux(packet)
    return Path(path)


def _encoder_options(codec):
    return {
        "libx264": {"preset": "veryfast", "crf": "12", "g": "10", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "crf": "12", "x265-params": "log-level=none"},
        "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "8", "b": "0"},
    }.get(codec, {"qmax": "3"})


def _chapter(number, start_s, end_s, title):
    start, end, tick = round(start_s * 1000), round(end_s * 1000), Fraction(1, 1000)
    return {
        "id": number,
        "start": start,
        "end": end,
        "time_base": tick,
        "metadata": {"title": title},
    }


def _cover(output):
    stream = output.add_mux_stream("mjpeg", width=320, height=320)
    stream.disposition = Disposition.attached_pic
    jpeg = io.BytesIO()
    Image.new("RGB", (320, 320), "yellow").save(jpeg, "JPEG")
    packet = av.Packet(jpeg.getvalue())
    packet.stream, packet.time_base, packet.pts, packet.dts = stream, Fraction(1, 25), 0, 0
    return packet


def _subtitles(output, cues, language):
    stream = output.add_stream("subrip")
    stream.cctx.subtitle_header = b"[Script Info]\n"
    stream.cctx.time_base = Fraction(1, 1000)
    stream.metadata["language"] = language
    for start_s, end_s, text in cues:
        packet = av.Packet(text.encode())
        packet.stream, packet.time_base = stream, Fraction(1, 1000)
        packet.pts = packet.dts = round(start_s * 1000)
        packet.duration = round((end_s - start_s) * 1000)
        yield packet


def _beep(track, start_s, end_s, beep_s):
    times = np.arange(round(start_s * SAMPLE_RATE), round(end_s * SAMPLE_RATE)) / SAMPLE_RATE
    wave = 0.6 * np.sin(2 * np.pi * 1000 * times) * ((times >= beep_s) & (times < beep_s + 0.1))
    packets = []
    for first in range(0, len(wave), 1024):
        part = np.tile(wave[first : first + 1024], (track.cctx.layout.nb_channels, 1))
        frame = av.AudioFrame.from_ndarray(part.astype(np.float32), "fltp", track.cctx.layout.name)
        frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.pts = round(start_s * SAMPLE_RATE) + first
        packets += track.encode(frame)
    return packets + track.encode(None)


@dataclass
class Sound:
    codec: str
    language: str | None
    channels: int
    beep_s: float | None = None  # when it first gets loud
    end_s: float = 0.0


@dataclass
class Clip:
    codec: str
    pixel_aspect: Fraction
    duration_s: float | None
    tags: dict
    chapters: list  # (start, end, title)
    sounds: list
    subtitles: list  # per track, (language, [(start, end, text)])
    frames: list = field(default_factory=list)  # RGBA by the file's tags, as stored
    times: list = field(default_factory=list)
    first: av.VideoFrame | None = None  # for its format, colour tags, rotation and side data

    @property
    def size(self):
        return self.first.width, self.first.height

    @property
    def numbers(self):
        return [number_of(frame) for frame in self.frames]


def inspect(path):
    """Decode everything in a file."""
    with av.open(Path(path)) as container:
        video = container.streams.best("video")
        decoder = video.cctx
        if {key.lower() for key in video.metadata} & {"alpha_mode"}:
            decoder = av.CodecContext.create("libvpx-vp9", "r")
        sounds = {
            each.index: Sound(each.cctx.codec.canonical_name, each.language, each.cctx.channels)
            for each in container.streams.audio
        }
        subtitles = {each.index: (each.language, []) for each in container.streams.subtitles}
        clip = Clip(
            video.cctx.codec.canonical_name,
            Fraction(video.sample_aspect_ratio or 1),
            container.duration and container.duration / av.time_base,
            {key.lower(): value for key, value in container.metadata.items()},
            [_read_chapter(each) for each in container.chapters()],
            list(sounds.values()),
            list(subtitles.values()),
        )
        for packet in container.demux():
            index = packet.stream.index
            if index == video.index:
                for frame in decoder.decode(packet):
                    _see(clip, frame, video.time_base)
            elif index in sounds:
                for frame in packet.decode():
                    _hear(sounds[index], frame)
            elif index in subtitles and packet.size:
                _read_cue(subtitles[index][1], packet, packet.stream.cctx.decode2(packet))
        return clip


def _read_chapter(chapter):
    start, end = (float(chapter[key] * chapter["time_base"]) for key in ("start", "end"))
    return start, end, chapter["metadata"]["title"]


def _see(clip, frame, tick):
    clip.first = clip.first or frame
    matrix = _MATRICES.get(frame.colorspace, "itu601")
    rgba = frame.to_ndarray(format="rgba", src_colorspace=matrix, interpolation=_PRECISE, threads=1)
    clip.frames.append(rgba)
    pts = frame.best_effort_timestamp
    clip.times.append(None if pts is None else float(pts * tick))


def _hear(sound, frame):
    (frame,) = av.AudioResampler("fltp").resample(frame)
    loud = np.flatnonzero(np.abs(frame.to_ndarray()[0]) > 0.2)
    if sound.beep_s is None and loud.size:
        sound.beep_s = frame.time + loud[0] / frame.sample_rate
    sound.end_s = frame.time + frame.samples / frame.sample_rate


def _read_cue(cues, packet, cue: SubtitleSet | None):
    if cue is not None and len(cue):
        start, length = (float(n * packet.time_base) for n in (packet.pts, packet.duration))
        cues.append((round(start, 3), round(start + length, 3), cue[0].dialogue.decode()))
