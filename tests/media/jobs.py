"""The least job there is: every frame of a file, unchanged, into another."""

from salstream.media.frame import Frame
from salstream.media.reading.files import open_source
from salstream.media.writing.writers import open_writer
from salstream.settings.encoding import Encoding, Span


def transcode(path, out, start=None, end=None, take=Frame.picture, content="picture", **encoding):
    """Returns the source, for its `damage`, and the writer, for its `notes`."""
    source = open_source(path, Span.parse(start, end))
    with open_writer(out, source, Encoding(**encoding), content) as writer:
        for frame in source.frames():
            writer.write(take(frame))
    return source, writer
