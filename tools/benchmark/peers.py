"""Times the peers for `detector.py`, in an environment of their own: Python 3.12, NumPy 1.

Each line on stdin names a peer and a .npy file of frames. The answer is CPU ms per frame.
"""

import sys
from time import process_time

import mediapipe
import numpy as np
from fast_slic.avx2 import SlicAvx2

segmenter = mediapipe.solutions.selfie_segmentation.SelfieSegmentation(model_selection=1)
slic = SlicAvx2(num_components=400, compactness=20, num_threads=1)
PEERS = {
    "MediaPipe": lambda rgb: segmenter.process(rgb).segmentation_mask,
    "fast-slic": lambda rgb: slic.iterate(rgb, max_iter=3),
}

for line in sys.stdin:
    name, file = line.strip().split(" ", 1)
    frames = np.load(file)
    PEERS[name](frames[0])
    began_s = process_time()
    for frame in frames:
        PEERS[name](frame)
    print((process_time() - began_s) * 1e3 / len(frames), flush=True)
