"""The quantisers that an H.264 stream really holds."""

import av
import numpy as np


def read_qps(path):
    """(frames, rows, columns), a QP for each macroblock."""
    with av.open(path) as container:
        container.streams.video[0].cctx.options = {"export_side_data": "venc_params"}
        frames = container.decode(video=0)
        return np.array([frame.side_data["VIDEO_ENC_PARAMS"].qp_map() for frame in frames])
