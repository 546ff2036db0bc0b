from itertools import combinations, product

import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import pdist
from scipy.stats import entropy

from senone.errors import InputError
from senone.tying import (
    Criterion,
    agglomerate,
    best_split,
    custom_criterion,
    distances,
    improve_classes,
    pairwise,
)


def bits(counts):
    return entropy(counts, base=2) if counts.any() else 0.0


def shares(counts):
    return counts / counts.sum()


ORACLES = {
    "entropy": lambda f, g: bits(shares(f) + shares(g)) - bits(f) / 2 - bits(g) / 2,
    "weighted-entropy": lambda f, g: (
        (f + g).sum() * bits(f + g) - f.sum() * bits(f) - g.sum() * bits(g)
    ),
    "kullback-leibler": lambda f, g: entropy(f, g, 2) + entropy(g, f, 2),
    "overlap": lambda f, g: 1 - np.minimum(shares(f), shares(g)).sum(),
}


def histograms(rng, count, bins):
    """Flat and peaked, rare and common, and two nearly alike."""
    rows = rng.gamma(rng.choice([0.2, 50], (count, 1)), size=(count, bins)) + 1e-9
    rows[1] = rows[0] * rng.uniform(0.99, 1.01, bins)
    return rows * 10 ** rng.uniform(-1, 4, (count, 1))


def test_the_lectures_examples():
    assert pairwise([[1 / 2, 1 / 2], [3 / 4, 1 / 4]], "entropy") == pytest.approx(0.049, abs=5e-4)
    assert pairwise([[1, 0], [0, 1], [1, 0]], "entropy") == pytest.approx([1, 0, 1])
    assert pairwise([[1, 0], [0, 1], [2, 0]], "kullback-leibler").tolist() == [np.inf, 0, np.inf]
    assert pairwise([[3, 1], [0, 0]]) == 0


@pytest.mark.parametrize("metric", ORACLES)
@pytest.mark.parametrize("bins", [2, 19, 256])
@pytest.mark.parametrize(("small", "tolerance"), [(1e9, 1e-6), (0, 1e-4)])
def test_distances_match_scipy(isa, rng, monkeypatch, metric, bins, small, tolerance):
    monkeypatch.setattr(distances, "_SMALL", small)
    rows = histograms(rng, 9, bins)
    np.testing.assert_allclose(
        pairwise(rows, metric), pdist(rows, ORACLES[metric]), tolerance, 1e-8
    )


@pytest.mark.parametrize("metric", ["entropy", "weighted-entropy"])
@pytest.mark.parametrize("bins", [3, 40, 700])
def test_rows_with_empty_bins_are_as_near_as_promised(isa, rng, monkeypatch, metric, bins):
    rows = histograms(rng, 50, bins) * (rng.random((50, bins)) < rng.random((50, 1)))
    rows[:, 0] += 1
    rows[2], rows[20] = rows[3] * rng.uniform(0.8, 1.2, bins), rows[20] * (metric == "entropy")
    exact = pairwise(rows, metric)
    monkeypatch.setattr(distances, "_SMALL", 0)
    np.testing.assert_allclose(pairwise(rows, metric), exact, 1e-4, 1e-8)


def test_threads_and_bands_fill_the_whole_matrix(rng, monkeypatch):
    monkeypatch.setattr(distances, "_BINS_A_THREAD", 100)
    rows = rng.random((70, 5))
    np.testing.assert_allclose(
        pairwise(rows, "entropy", jobs=3), pdist(rows, "jensenshannon") ** 2 / np.log(2)
    )


def test_the_gaussian_distance_is_the_likelihood_lost(rng):
    frames = [rng.normal(mean, 1 + mean, (30, 2)) for mean in range(3)]
    rows = [np.append(own.sum(0), (own**2).sum(0)) for own in frames]

    def cost(own):
        return len(own) * np.log(own.var(0)).sum() / 2

    expected = [
        cost(np.vstack(pair)) - cost(pair[0]) - cost(pair[1]) for pair in combinations(frames, 2)
    ]
    np.testing.assert_allclose(pairwise(rows, "gaussian", counts=[30] * 3), expected)


@pytest.mark.parametrize("metric", ORACLES)
def test_merges_equal_the_naive_algorithms(isa, rng, metric):
    rows = histograms(rng, 11, 6)
    clusters, expected = {i: (row, 1) for i, row in enumerate(rows)}, []
    while len(clusters) > 1:
        loss, a, b = min(
            (ORACLES[metric](clusters[a][0], clusters[b][0]), a, b)
            for a, b in combinations(clusters, 2)
        )
        (one, m), (other, n) = clusters.pop(a), clusters.pop(b)
        clusters[len(rows) + len(expected)] = one + other, m + n
        expected.append([a, b, loss, m + n])
    linkage = agglomerate(rows, metric)
    assert is_valid_linkage(linkage)
    np.testing.assert_allclose(linkage, expected, 1e-6, 1e-9)


def test_infinitely_distant_rows_still_make_a_whole_linkage():
    assert agglomerate(np.eye(4), "kullback-leibler")[:, 3].max() == 4


def own_entropy(count, row):
    total = 0.0
    for value in row:
        if value > 0:
            total += value * np.log(value / count)
    return total


def test_a_users_functions_run_in_the_kernels(rng):
    rows = histograms(rng, 12, 5)
    own, built_in = agglomerate(rows, custom_criterion(own_entropy, 5)), agglomerate(rows)
    np.testing.assert_allclose(own, built_in * [1, 1, np.log(2), 1], 1e-5, 1e-8)
    np.testing.assert_allclose(
        pairwise(rows, lambda a, b: np.abs(a - b).sum()), pdist(rows, "cityblock")
    )
    with pytest.raises(InputError, match="outside its row"):
        custom_criterion(lambda count, row: row[5], 5)
    with pytest.raises(InputError, match="cannot compile"):
        custom_criterion(lambda count, row: len(bits.__doc__ or repr(object())), 5)
    with pytest.raises(InputError, match="NaN"):
        agglomerate(rows, lambda a, b: np.nan)


def total_score(rows, classes):
    return sum(
        own_entropy(rows[classes == k].sum(), rows[classes == k].sum(0)) for k in set(classes)
    )


@pytest.mark.parametrize("min_count", [0, 20])
def test_the_exhaustive_split_is_the_best(isa, rng, min_count):
    rows = rng.gamma(1, 2, (8, 3))
    sides = [np.array(side) for side in product([0, 1], repeat=8) if 0 < sum(side) < 8]
    allowed = [s for s in sides if min(rows[s == 0].sum(), rows[s == 1].sum()) >= min_count]
    best = max(total_score(rows, side) for side in allowed)
    side, gain = best_split(rows, Criterion.entropy(3), min_count=min_count)
    assert total_score(rows, side) == pytest.approx(best)
    assert gain == pytest.approx(best - total_score(rows, np.zeros(8)))


def test_moves_end_where_no_move_gains(isa, rng):
    rows, start = rng.gamma(1, 5, (25, 4)), np.arange(25) % 4
    classes = improve_classes(rows, start, Criterion.entropy(4))
    reached = total_score(rows, classes)
    assert reached > total_score(rows, start)
    assert set(classes) == set(start)
    for row, other in product(range(25), range(4)):
        assert total_score(rows, np.where(np.arange(25) == row, other, classes)) <= reached + 1e-6


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: pairwise([[1, -1], [1, 1]]), "row 0 has a negative count"),
        (lambda: agglomerate([[1, np.nan], [1, 1]]), "NaN"),
        (lambda: pairwise([[1, 1], [0, 0]], "overlap"), "row 1 has no counts"),
        (lambda: pairwise([[1, 1]], "cosine"), "the distances are"),
        (lambda: pairwise([[1, 1]], "gaussian", counts=[-1]), "negative"),
        (lambda: pairwise(np.broadcast_to(1.0, (5_000_000, 4))), "GB of memory"),
        (lambda: agglomerate(np.broadcast_to(1.0, (5_000_000, 4))), "GB of memory"),
        (lambda: best_split(np.ones((100, 2)), Criterion.entropy(2)), r"2\^99 - 1 two-way splits"),
    ],
)
def test_bad_input_is_refused(call, problem):
    with pytest.raises(InputError, match=problem):
        call()
