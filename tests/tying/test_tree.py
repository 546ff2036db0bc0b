from itertools import combinations

import numpy as np
import pytest

from senone.errors import InputError
from senone.hmm import StateMap
from senone.tying import ContextStats, Criterion, agglomerate, grow_tree, learn_questions

FLOOR = 0.3


def score(count, row):
    sums, squares = np.split(row / count, 2)
    variances = squares - sums**2
    floored = np.maximum(variances, FLOOR)
    return -0.5 * count * (variances / floored + np.log(2 * np.pi * floored)).sum()


def random_stats(rng, dim, count=150):
    contexts = rng.integers(7, size=(count, 3))
    frames = rng.normal(size=(3, 7, dim))[np.arange(3), contexts].sum(1).repeat(4, 0)
    frames += rng.normal(size=frames.shape) / 2
    contexts[contexts[:, 1] == 0, 2] = -1
    return ContextStats.accumulate(frames, contexts, 4 * np.arange(count), np.full(count, 4))


def pooled_score(stats, members):
    return score(stats.counts[members].sum(), stats.rows[members].sum(0))


def plain_tree(stats, questions, leaves, size, min_count):
    """Tries every question at every leaf, each time. Returns the leaves and the gains."""
    gains = []
    while len(leaves) < size:
        options = []
        for number, leaf in enumerate(leaves):
            for column, values in enumerate(stats.contexts[leaf].T):
                for question in questions[column] if values.min() >= 0 else []:
                    sides = leaf[question[values]], leaf[~question[values]]
                    if min(stats.counts[side].sum() for side in sides) >= min_count:
                        gain = sum(pooled_score(stats, s) for s in sides) - pooled_score(
                            stats, leaf
                        )
                        options.append((gain, number, sides))
        if not options:
            break
        gain, number, sides = max(options, key=lambda option: option[0])
        leaves[number : number + 1] = sides
        gains.append(gain)
    return leaves, gains


@pytest.mark.parametrize("dim", [1, 3, 8, 39])
def test_the_gaussian_criterion_matches_numpy(isa, rng, dim):
    stats = random_stats(rng, dim)
    rows = stats.rows * np.repeat([1, 1e12], dim) ** (np.arange(len(stats.rows)) % 2)[:, None]
    expected = [score(*pair) for pair in zip(stats.counts, rows, strict=True)]
    np.testing.assert_allclose(Criterion.gaussian([FLOOR] * dim)(stats.counts, rows), expected)


@pytest.mark.parametrize(("dim", "size", "min_count"), [(1, 9, 1), (5, 25, 12), (13, 999, 50)])
def test_growth_equals_the_plain_greedy_search(isa, rng, dim, size, min_count):
    stats, questions = random_stats(rng, dim), list(rng.random((3, 12, 7)) < 0.35)
    roots = StateMap.from_table(np.arange(7)[:, None], np.arange(7) // 4, [1])
    criterion = Criterion.gaussian([FLOOR] * dim)
    tree = grow_tree(
        stats, questions, criterion, size, roots=roots, min_count=min_count, merge=False
    )
    tops = [np.flatnonzero(roots(stats.contexts) == root) for root in range(2)]
    leaves, gains = plain_tree(stats, questions, tops, size, min_count)
    states = tree.state_map(stats.contexts)
    found = [np.flatnonzero(states == state) for state in range(tree.state_map.states)]
    assert set(map(tuple, found)) == set(map(tuple, leaves))
    np.testing.assert_allclose(tree.gains, gains, 1e-8)
    assert ("reached its size" in tree.stopped) == (len(leaves) == size)


def test_merging_loses_what_it_says_and_every_context_has_a_state(rng):
    stats, criterion = random_stats(rng, 2, 600), Criterion.gaussian([FLOOR] * 2)
    tree = grow_tree(stats, [np.eye(7, dtype=bool)] * 3, criterion, 60)
    total = criterion(*stats.pooled(tree.state_map(stats.contexts), tree.state_map.states)).sum()
    assert tree.state_map.states < 60
    assert total - pooled_score(stats, slice(None)) == pytest.approx(
        tree.gains.sum() - tree.merge_loss
    )
    assert tree.state_map(rng.integers(-1, 99, size=(500, 3))).min() >= 0


@pytest.mark.parametrize("seed", range(4))
def test_agglomeration_equals_the_naive_algorithm(isa, seed):
    stats = random_stats(np.random.default_rng(seed), 3, 14)
    clusters, expected = {i: [i] for i in range(len(stats.counts))}, []
    while len(clusters) > 1:
        scores = {name: pooled_score(stats, members) for name, members in clusters.items()}
        loss, a, b = min(
            (scores[a] + scores[b] - pooled_score(stats, clusters[a] + clusters[b]), a, b)
            for a, b in combinations(clusters, 2)
        )
        union = clusters[len(stats.counts) + len(expected)] = clusters.pop(a) + clusters.pop(b)
        expected.append([a, b, loss, len(union)])
    linkage = agglomerate(stats.rows, Criterion.gaussian([FLOOR] * 3), counts=stats.counts)
    np.testing.assert_allclose(linkage, expected, atol=1e-9)


def test_learned_questions_find_the_classes():
    means = np.array([0, 9, 0.1, 9.1, 0.2, 0])
    counts = np.array([10, 10, 10, 10, 10, 0.0])
    rows = counts[:, None] * np.stack([means, means**2 + 1], 1)
    sets = [
        np.flatnonzero(q).tolist() for q in learn_questions(counts, rows, Criterion.gaussian([0.1]))
    ]
    assert [0, 2, 4] in sets
    assert [1, 3] in sets
    assert [members for members in sets if 5 in members] == [[5]]


def test_context_statistics_add(rng):
    frames, contexts = rng.normal(size=(40, 2)), rng.integers(-1, 2, size=(40, 2))
    whole, first, second = (
        ContextStats.accumulate(frames, contexts[part], np.arange(40)[part], np.ones(40)[part])
        for part in (slice(None), slice(9), slice(9, None))
    )
    np.testing.assert_array_equal((first + second).contexts, whole.contexts)
    np.testing.assert_allclose((first + second).rows, whole.rows)
    with pytest.raises(InputError, match="negative"):
        ContextStats(whole.contexts, -whole.counts, whole.rows)
