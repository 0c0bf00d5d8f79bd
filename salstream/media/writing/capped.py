"""A video writer that knows how large its output is, and refuses to name one that is too large."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from av.audio.stream import AudioStream
from av.stream import Stream

from salstream.media.reading.demux import Packet
from salstream.media.reading.video_reader import VideoSource
from salstream.media.writing.atomic import PendingFile
from salstream.media.writing.carrier import Carrier
from salstream.media.writing.encoders import Container
from salstream.media.writing.tracks import ConvertedSound, Track
from salstream.media.writing.video_writer import VideoWriter
from salstream.settings.encoding import Encoding

_LEAST_BPS_A_CHANNEL = 24_000


class CappedVideoWriter(VideoWriter):
    """Sound that must be converted gets no more than its `sound_bps`, given by stream index.

    With `convert_sound`, all sound is.
    """

    def __init__(
        self,
        path: Path,
        source: VideoSource,
        encoding: Encoding,
        options: Mapping[str, str],
        *,
        cap_bytes: float,
        sound_bps: Mapping[int, float],
        convert_sound: bool,
    ) -> None:
        super().__init__(path, source, encoding, "picture", options)
        assert isinstance(self._target, PendingFile)
        self._target.cap_bytes = cap_bytes
        self._sound = sound_bps, convert_sound
        self.frames = self.video_bytes = 0  # that have left the encoder
        self.time_s = 0.0

    def _new_carrier(self, source: VideoSource) -> Carrier:
        return _ThriftyCarrier(source, *self._sound, self._encoding.keep_location)

    def _mux(self, packets: list[Packet]) -> None:
        for packet in packets:
            self.frames += 1
            self.video_bytes += packet.size
            self.time_s = (packet.dts or 0) * float(self._time_base)
        super()._mux(packets)


class _ThriftyCarrier(Carrier):
    def __init__(
        self,
        source: VideoSource,
        sound_bps: Mapping[int, float],
        convert_sound: bool,
        keep_location: bool,
    ) -> None:
        super().__init__(source, keep_location)
        self._sound_bps, self._convert_sound = sound_bps, convert_sound

    def _track(self, stream: Stream, container: Container) -> Track | None:
        if self._convert_sound:
            container = replace(container, audio=())
        track = super()._track(stream, container)
        if isinstance(track, ConvertedSound):
            assert isinstance(track.stream, AudioStream)
            context = track.stream.cctx
            least_bps = _LEAST_BPS_A_CHANNEL * context.layout.nb_channels
            wanted_bps = max(round(self._sound_bps.get(stream.index, 0)), least_bps)
            context.bit_rate = min(context.bit_rate or wanted_bps, wanted_bps)
        return track
