"""Small planted scenes, and the detector's first stages run on them."""

from functools import cache

import cv2
import numpy as np
from skimage import data

from salstream.saliency.affinity import Affinity
from salstream.saliency.graph import GraphBuilder
from salstream.saliency.lab import to_planes
from salstream.saliency.superpixels import Grid, Superpixels

GRID = Grid(13, 9, 12)


def texture(size, seed=0, grain=6, low=40, high=200):
    coarse = np.random.default_rng(seed).uniform(low, high, (size[1] // grain, size[0] // grain, 3))
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC).clip(0, 255).astype(np.uint8)


def with_disc(backdrop, centre, radius, colour=(230, 40, 40)):
    """The backdrop with a mottled disc on it, and the disc's mask."""
    y, x = np.mgrid[: len(backdrop), : backdrop.shape[1]]
    dx, dy = x - centre[0], y - centre[1]
    mask = np.hypot(dx, dy) <= radius
    mottle = 0.8 + 0.2 * np.sin(dx / 3) * np.cos(dy / 4)
    return np.where(mask[..., None], mottle[..., None] * colour, backdrop).astype(np.uint8), mask


def meadow(size=(320, 180), seed=0):
    return (texture(size, seed, low=70, high=130) * (0.6, 1.2, 0.7)).astype(np.uint8)


def photo(index, size):
    source = (data.astronaut, data.chelsea, data.coffee, data.rocket)[index]()
    return cv2.resize(source, size, interpolation=cv2.INTER_AREA)


@cache
def segmented(index):
    """(planes, regions, graph, affinity) of one of four photos."""
    planes = to_planes(photo(index, GRID.size))
    regions = Superpixels(GRID).update(planes, 5)
    graph = GraphBuilder(GRID).update(regions)
    return planes, regions, graph, Affinity.of(regions, graph)


def dense(graph, values):
    """Values per edge as an (N, N) matrix."""
    count = len(graph.starts) - 1
    matrix = np.zeros((count, count))
    matrix[np.repeat(np.arange(count), np.diff(graph.starts)), graph.targets] = values
    return matrix


def overlap(saliency, mask):
    found = saliency > 0.5
    return (found & mask).sum() / (found | mask).sum()
