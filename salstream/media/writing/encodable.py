"""From pictures to what an encoder takes: a tagged stream, and frames in its pixel format."""

from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer
from av.video.stream import VideoStream
from PIL import Image

from salstream.media.colour import UNSPECIFIED, usual_matrix
from salstream.media.picture import Picture
from salstream.media.planes import planes_of
from salstream.media.writing.encoders import Encoder


def add_stream(
    output: OutputContainer, encoder: Encoder, model: Picture, rate: Fraction
) -> VideoStream:
    stream = output.add_stream(encoder.name, rate, encoder.options)
    assert isinstance(stream, VideoStream)
    context, colour = stream.cctx, model.colour
    context.width, context.height = model.size
    context.pix_fmt, context.sample_aspect_ratio = encoder.layout, model.pixel_aspect
    # Left untagged, a picture is shown just as its source was, whatever a player guesses.
    untagged = colour.guessed and colour.matrix == usual_matrix(*model.size)
    context.colorspace = UNSPECIFIED if untagged else colour.matrix
    context.color_range = colour.range_tag
    context.color_primaries, context.color_trc = colour.primaries, colour.transfer
    return stream


def encodable(picture: Picture, encoder: Encoder, stream: VideoStream) -> av.VideoFrame:
    """The picture's own frame, unless alpha or a palette has to join it."""
    if encoder.codec == "gif":
        return _with_palette(picture)
    frame, context = picture.av, stream.cctx
    if encoder.alpha:
        frame = av.VideoFrame(*picture.size, encoder.layout)
        *planes, alpha = planes_of(frame)
        for plane, target in zip(picture.planes, planes, strict=True):
            target[...] = plane
        alpha[...] = opaque = (1 << picture.depth_bits) - 1
        if picture.alpha is not None:
            scale = np.float32(opaque / np.iinfo(picture.alpha.dtype).max)
            alpha[...] = picture.alpha * scale + np.float32(0.5)
    elif frame.format.name != encoder.layout:  # yuvj420p, which PyAV would squeeze to limited range
        frame = picture.copy().av
    frame.colorspace, frame.color_range = context.colorspace, context.color_range
    frame.color_primaries, frame.color_trc = context.color_primaries, context.color_trc
    return frame


def _with_palette(picture: Picture) -> av.VideoFrame:
    image = Image.fromarray(picture.rgb()).resize(picture.size)
    image = image.quantize(255, Image.Quantize.FASTOCTREE)
    colours = np.reshape(image.getpalette() or [], (-1, 3))
    palette = np.full((256, 4), 255, np.uint8)  # ARGB
    palette[: len(colours), 1:] = colours
    return av.VideoFrame.from_ndarray((np.asarray(image), palette), format="pal8")
