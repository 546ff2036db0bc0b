from itertools import product

import numpy as np
import pytest

from senone.hmm import StateMap
from senone.tying import (
    ContextStats,
    Criterion,
    cluster_contexts,
    cross_validate,
    grow_tree,
    prune_tree,
    tabulate,
    trace,
)
from senone.tying.exhaustive import divide

GAUSSIAN = Criterion.gaussian([0.01] * 2)
GRID = np.array(list(product(range(2), range(8), range(8))))
ROOTS = StateMap.from_table(np.arange(2)[:, None], np.arange(2), [0])
QUESTIONS = [np.zeros((0, 2), bool), *[np.vstack([np.tri(8), np.eye(8)]).astype(bool)] * 2]


def truth(contexts):
    """Three classes in each of two roots."""
    return 3 * contexts[:, 0] + np.where(contexts[:, 1] < 4, 0, 1 + (contexts[:, 2] < 2))


def sample(rng, contexts=GRID, frames=20):
    points = 3.0 * truth(contexts).repeat(frames)[:, None] + rng.normal(
        size=(frames * len(contexts), 2)
    )
    starts = frames * np.arange(len(contexts))
    return ContextStats.accumulate(points, contexts, starts, np.full(len(contexts), frames))


def same_partition(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


def tree_of(stats, size=40, **options):
    return grow_tree(stats, QUESTIONS, GAUSSIAN, size, roots=ROOTS, merge=False, **options)


def test_a_held_out_gain_is_the_likelihood_of_the_other_frames(rng):
    train, test = sample(rng), sample(rng)
    tree = tree_of(train, 9)

    def likelihood(states):
        (n, rows), (m, other) = (
            own.pooled(states(own.contexts), states.states) for own in (train, test)
        )
        mean, variance = (
            rows[:, :2] / n[:, None],
            rows[:, 2:] / n[:, None] - (rows[:, :2] / n[:, None]) ** 2,
        )
        scatter = other[:, 2:] - 2 * mean * other[:, :2] + m[:, None] * mean**2
        return -(scatter / variance + m[:, None] * np.log(variance)).sum() / 2

    gains = tree.forest().held_out_gains(train, test, GAUSSIAN)
    assert gains.sum() == pytest.approx(likelihood(tree.state_map) - likelihood(ROOTS), 1e-3)


@pytest.mark.parametrize(
    "grow",
    [lambda s: tree_of(s).forest(), lambda s: cluster_contexts(s, GAUSSIAN, ROOTS, [0, 1, 2])],
)
def test_cross_validation_finds_the_true_size(rng, grow):
    gains = cross_validate([(sample(rng), sample(rng)) for _ in range(4)], grow, GAUSSIAN)
    assert ROOTS.states + gains.argmax() == 6


@pytest.mark.parametrize("exhaustive", [False, True])
def test_tables_find_the_classes_and_back_off(rng, exhaustive):
    stats = sample(rng, GRID[(GRID[:, 1] + GRID[:, 2]) % 3 > 0])
    forest = cluster_contexts(stats, GAUSSIAN, ROOTS, [0, 1, 2])
    if exhaustive:
        forest = divide(forest, forest.table(stats), GAUSSIAN, 10, 0)
    nearest, _ = tabulate(forest, stats, GAUSSIAN, ROOTS, 6, mover=GAUSSIAN, similar=tree_of(stats))
    assert same_partition(nearest(GRID), truth(GRID))

    whole, roots = tabulate(forest, stats, GAUSSIAN, ROOTS, 8)
    seen = (GRID[:, 1] + GRID[:, 2]) % 3 > 0
    assert same_partition(whole(GRID), np.where(seen, truth(GRID), 6 + GRID[:, 0]))
    assert (roots[whole(GRID)] == GRID[:, 0]).all()


def test_randomised_trees_differ_by_seed_and_not_by_threads(rng):
    stats = sample(rng)
    states = [
        tree_of(stats, randomize=top, seed=seed, jobs=jobs).state_map(GRID).tolist()
        for top, seed, jobs in [(5, 1, 1), (5, 1, 3), (5, 2, 1), (1, 1, 1), (1, 2, 1)]
    ]
    assert states[0] == states[1] != states[2] != states[3] == states[4]


def test_a_randomised_split_is_one_of_the_best(rng):
    stats = sample(rng, GRID[:64])
    gains = set()
    for column, question in product((1, 2), QUESTIONS[1][:7]):
        sides = stats.pooled(question[stats.contexts[:, column]].astype(int), 2)
        gains.add(GAUSSIAN(*sides).sum() - GAUSSIAN(*stats.pooled(np.zeros(64, int), 1))[0])
    questions = [QUESTIONS[0], QUESTIONS[1][:7], QUESTIONS[1][:7]]
    drawn = {
        grow_tree(stats, questions, GAUSSIAN, 2, randomize=3, seed=s).gains[0] for s in range(30)
    }
    assert sorted(drawn) == pytest.approx(sorted(gains)[-3:])


def test_a_trace_ends_in_the_contexts_state(rng):
    state_map = tree_of(sample(rng)).state_map
    for context, state in zip(GRID.tolist(), state_map(GRID), strict=True):
        answers, reached = trace(state_map, context)
        assert reached == state
        assert all(answer.branches[context[answer.column]] == answer.branch for answer in answers)


def test_pruning_keeps_the_states_of_the_targets_contexts(rng):
    source = tree_of(sample(rng)).state_map
    translations = [np.array([1, 0]), rng.permutation(8), rng.permutation(8)]
    translated = np.stack(
        [own[column] for own, column in zip(translations, GRID.T, strict=True)], 1
    )
    seen, examples = np.flatnonzero(GRID[:, 0] == 0)[:9], np.array([[0, -1, -1], [1, -1, -1]])
    pruned, origins = prune_tree(source, translations, ROOTS, examples, GRID[seen], np.ones(9))
    # The second root has no contexts, so it keeps all its branches.
    kept = np.append(seen, np.flatnonzero(GRID[:, 0] == 1))
    assert (origins[pruned(GRID[kept])] == source(translated[kept])).all()
    assert set(pruned(GRID)) == set(pruned(GRID[kept])) == set(range(pruned.states))
    assert pruned.states < source.states
