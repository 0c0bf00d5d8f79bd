"""Compressing a video to a file."""

import math
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from time import perf_counter

from salstream.errors import UsageError
from salstream.media.reading.sizes import Sizes, measure_sizes
from salstream.media.reading.video_reader import VideoSource
from salstream.media.writing.atomic import TooLargeError
from salstream.media.writing.capped import CappedVideoWriter
from salstream.media.writing.encoders import Encoder, choose_encoder
from salstream.media.writing.regions import region_options, why_no_regions
from salstream.pipeline.compression.rates import Attempt, RateSearch, has_crf
from salstream.pipeline.compression.report import CompressReport
from salstream.pipeline.compression.task import Task
from salstream.pipeline.compression.treatment import Treatment
from salstream.pipeline.jobs import file_pass, metered
from salstream.settings.encoding import Encoding

_LOSSLESS = {
    "libx264": {"qp": "0", "crf": "0"},
    "libx265": {"x265-params": "lossless=1"},
    "libvpx-vp9": {"lossless": "1", "crf": "0"},
    "ffv1": {},
    "rawvideo": {},
}
_POOR_CRF = 32


class _RunningOverError(Exception):
    def __init__(self, video_bytes: float) -> None:
        self.video_bytes = video_bytes


class VideoJob:
    """Making one checks the options against the encoder, before any work is done."""

    def __init__(self, task: Task) -> None:
        assert isinstance(task.source, VideoSource)
        self._task, self._source = task, task.source
        self._encoder = self._encoder_for(task.job.encoding)
        why = why_no_regions(self._encoder)
        if task.compression.lossless:
            why = "lossless output has no quantiser"
            if self._encoder.name not in _LOSSLESS:
                raise UsageError(
                    f"{self._encoder.codec} cannot be lossless: use h264, hevc, vp9 or ffv1"
                )
        self._method, self._notes = task.choose_method(why)
        self._attempt = Attempt()

    def _encoder_for(self, encoding: Encoding) -> Encoder:
        info = self._source.info
        return choose_encoder(Path(self._task.output), encoding, "picture", info.hdr, info.alpha)

    def run(self) -> CompressReport:
        task, encoding = self._task, self._task.job.encoding
        self._sizes: Sizes = measure_sizes(self._source)
        chosen = task.compression.lossless or encoding.crf is not None or encoding.bitrate_bps
        if chosen or not has_crf(self._encoder):
            return self._encode(task, None)
        search = RateSearch(self._sizes, self._encoders(), self._source.info.size)
        began_s = perf_counter()
        while True:
            self._attempt = search.attempt
            try:
                report = self._encode(task, search)
            except _RunningOverError as over:
                if not search.try_harder(over.video_bytes):
                    raise task.cannot_shrink("--crf") from None
            else:
                stats = replace(report.stats, elapsed_s=round(perf_counter() - began_s, 3))
                return replace(report, attempts=search.attempts, stats=stats)

    def plain(self, path: Path) -> None:
        """After `run`: the same encode with no saliency."""
        task = self._task
        compression, job = replace(task.compression, strength=0), replace(task.job, stats=None)
        plain = replace(task, output=str(path), compression=compression, job=job)
        self._encode(plain, None, "Making a plain encode of")

    def _encoders(self) -> list[Encoder]:
        """The one to use and, if the user named none, a thriftier one to fall back on."""
        encoders = [self._encoder]
        if self._task.job.encoding.codec is None and self._encoder.name == "libx264":
            with suppress(UsageError):  # the container cannot hold it
                encoders.append(self._encoder_for(replace(self._task.job.encoding, codec="hevc")))
        return encoders

    def _writer(self, task: Task, cap_bytes: float) -> tuple[CappedVideoWriter, Encoding]:
        attempt, encoding = self._attempt, task.job.encoding
        if attempt.codec:
            encoding = replace(encoding, codec=attempt.codec, crf=attempt.crf)
        encoder = self._encoder_for(encoding)
        options = region_options(encoder) if self._method == "roi" else {}
        for name, value in attempt.options.items():
            options[name] = f"{options[name]}:{value}" if name in options else value
        sound_bps = self._sizes.sound_bps
        writer = CappedVideoWriter(
            Path(task.output),
            self._source,
            encoding,
            _LOSSLESS[encoder.name] if task.compression.lossless else options,
            cap_bytes=cap_bytes,
            sound_bps={index: bps * attempt.sound_share for index, bps in sound_bps.items()},
            convert_sound=attempt.sound_share < 1,
        )
        return writer, encoding

    def _encode(
        self, task: Task, search: RateSearch | None, phase: str = "Compressing"
    ) -> CompressReport:
        """One pass. With a `search`, it leaves nothing and raises if the file would not shrink."""
        if search and search.attempts > 1:
            phase = f"Compressing at CRF {self._attempt.crf:g}"
        try:
            with ExitStack() as stack:
                meter = stack.enter_context(metered(task.job.stats, task.job.encoding.overwrite))
                cap_bytes = self._sizes.total_bytes if search else math.inf
                writer, encoding = self._writer(task, cap_bytes)
                stack.enter_context(writer)
                treatment = Treatment(
                    self._method, task.compression.strength, meter, writer.prepare
                )
                steps = treatment.steps(task)
                frames = file_pass(
                    self._source, *steps, meter=meter, phase=phase, progress=task.progress
                )
                for treated in stack.enter_context(frames):
                    with meter.stage("encode"):
                        writer.write(treatment.for_encoder(treated))
                    so_far = writer.frames, writer.time_s, writer.video_bytes
                    if search and (video_bytes := search.projected_excess(*so_far)):
                        raise _RunningOverError(video_bytes)
        except TooLargeError as error:
            assert search
            search.note_overhead(error.size_bytes - writer.video_bytes)
            raise _RunningOverError(writer.video_bytes) from None
        encoder = self._encoder_for(encoding)
        return CompressReport(
            input=task.input,
            outputs=(task.output,),
            stats=meter.stats(),
            notes=(*self._notes, *self._rate_notes(), *treatment.notes, *writer.notes),
            damage=tuple(self._source.damage),
            method=self._method,
            codec=encoder.codec,
            input_bytes=self._sizes.total_bytes,
            output_bytes=writer.path.stat().st_size,
            crf=encoding.crf if has_crf(encoder) else None,
        )

    def _rate_notes(self) -> tuple[str, ...]:
        attempt = self._attempt
        if attempt.codec != "libx264" or (attempt.crf or 0) < _POOR_CRF:
            return attempt.notes
        advice = "--codec hevc or a slower --preset would keep more detail"
        return (*attempt.notes, f"the input was already tightly compressed: {advice}")
