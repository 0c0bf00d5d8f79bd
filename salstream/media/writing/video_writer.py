"""Pictures as a video file, with the source's sound and subtitles."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from salstream.cores import usable_cores
from salstream.errors import OutputError
from salstream.media.colour import BT601, Colour
from salstream.media.picture import Picture, as_yuv
from salstream.media.reading.demux import Packet
from salstream.media.reading.source import Source
from salstream.media.reading.video_reader import HOLD_S, VideoSource
from salstream.media.writing.atomic import PendingFile, writing
from salstream.media.writing.carrier import Carrier
from salstream.media.writing.encodable import add_stream, encodable
from salstream.media.writing.encoders import Encoder, choose_encoder, container_for
from salstream.media.writing.sink import Writer
from salstream.media.writing.tags import hdr10_params
from salstream.settings.encoding import Content, Encoding

_MAX_X264_THREADS = 16
_ONE_LOOKAHEAD_BELOW = 6  # threads: with fewer, x264 gives its lookahead only one
_SIDE_DATA = {"A53_CC": "closed captions", "SPHERICAL": "the 360° projection"}
_HDR_SIDE_DATA = {"DOVI_METADATA": "Dolby Vision metadata", "DYNAMIC_HDR_PLUS": "HDR10+ metadata"}


class VideoWriter(Writer):
    """`options` go to the encoder, over ours. `rate` is needed only without a source.

    A `live` recording grows under its own name, in a form that plays at any moment. With a `pipe`,
    such as standard output, no file is made and `path` only chooses the format, such as .y4m.
    """

    def __init__(
        self,
        path: Path,
        source: Source | None,
        encoding: Encoding,
        content: Content = "picture",
        options: Mapping[str, str] | None = None,
        *,
        rate: Fraction | float = 30,
        live: bool = False,
        pipe: BinaryIO | None = None,
    ) -> None:
        super().__init__(path)
        self._source, self._encoding, self._content = source, encoding, content
        self._options, self._live = dict(options or {}), live
        self._rate = source.info.rate if source else Fraction(rate).limit_denominator(1001)
        self._container = container_for(path)
        choose_encoder(path, encoding, content)  # a wrong choice fails before any work is done
        self._form: tuple[tuple[int, int], Colour] | None = None  # of the first picture
        self._encoder: Encoder | None = None
        self._output: OutputContainer | None = None
        self._carrier: Carrier | None = None
        self._durations: dict[int, int] = {}  # of frames still in the encoder, by pts
        self._last_pts = -1
        inputs = [source.path] if source else []
        self._target = pipe or PendingFile(path, encoding.overwrite, inputs)

    def encoder_for(self, picture: Picture) -> Encoder:
        """The encoder that the first picture settles on."""
        if self._encoder is None:
            hdr, alpha = picture.colour.hdr, picture.alpha is not None
            self._encoder = choose_encoder(self.path, self._encoding, self._content, hdr, alpha)
        return self._encoder

    def prepare(self, picture: Picture) -> Picture:
        """The picture in the encoder's format and size. `write` passes such a one on untouched,
        so this is the one to attach side data to."""
        encoder = self.encoder_for(picture)
        if picture.colour.hdr and not encoder.hdr:
            self.note(f"HDR was converted to SDR: {encoder.codec} does not keep it here")
            picture = picture.sdr()
        if picture.alpha is not None and not encoder.alpha:
            self.note("transparency was not kept: .mov and .webm keep it")
            picture = picture.flattened(255 if self._is_from_the_web() else 0)
        if encoder.needs_even_size:
            picture = picture.even()
        layout = encoder.layout.replace("yuva", "yuv").replace("pal8", "yuv444p")
        if self._form is not None:
            size, colour = self._form
            return picture.converted(layout, colour, None if picture.size == size else size)
        colour = as_yuv(picture.colour)
        if encoder.codec == "mjpeg":
            colour = replace(colour, matrix=BT601, full_range=True, guessed=False)
        elif encoder.codec == "prores":
            colour = replace(colour, full_range=False)
        self._form = picture.size, colour
        return picture.converted(layout, colour)

    def _is_from_the_web(self) -> bool:
        """Animations are drawn for a white page; footage with alpha is played over black."""
        return bool(self._source and self._source.info.codec.startswith(("gif", "apng", "webp")))

    def write(self, picture: Picture) -> None:
        with self._errors():
            picture = self.prepare(picture)
            if self._output is None:
                self._start(picture)
            frame = encodable(picture, self.encoder_for(picture), self._stream)
            stamp, tick = picture.stamp, self._time_base
            pts = round((stamp.pts * stamp.time_base - self._zero_s) / tick)
            frame.pts = self._last_pts = max(pts, self._last_pts + 1)
            frame.time_base = tick
            frame.pict_type = PictureType.NONE
            duration_s = stamp.duration * stamp.time_base or 1 / self._rate
            frame.duration = self._durations[self._last_pts] = max(1, round(duration_s / tick))
            self._mux(self._stream.encode(frame))

    def commit(self) -> None:
        if self._output is None:
            raise OutputError(f"there were no frames to write to {self.path}")
        with self._errors():
            self._mux(self._stream.encode(None))
            if self._carrier:
                self._carrier.finish(self.note)
            self._output.close()
        if isinstance(self._target, PendingFile) and not self._live:
            self._target.commit()
        self.discard()

    def discard(self) -> None:
        if self._carrier:
            self._carrier.close()
        with ExitStack() as stack:
            if isinstance(self._target, PendingFile):
                # Before closing, or MP4 rewrites the whole file; and after, for Windows.
                self._target.discard()
                stack.callback(self._target.discard)
            if self._output is not None:
                with suppress(av.FFmpegError, OSError):
                    self._output.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with writing(self.path):
            try:
                yield
            except av.FFmpegError as error:
                raise OutputError(f"cannot write {self.path}: {error.strerror}") from None

    def _start(self, first: Picture) -> None:
        first_s = first.stamp.pts * first.stamp.time_base
        self._zero_s = first_s
        if isinstance(self._source, VideoSource):
            self._carrier = self._new_carrier(self._source)
            self._note_lost_side_data(self._source, first)
            start_s = Fraction(self._source.span.start_s)
            if first_s - start_s > (HOLD_S if start_s else 0):
                self._zero_s = start_s  # the picture really starts after the sound
        self._time_base = 1 / self._rate if self._container.fixed_rate else first.stamp.time_base
        if self.encoder_for(first).codec == "mpeg4" and self._time_base.denominator > 65_535:
            self._time_base = Fraction(1, 60_000)
        self._output = av.open(
            self._destination(),
            "w",
            format=self._container.muxer,
            container_options=self._muxer_options(),
        )
        self._stream = self._add_video(self._output, first)
        if self._carrier:
            self._carrier.attach(self._output, self._container, self._zero_s)
        self._output.start_encoding()

    def _new_carrier(self, source: VideoSource) -> Carrier:
        return Carrier(source, self._encoding.keep_location)

    def _destination(self) -> Path | BinaryIO:
        if not isinstance(self._target, PendingFile):
            return self._target
        if self._live:
            self._target.commit()
            return self.path
        return self._target.temporary

    def _note_lost_side_data(self, source: VideoSource, first: Picture) -> None:
        names = dict(_SIDE_DATA)
        if self.encoder_for(first).hdr:
            names |= _HDR_SIDE_DATA
        if "A53_CC" in first.av.side_data and self.encoder_for(first).name == "libx264":
            del names["A53_CC"]
        if lost := [name for kind, name in names.items() if kind in source.side_data]:
            self.note(f"not kept: {', '.join(lost)}")

    def _muxer_options(self) -> dict[str, str]:
        if not self._live:
            # Phones name their tags like com.apple.quicktime.model, which needs the newer table.
            named = self._carrier and any("." in key for key in self._carrier.tags)
            flags = "+faststart+use_metadata_tags" if named else "+faststart"
            return {"movflags": flags} if self._container.is_mov else {}
        options = {"flush_packets": "1"}
        if self._container.is_mov:
            options |= {"movflags": "+empty_moov+default_base_moof", "frag_duration": "500000"}
        elif self._container.muxer in ("matroska", "webm"):
            options["cluster_time_limit"] = "500"
        return options

    def _add_video(self, output: OutputContainer, first: Picture) -> VideoStream:
        encoder = self.encoder_for(first)
        options = encoder.options | self._options
        threads = self._source.threads if self._source else 0
        if self._live and encoder.name in ("libx264", "libx265"):
            options.setdefault("tune", "zerolatency")  # frames in the encoder die with the process
        if self._container.muxer == "avi":
            options.setdefault("bf", "0")  # AVI cannot say when a reordered frame is shown
        if encoder.name == "libx264":
            # Each frame that x264 holds costs 8 to 20 MB at 1080p. One spare thread and two frames
            # ahead of the lookahead are the fewest that keep the cores busy.
            threads = threads or min(usable_cores() + 1, _MAX_X264_THREADS)
            ahead = f"sync-lookahead={0 if self._live else 2}"
            if not self._live and 1 < threads < _ONE_LOOKAHEAD_BELOW:
                ahead += ":lookahead-threads=2"  # alone it holds up the others on easy footage
            options["x264-params"] = f"{ahead}:{options.get('x264-params', '')}".strip(":")
        if encoder.name == "libx265":
            params = ["log-level=none", options.get("x265-params"), threads and f"pools={threads}"]
            if encoder.hdr and isinstance(self._source, VideoSource):
                params += hdr10_params(self._source.side_data)
            options["x265-params"] = ":".join(str(each) for each in params if each)
        stream = add_stream(output, replace(encoder, options=options), first, self._rate)
        stream.cctx.time_base = stream.time_base = self._time_base
        stream.cctx.thread_type, stream.cctx.thread_count = "AUTO", threads
        if encoder.codec == "hevc" and self._container.is_mov:
            stream.cctx.codec_tag = "hvc1"  # Apple's players refuse the default, hev1
        try:
            stream.cctx.open()
        except av.FFmpegError as error:
            raise OutputError(
                f"cannot write {self.path}: {encoder.name} cannot encode {first.size[0]}x"
                f"{first.size[1]} with these settings on this machine ({error.strerror})"
            ) from None
        return stream

    def _mux(self, packets: list[Packet]) -> None:
        assert self._output is not None
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts or 0, 0)
            if self._carrier and packet.dts is not None:
                self._carrier.advance(packet.dts * float(self._time_base))
            self._output.mux_one(packet)
