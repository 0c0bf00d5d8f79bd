import numpy as np
import pytest
from scipy.sparse import csgraph, csr_array
from sklearn.cluster import KMeans

from salstream.saliency.affinity import THETA
from salstream.saliency.bip import Seeds, propagate
from salstream.saliency.geodesic import LANES, UNREACHED, geodesics
from salstream.saliency.seeds.boundary import (
    ALPHA,
    CLUSTERS,
    DIFFUSION_STEPS,
    GAMMA,
    BorderClusters,
    BoundaryCue,
)
from tests.saliency.scenes import GRID, dense, segmented


def shortest_paths(starts, targets, weights):
    count = len(starts) - 1
    graph = csr_array(
        (weights + 1e-12, targets.astype(np.int32), starts.astype(np.int32)), (count, count)
    )
    return csgraph.dijkstra(graph)


@pytest.mark.parametrize("count", [1, 2, 17, LANES, LANES + 1, 300])
def test_geodesics_are_dijkstras(count):
    rng = np.random.default_rng(count)
    weights = np.triu(
        rng.integers(1, 900, (count, count)) * (rng.random((count, count)) < 3 / count), 1
    )
    graph = csr_array(weights + weights.T)
    edges = graph.indptr.astype(np.uint32), graph.indices.astype(np.uint16)
    sources = rng.permutation(count)[: count - count // 5]
    found = geodesics(*edges, graph.data.astype(np.float32) / 4, sources, unit=0.25)
    rows = found.transpose(0, 2, 1).reshape(-1, count)[: len(sources)]
    wanted = np.minimum(shortest_paths(*edges, graph.data)[sources], UNREACHED)
    np.testing.assert_allclose(rows, wanted, atol=1e-6)


def distances_between(features):
    return np.linalg.norm(features[:, :, None] - features[:, None], axis=0)


@pytest.mark.parametrize("index", range(4))
def test_affinities_follow_equations_2_6_and_7(index):
    _, _, graph, affinity = segmented(index)
    linked = dense(graph, 1) > 0
    apart = distances_between(affinity.features.astype(float))
    weights = np.exp(np.maximum(-(apart**2) / (2 * THETA**2), -60)) * linked
    transitions = weights / weights.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(dense(graph, affinity.transitions), transitions, atol=1e-5)
    unlike = (distances_between(affinity.features[:3]) * linked).sum(axis=1) / linked.sum(axis=1)
    np.testing.assert_allclose(affinity.distinctness, unlike, atol=1e-5)
    a = np.where(linked, apart, np.inf).min(axis=1).mean()
    costs = np.maximum(apart - a, 0) * linked
    np.testing.assert_allclose(dense(graph, affinity.path_costs), costs, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_border_clusters_are_scikit_learns_from_the_same_start(seed):
    colours = np.random.default_rng(seed).random((3, 60), np.float32)
    clusters = BorderClusters()
    clusters.centres = colours.T[:CLUSTERS].copy()
    theirs = KMeans(CLUSTERS, init=clusters.centres.copy(), n_init=1, tol=0).fit(colours.T)
    np.testing.assert_array_equal(clusters.update(colours), theirs.labels_)
    np.testing.assert_allclose(clusters.centres, theirs.cluster_centers_, atol=1e-5)


def stretched(values):
    return (values - values.min()) / np.ptp(values)


@pytest.mark.parametrize("index", range(4))
def test_boundary_seeds_follow_equations_1_to_5(index):
    _, regions, graph, affinity = segmented(index)
    border = graph.sides > 0
    members = BorderClusters().update(np.ascontiguousarray(affinity.features[:3, border]))
    apart = distances_between(affinity.features[:3])[:, border]
    unlike = np.min([apart[:, members == k].mean(axis=1) for k in set(members)], axis=0)
    reach = border.astype(float)
    for _ in range(DIFFUSION_STEPS):
        reach = np.where(border, 1, dense(graph, affinity.transitions) @ reach)
    coarse = stretched(stretched(unlike) / (stretched(reach) + ALPHA))
    seeds = BoundaryCue().seeds(regions, affinity)
    clear = np.abs(coarse - GAMMA) > 1e-3
    np.testing.assert_array_equal(seeds.foreground[clear], (coarse > GAMMA)[clear])
    np.testing.assert_array_equal(seeds.background, border)


def plain_bip(affinity, foreground, background):
    graph = affinity.graph
    linked, transitions = dense(graph, 1) > 0, dense(graph, affinity.transitions)
    paths = (
        shortest_paths(graph.starts, graph.targets, np.floor(affinity.path_costs * 2048 + 0.5))
        / 2048
    )
    seeds = [foreground & ~background, background]
    labelled, picked = [s.copy() for s in seeds], [s.copy() for s in seeds]
    values, rounds = [s.astype(float) for s in seeds], 0
    while True:
        free = ~(labelled[0] | labelled[1])
        candidates = [np.flatnonzero(linked[own].any(axis=0) & free) for own in labelled]
        if not any(map(len, candidates)):
            break
        difficulty = [affinity.distinctness + paths[own].mean(axis=0) for own in labelled]
        for side, waiting in enumerate(candidates):
            last = values[side][picked[side]]
            confidence = 1 - 2 * np.minimum(last, 1 - last).mean() if len(last) else 1
            easiest = waiting[np.argsort(difficulty[side][waiting], kind="stable")]
            quota = max(1, int(np.ceil(len(waiting) * confidence)))
            picked[side] = np.isin(np.arange(len(free)), easiest[:quota])
        both = picked[0] & picked[1]
        picked[0] &= ~(both & (difficulty[0] >= difficulty[1]))
        picked[1] &= ~picked[0]
        for side in range(2):
            labelled[side] |= picked[side]
            values[side] = np.where(seeds[side], 1, labelled[side] * (transitions @ values[side]))
        rounds += 1
    f, b = values
    return np.where(labelled[1], f[labelled[0]].min() * (1 - b), f), rounds


@pytest.mark.parametrize("index", range(4))
@pytest.mark.parametrize("share", [0.03, 0.2])
def test_propagation_follows_equations_6_to_11(index, share):
    affinity = segmented(index)[3]
    draw = np.random.default_rng(index).random(GRID.count)
    foreground, background = draw <= np.quantile(draw, share), draw >= np.quantile(draw, 1 - share)
    saliency, rounds = propagate(affinity, Seeds(foreground, background))
    wanted, wanted_rounds = plain_bip(affinity, foreground, background)
    np.testing.assert_allclose(saliency, wanted, atol=1e-4)
    assert rounds == wanted_rounds
    assert (saliency[foreground] == 1).all() and not saliency[background].any()


def test_propagation_copes_with_an_empty_set_of_seeds():
    affinity, nothing = segmented(0)[3], np.zeros(GRID.count, bool)
    one = np.arange(GRID.count) == 50
    assert not propagate(affinity, Seeds(nothing, one))[0].any()
    assert not propagate(affinity, Seeds(one, one))[0].any()
    alone = propagate(affinity, Seeds(one, nothing))[0]
    assert alone[50] == 1 and 0 < alone.mean() < 0.5
