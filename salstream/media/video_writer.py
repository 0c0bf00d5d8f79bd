"""Pictures as a video file, with the source's sound and subtitles."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream
from PIL import Image

from salstream.errors import OutputError
from salstream.media.atomic import PendingFile, writing
from salstream.media.carrier import Carrier
from salstream.media.colour import BT601, UNSPECIFIED, usual_matrix
from salstream.media.demux import Packet
from salstream.media.encoders import Encoder, choose_encoder, container_for
from salstream.media.picture import Picture, as_yuv
from salstream.media.planes import planes_of
from salstream.media.sink import Writer
from salstream.media.source import Source
from salstream.media.tags import hdr10_params
from salstream.media.video_reader import HOLD_S, VideoSource
from salstream.settings.encoding import Content, Encoding


class VideoWriter(Writer):
    """`options` go to the encoder, over ours. `rate` is needed only without a source.

    A `live` recording grows under its own name, in a form that plays at any moment.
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
    ) -> None:
        super().__init__(path)
        self._source, self._encoding, self._content = source, encoding, content
        self._options, self._live = dict(options or {}), live
        self._rate = source.info.rate if source else Fraction(rate).limit_denominator(1001)
        self._container = container_for(path)
        choose_encoder(path, encoding, content)  # a wrong choice fails before any work is done
        self._model: Picture | None = None
        self._encoder: Encoder | None = None
        self._output: OutputContainer | None = None
        self._carrier: Carrier | None = None
        self._durations: dict[int, int] = {}  # of frames still in the encoder, by pts
        self._last_pts = -1
        self._file = PendingFile(path, encoding.overwrite, [source.path] if source else [])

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
        if self._model is not None:
            size = None if picture.size == self._model.size else self._model.size
            return picture.converted(layout, self._model.colour, size)
        colour = as_yuv(picture.colour)
        if encoder.codec == "mjpeg":
            colour = replace(colour, matrix=BT601, full_range=True, guessed=False)
        elif encoder.codec == "prores":
            colour = replace(colour, full_range=False)
        picture = picture.converted(layout, colour)
        self._model = picture
        return picture

    def _is_from_the_web(self) -> bool:
        """Animations are drawn for a white page; footage with alpha is played over black."""
        return bool(self._source and self._source.info.codec.startswith(("gif", "apng", "webp")))

    def write(self, picture: Picture) -> None:
        with self._errors():
            picture = self.prepare(picture)
            if self._output is None:
                self._start(picture)
            frame = self._encodable(picture)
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
        if not self._live:
            self._file.commit()
        self.discard()

    def discard(self) -> None:
        if self._carrier:
            self._carrier.close()
        if self._output is not None:
            with suppress(av.FFmpegError, OSError):
                self._output.close()
        self._file.discard()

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
            self._carrier = Carrier(self._source, self._encoding.keep_location)
            start_s = Fraction(self._source.span.start_s)
            if first_s - start_s > (HOLD_S if start_s else 0):
                self._zero_s = start_s  # the picture really starts after the sound
        self._time_base = 1 / self._rate if self._container.fixed_rate else first.stamp.time_base
        if self.encoder_for(first).codec == "mpeg4" and self._time_base.denominator > 65_535:
            self._time_base = Fraction(1, 60_000)
        if self._live:
            self._file.commit()
        self._output = av.open(
            self.path if self._live else self._file.temporary,
            "w",
            format=self._container.muxer,
            container_options=self._muxer_options(),
        )
        self._stream = self._add_video(self._output, first)
        if self._carrier:
            self._carrier.attach(self._output, self._container, self._zero_s)
        self._output.start_encoding()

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
        if self._live and encoder.name in ("libx264", "libx265"):
            options.setdefault("tune", "zerolatency")  # frames in the encoder die with the process
        if self._container.muxer == "avi":
            options.setdefault("bf", "0")  # AVI cannot say when a reordered frame is shown
        if encoder.name == "libx265":
            params = ["log-level=none", *filter(None, [options.get("x265-params")])]
            if encoder.hdr and isinstance(self._source, VideoSource):
                params += hdr10_params(self._source.side_data)
            options["x265-params"] = ":".join(params)
        os.environ.setdefault("SVT_LOG", "0")  # SVT-AV1 has no other way to keep it off stderr
        stream = output.add_stream(encoder.name, self._rate, options)
        assert isinstance(stream, VideoStream)
        context, colour = stream.cctx, first.colour
        context.width, context.height = first.size
        context.pix_fmt = encoder.layout
        context.time_base = stream.time_base = self._time_base
        context.sample_aspect_ratio = first.pixel_aspect
        context.thread_type = "AUTO"
        # Left untagged, a picture is shown just as its source was, whatever a player guesses.
        untagged = colour.guessed and colour.matrix == usual_matrix(*first.size)
        context.colorspace = UNSPECIFIED if untagged else colour.matrix
        context.color_range = colour.range_tag
        context.color_primaries, context.color_trc = colour.primaries, colour.transfer
        if encoder.codec == "hevc" and self._container.is_mov:
            context.codec_tag = "hvc1"  # Apple's players refuse the default, hev1
        try:
            context.open()
        except av.FFmpegError as error:
            raise OutputError(
                f"cannot write {self.path}: {encoder.name} cannot encode {context.width}x"
                f"{context.height} with these settings on this machine ({error.strerror})"
            ) from None
        return stream

    def _encodable(self, picture: Picture) -> av.VideoFrame:
        encoder, context = self.encoder_for(picture), self._stream.cctx
        if encoder.codec == "gif":
            return _with_palette(picture)
        frame = picture.av
        if encoder.alpha or frame.format.name != encoder.layout:
            frame = av.VideoFrame(*picture.size, encoder.layout)
            planes = planes_of(frame)
            for plane, target in zip(picture.planes, planes, strict=False):
                target[...] = plane
            if encoder.alpha:
                opaque = (1 << picture.depth_bits) - 1
                planes[3][...] = opaque
                if picture.alpha is not None:
                    scale = np.float32(opaque / np.iinfo(picture.alpha.dtype).max)
                    planes[3][...] = picture.alpha * scale + np.float32(0.5)
        frame.colorspace, frame.color_range = context.colorspace, context.color_range
        frame.color_primaries, frame.color_trc = context.color_primaries, context.color_trc
        return frame

    def _mux(self, packets: list[Packet]) -> None:
        assert self._output is not None
        for packet in packets:
            packet.duration = self._durations.pop(packet.pts or 0, 0)
            if self._carrier and packet.dts is not None:
                self._carrier.advance(packet.dts * float(self._time_base))
            self._output.mux_one(packet)


def _with_palette(picture: Picture) -> av.VideoFrame:
    image = Image.fromarray(picture.rgb()).resize(picture.size)
    image = image.quantize(255, Image.Quantize.FASTOCTREE)
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    palette = np.full((256, 4), 255, np.uint8)  # ARGB
    palette[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(image), palette), format="pal8")
