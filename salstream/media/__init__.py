"""Frames in and out: files, cameras, streams, colour, encoders and the window.

Files, in short::

    source = open_source("in.mov", Span.parse("1.5", "00:10"))  # reading/; facts in source.info
    with open_writer("out.mp4", source, Encoding()) as writer:  # writing/; atomic
        for frame in source.frames():                           # frame.py; never changes
            small = frame.small_rgb(320, 180)                   # for the detector
            picture = frame.canvas()                            # picture.py; planes to draw on
            writer.write(picture)                               # from any one thread
    source.damage, writer.notes                                 # lists of one-line messages
"""

import os

os.environ.setdefault("SVT_LOG", "0")  # the only way to keep the AV1 encoder off stderr
