import cv2
import numpy as np
import pytest
from scipy.sparse import csgraph

from salstream.saliency.gwb.crf import COLD_ITERATIONS, Crf, CrfSettings
from salstream.saliency.gwb.histograms import BIN_OF, BINS, Histograms, local_binary_patterns
from salstream.saliency.gwb.likelihood import (
    DESPECKLE,
    HISTOGRAM_FLOOR,
    PRIOR_CLIP,
    SIGMA_GEO,
    geodesic_weights,
    likelihood_ratios,
    log_odds,
    posterior,
    region_distances,
)
from salstream.saliency.gwb.similarity import RegionSimilarity
from salstream.saliency.gwb.weights import SimilarityWeights
from tests.saliency.scenes import GRID, dense, segmented

EVERYTHING = np.ones(GRID.count, bool)


def histograms_of(index):
    planes, regions, *_ = segmented(index)
    histograms = Histograms(GRID.count)
    assert histograms.update(planes, local_binary_patterns(planes[0]), regions).all()
    return histograms.values


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 1), (7, 70)])
def test_patterns_compare_each_pixel_with_its_ring(shape):
    light = np.random.default_rng(0).integers(0, 5, shape, np.uint8)
    padded = np.pad(light, 1, "edge")
    ring = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]
    bits = [padded[y : y + shape[0], x : x + shape[1]] >= light for y, x in ring]
    wanted = sum(bit.astype(int) << i for i, bit in enumerate(bits))
    np.testing.assert_array_equal(local_binary_patterns(light), wanted)


def test_the_58_uniform_patterns_keep_out_of_the_shared_bin():
    uniform = np.array(
        [(code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 for code in range(256)]
    )
    assert uniform.sum() == 58 and BIN_OF.max() < BINS
    assert len(set(BIN_OF[3, ~uniform])) == 1
    assert not set(BIN_OF[3, uniform]) & set(BIN_OF[3, ~uniform])


def test_histograms_count_each_regions_pixels():
    planes, regions, *_ = segmented(0)
    channels = [*planes[:3], local_binary_patterns(planes[0])]
    for n, found in enumerate(histograms_of(0)):
        inside = regions.labels == n
        counts = [
            np.bincount(b[c[inside]], minlength=BINS) for b, c in zip(BIN_OF, channels, strict=True)
        ]
        np.testing.assert_allclose(found, np.concatenate(counts) / inside.sum(), atol=1e-6)


@pytest.mark.parametrize("two_layers", [False, True])
def test_links_follow_equations_7_to_9(two_layers):
    graph, values = segmented(1)[2], histograms_of(1)
    links = RegionSimilarity(GRID.count, two_layers=two_layers).update(graph, values, EVERYTHING)
    borders = dense(graph, graph.lengths)
    linked = np.triu(borders + two_layers * borders @ borders, 1) > 0
    p, q = values[:, None].astype(float), values[None]
    chi = ((p - q) ** 2 / (p + q + 1e-12)).reshape(*linked.shape, 4, BINS).sum(axis=-1) / 2
    perimeters = borders.sum(axis=1)
    shared = borders / np.minimum.outer(perimeters, perimeters)
    features = [1 - chi[..., :3].mean(axis=-1), 1 - chi[..., 3], shared]
    for found, wanted in zip(links.features.T, features, strict=True):
        np.testing.assert_allclose(dense(links, found), wanted * linked, atol=1e-5)
    phi = np.tensordot([8.99, 2.25, 1.40], features, 1) - 3.28
    costs = dense(links, links.costs(SimilarityWeights()))
    np.testing.assert_allclose(costs, (1 - 1 / (1 + np.exp(-phi))) * linked, atol=1e-5)


def test_links_carried_over_equal_links_made_afresh():
    rng, values = np.random.default_rng(0), histograms_of(0).copy()
    similarity = RegionSimilarity(GRID.count)
    for index in [0, 0, 1, 2, 2, 3]:
        changed, graph = rng.random(GRID.count) < 0.2, segmented(index)[2]
        values[changed] = histograms_of(rng.integers(4))[changed]
        fresh = RegionSimilarity(GRID.count).update(graph, values, EVERYTHING)
        np.testing.assert_array_equal(
            similarity.update(graph, values, changed).features, fresh.features
        )


def test_geodesic_weights_follow_equations_10_to_13():
    links = RegionSimilarity(GRID.count).update(segmented(0)[2], histograms_of(0), EVERYTHING)
    paths = csgraph.dijkstra(dense(links, links.costs(SimilarityWeights())), directed=False)
    salient = np.random.default_rng(0).random(GRID.count) < 0.3
    classes = np.stack([salient, ~salient])
    wanted = classes @ np.exp(-(paths**2) / (2 * SIGMA_GEO**2)) * classes
    found = geodesic_weights(region_distances(links, SimilarityWeights()), classes)
    np.testing.assert_allclose(found, wanted, rtol=3e-3)


def test_the_posterior_follows_equations_1_to_3_and_14():
    planes, values, rng = segmented(2)[0], histograms_of(2), np.random.default_rng(0)
    patterns = local_binary_patterns(planes[0])
    weights = rng.random((2, GRID.count), np.float32) ** 8
    prior = rng.random(patterns.shape, np.float32).round(1)
    mixed = (weights / weights.sum(axis=1, keepdims=True) @ values).reshape(2, 4, BINS)
    bins = [table[channel] for table, channel in zip(BIN_OF, [*planes[:3], patterns], strict=True)]
    salient, background = (
        np.prod([m[c][bins[c]] + HISTOGRAM_FLOOR for c in range(4)], 0) for m in mixed
    )
    ratio = np.exp(cv2.blur(np.log(salient / background), DESPECKLE))
    p = prior.clip(PRIOR_CLIP, 1 - PRIOR_CLIP)
    for trust, odds in (0, p / (1 - p) * ratio), (1, (p / (1 - p)) ** 2 * ratio**0.6):
        ratios = likelihood_ratios(values, weights)
        found = posterior(log_odds(prior), planes, patterns, ratios, trust)
        np.testing.assert_allclose(found, odds / (1 + odds), atol=2e-4)


def crf_inputs(count, looks, seed=0):
    rng = np.random.default_rng(seed)
    positions = rng.random((2, count), np.float32)
    left = positions[0] < 0.5
    features = (0.3 * left + 0.3 * rng.random((looks, count)) / looks**0.5).astype(np.float32)
    return positions, features, (0.25 + 0.2 * left + 0.35 * rng.random(count)).astype(np.float32)


def plain_crf(positions, looks, unary, settings):
    def normalised(*features):
        stacked = np.concatenate(features).astype(float)
        kernel = np.exp(-np.square(stacked[:, None] - stacked[:, :, None]).sum(axis=0) / 2)
        return kernel / np.sqrt(np.outer(kernel.sum(axis=0), kernel.sum(axis=0)))

    pairwise = settings.appearance_weight * normalised(
        positions / settings.theta_alpha, looks / settings.theta_beta
    ) + settings.smoothness_weight * normalised(positions / settings.theta_gamma)
    clipped = unary.clip(settings.unary_clip, 1 - settings.unary_clip)
    q = prior = np.stack([clipped, 1 - clipped])
    for _ in range(COLD_ITERATIONS):
        q = prior * np.exp(-q[::-1] @ pairwise)  # Potts: pay for neighbours with the other label
        q /= q.sum(axis=0)
    return q[0]


@pytest.mark.parametrize("count, looks", [(1, 3), (63, 1), (64, 3), (130, 35), (400, 3)])
def test_the_crf_is_exact_mean_field(count, looks):
    inputs, settings = crf_inputs(count, looks), CrfSettings()
    found = Crf(count, settings).infer(*inputs, np.ones(count, bool))
    np.testing.assert_allclose(found, plain_crf(*inputs, settings), atol=2e-3)


def test_kernel_rows_carried_over_equal_rows_made_afresh():
    first, second = crf_inputs(90, 7), crf_inputs(90, 7, seed=1)
    changed = np.arange(90) % 4 == 0
    mixed = [np.where(changed, new, old) for new, old in zip(second, first, strict=True)]
    results = []
    for recomputed in changed, np.ones(90, bool):
        crf = Crf(90, CrfSettings())
        crf.infer(*first, changed)
        results.append(crf.infer(*mixed, recomputed))
    np.testing.assert_allclose(*results, atol=1e-5)
