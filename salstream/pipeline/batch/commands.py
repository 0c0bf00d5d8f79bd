"""What a batch must know of each command: its options, and the outputs that it makes."""

import inspect
from collections.abc import Callable, Generator, Mapping
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any, ClassVar

from salstream.effects.framing.plan import CropPlan
from salstream.effects.views import content_of
from salstream.errors import UsageError
from salstream.media.frame import Frame
from salstream.media.reading.files import VIDEO_EXTENSIONS, check_readable
from salstream.media.reading.maps import MAP_EXTENSIONS
from salstream.media.reading.source import Info, Source
from salstream.media.reading.still_reader import open_still
from salstream.media.writing.encoders import choose_encoder
from salstream.media.writing.still_writer import FORMATS
from salstream.media.writing.writers import default_suffix
from salstream.pipeline.batch.inputs import Item
from salstream.pipeline.batch.layout import Layout, Name
from salstream.pipeline.batch.task import Task, job_named
from salstream.pipeline.cropping.matching import label_of
from salstream.settings.compression import Compression
from salstream.settings.encoding import Content
from salstream.settings.framing import check_rendering, parse_framings
from salstream.settings.job import Job
from salstream.settings.views import check_view

type IsWanted = Callable[[str], bool]  # whether an output has yet to be made


class _Unopened(Source):
    """Stands in for a file whose extension is enough to name its output."""

    def __init__(self, path: Path, still: bool) -> None:
        self.path, self.info = path, Info((1, 1), still)

    def frames(self, stop: Event | None = None, *, rough: bool = False) -> Generator[Frame]:
        yield from ()


def glance(path: Path) -> Source:
    """As much of a file as its output's extension depends on. No video is opened."""
    check_readable(path)
    if FORMATS.get(path.suffix.lower()) == "JPEG":  # the commonest by far, and never animated
        return _Unopened(path, still=True)
    return open_still(path) or _Unopened(path, still=False)


class Command:
    """Making one checks the options that do not depend on the file, before any work is done."""

    name: ClassVar[str]
    phase: ClassVar[str]
    reads: ClassVar[tuple[str, ...]] = ()  # keywords that name a file of each input's own
    writes: ClassVar[tuple[str, ...]] = ()  # the same, beyond `output`
    tags: tuple[str, ...]  # of results written beside their inputs
    content: Content = "picture"

    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        own = inspect.signature(job_named(self.name)).parameters
        self.job = Job.from_options(**{k: v for k, v in options.items() if k not in own})
        self.own = {name: options.get(name, each.default) for name, each in own.items()}

    def suffixes(self, source: Source) -> dict[str, str]:
        """The extension for each keyword that is written."""
        return {"output": default_suffix(source, self.content, self.job.encoding.codec)}

    def check_video_output(self, name: str) -> None:
        choose_encoder(Path(name), self.job.encoding, self.content)

    def task(self, item: Item, names: Mapping[str, Name], layout: Layout, wanted: IsWanted) -> Task:
        """The job on one file. It leaves out what it can of the outputs that are not `wanted`."""
        output = self._tagged(names["output"])
        return Task(self.name, item.path, (output,), {"output": output}, self._reads(item, layout))

    def _tagged(self, name: Name, *more: str) -> str:
        return name.tagged(*self.tags, *more) if name.beside else name.tagged(*more)

    def _reads(self, item: Item, layout: Layout) -> dict[str, str]:
        return {}


class Annotate(Command):
    name, phase, reads, tags = "annotate", "Annotating", ("prior",), ("saliency",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        check_view(self.own["view"])
        self.content = content_of(self.own["view"])

    def _reads(self, item: Item, layout: Layout) -> dict[str, str]:
        if "prior" not in layout.given:
            return {}
        return {"prior": layout.companion(item, "prior", {"", *MAP_EXTENSIONS, *VIDEO_EXTENSIONS})}


class Compress(Command):
    name, phase, tags = "compress", "Compressing", ("compressed",)

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        Compression(**{name: self.own[name] for name in Compression.__dataclass_fields__})

    def suffixes(self, source: Source) -> dict[str, str]:
        from salstream.pipeline.compression.still import still_suffix

        suffixes = super().suffixes(source)
        if source.info.still:
            suffixes["output"] = still_suffix(source, self.own["lossless"])
        return suffixes | ({"output picture": ".compare.png"} if self.own["compare"] else {})

    def task(self, item: Item, names: Mapping[str, Name], layout: Layout, wanted: IsWanted) -> Task:
        task = super().task(item, names, layout, wanted)
        if not self.own["compare"]:
            return task
        picture = self._tagged(replace(names["output picture"], suffix=".png"), "compare")
        return replace(task, outputs=(*task.outputs, picture))


class Crop(Command):
    name, phase, reads, writes = "crop", "Cropping", ("plan",), ("save_plan", "boxes")

    def __init__(self, options: Mapping[str, Any]) -> None:
        super().__init__(options)
        own = self.own
        framings = parse_framings(own["aspect"], own["size"], own["zoom"], own["fit"])

        self.tags = tuple(each.aspect.label for each in framings)
        check_rendering(own["render"], own["output"], own["preview"])
        if own["plan"] is not None and len(framings) > 1:
            raise UsageError("a plan is for one aspect: give one at a time")

    def suffixes(self, source: Source) -> dict[str, str]:
        suffixes = super().suffixes(source) if self.own["render"] else {}
        others = {"save_plan": ".json", "boxes": ".csv"}
        return suffixes | {name: others[name] for name in self.writes if self.own[name] is not None}

    def task(self, item: Item, names: Mapping[str, Name], layout: Layout, wanted: IsWanted) -> Task:
        reads, labels = {}, list(self.tags)
        changes: dict[str, Any] = {}
        if "plan" in layout.given:
            reads["plan"] = layout.companion(item, "plan", {".json"}, [labels[0], ""])
        plan = reads.get("plan", self.own["plan"])
        if plan is not None and self.own["aspect"] is None and self.own["size"] is None:
            plan = plan if isinstance(plan, CropPlan) else CropPlan.load(plan)
            labels = [label_of(plan.output_size)]
        outputs = {label: self._names(names, label) for label in labels}
        missing = [label for label in labels if any(map(wanted, outputs[label].values()))]
        if missing and missing != labels:
            labels, changes = missing, {"aspect": missing}
        keywords = list(names)
        if "output" in names and missing and not any(wanted(outputs[x]["output"]) for x in labels):
            keywords.remove("output")
            changes |= {"render": False, "preview": False}
        writes = {
            keyword: names[keyword].tagged() if len(labels) > 1 else outputs[labels[0]][keyword]
            for keyword in keywords
        }
        listed = tuple(outputs[label][keyword] for keyword in keywords for label in labels)
        return Task(self.name, item.path, listed, writes, reads, changes)

    def _names(self, names: Mapping[str, Name], label: str) -> dict[str, str]:
        preview = "preview" if self.own["preview"] else ""
        return {
            keyword: name.tagged(label, preview)
            if name.beside
            else name.tagged(label if len(self.tags) > 1 else "")
            for keyword, name in names.items()
        }


COMMANDS = {each.name: each for each in (Annotate, Crop, Compress)}
