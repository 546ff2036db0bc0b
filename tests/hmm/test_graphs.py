from itertools import product

import numpy as np
import pytest

from senone.emissions import TableScorer
from senone.formats.lexicon import Entry
from senone.hmm import Graph, GraphCompiler, Hmms, Pauses, StateMap, Topology, Window
from senone.hmm.graphs import DURATION_SCALE, Pronunciations
from senone.phonology import Lexicon, PhoneSet
from senone.search.paths import Paths
from senone.search.viterbi import viterbi

ENTRIES = [
    Entry("x", ("a",), (1, 0.2, 1.5, 0.7)),
    Entry("x", ("a", "b"), (0.5, 0.6, 1, 1)),
    Entry("y", ("a", "b", "a"), (1, 0.3, 0.8, 1.2)),
    Entry("y", ("a", "b"), (0.8, 0.5, 1, 0.9)),
]
SKIPPING = Topology(np.arange(3), np.array([[0, 0.4, 0.3, 0.3], [0, 0.5, 0.5, 0], [0, 0, 0, 1]]))
LOOPING = Topology(np.arange(2), np.array([[0.5, 0.5, 0], [0.3, 0.3, 0.4]]))
TOPOLOGIES = [None, LOOPING, LOOPING, SKIPPING, Topology.left_to_right(2)]
LEXICON = Lexicon.from_entries(ENTRIES)
PHONES, HMMS, PAUSES = PhoneSet.of("ab"), Hmms.of(TOPOLOGIES), Pauses(0.5, 0.4, 1.3, 0.6)
PRONUNCIATIONS = Pronunciations(LEXICON, PHONES, PAUSES)


def random_map(rng, window):
    """Few states, so that contexts often share some. Silence and the filler ignore neighbours."""
    rows = np.array(list(product(*[range(5)] * window.width, range(3), range(4))))
    states = rng.integers(3, 6, size=len(rows))
    quiet = rows[:, window.centre] <= 2
    states[quiet] = rows[quiet, window.width]
    table = StateMap.from_table(rows, states, list(range(window.width + 2)))
    # In front of the table: is the centre quiet? If so, ask only for the HMM state.
    nodes = np.vstack(
        [[[window.centre, 1, 1], [window.width, 0, 3]], table.nodes + np.array([0, 0, 8])]
    )
    partitions = np.vstack([table.partitions, [0, 1, 1, 0, 0, 0]])
    later = np.where(table.children >= 0, table.children + 2, table.children)[1:]
    return StateMap(nodes, partitions, np.concatenate([[0, 2, 1, ~0, ~1, ~2, ~0, ~0, ~0], later]))


def sequence_cost(spoken, window, state_map, scores):
    """The best cost of one sequence of pronunciations, by dense dynamic programming."""
    offsets = PRONUNCIATIONS.offsets
    units = PHONES.units()[
        np.concatenate([PRONUNCIATIONS.units[slice(*offsets[p : p + 2])] for p in spoken])
    ]
    padded = np.pad(units[:, 0], (window.centre, window.width))
    costs = HMMS.costs(DURATION_SCALE)[0]
    entering = np.append(0, np.full(len(scores), np.inf))
    for i, (phone, position) in enumerate(units):
        count = len(TOPOLOGIES[phone].classes)
        states = state_map([[*padded[i : i + window.width], k, position] for k in range(count)])
        inside, leaving = np.full(count, np.inf), [np.inf]
        for frame, row in enumerate(scores):
            inside = (inside[:, None] + costs[phone, :count, :count]).min(0)
            inside[0] = min(inside[0], entering[frame])
            inside -= row[states]
            leaving.append((inside + costs[phone, :count, -1]).min())
        entering = leaving
    return entering[-1]


def readings(words):
    """Each way to say the words, with its cost under the lexicon."""
    variants = [[p for p, entry in enumerate(ENTRIES) if entry.word == word] for word in words]
    for chosen, pauses in product(product(*variants), product([0, 1], repeat=len(words) + 1)):
        after = [PAUSES.at_start, *(ENTRIES[p].numbers[1] for p in chosen)]
        before = [*(ENTRIES[p].numbers[2:] for p in chosen), (PAUSES.end_with, PAUSES.end_without)]
        probability, spoken = np.prod([ENTRIES[p].numbers[0] for p in chosen]), []
        for i, pause in enumerate(pauses):
            probability *= after[i] * before[i][0] if pause else (1 - after[i]) * before[i][1]
            spoken += [PRONUNCIATIONS.silence] * pause + list(chosen[i : i + 1])
        yield spoken, -np.log(probability)


@pytest.mark.parametrize(
    "window", [Window(1, 0), Window(2, 1), Window(2, 0), Window(), Window(5, 2)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_compiled_transcript_finds_the_best_of_all_readings(window, seed):
    rng = np.random.default_rng(seed)
    state_map, scores = random_map(rng, window), 2 * rng.normal(size=(18, 6)).astype("f")
    words = "".join(rng.choice(["x", "y"], 3))
    cost, spoken = min(
        (own + sequence_cost(spoken, window, state_map, scores), spoken)
        for spoken, own in readings(words)
    )
    compiler = GraphCompiler(PRONUNCIATIONS, PHONES, HMMS, state_map, window)
    chain = Graph.chain(PRONUNCIATIONS.word_numbers(LEXICON.tokenize(" ".join(words))))
    steps, found = viterbi(compiler.compile(chain, True), TableScorer(scores), np.inf, 1)
    paths = Paths.from_steps([steps, steps], np.array([0, 18]), np.array([18, 36]), PRONUNCIATIONS)
    assert found == pytest.approx(cost, abs=1e-3)
    assert paths.pronunciations.tolist() == 2 * spoken
    assert paths.lengths.sum() == 36
    np.testing.assert_array_equal(state_map(paths.contexts(PHONES, HMMS, window)), paths.states)


def test_transitions_are_relative_frequencies_within_the_topology():
    keys = np.array([[7, 4, 0], [8, 4, 1], [7, 4, 0], [8, 4, 1]])
    half = HMMS.accumulate(keys, np.array([3, 1, 5, 1]), np.array([1, -1, 1, -1]))
    updated = HMMS.update(half + half, prior_count=1e-9)
    assert updated.keys.tolist() == keys[:2].tolist()
    np.testing.assert_allclose(updated.probabilities, [[0.75, 0.25, 0, 0], [0, 0, 0, 1]], atol=1e-6)


def test_a_state_map_that_could_loop_or_overrun_is_refused():
    nodes, partitions = np.array([[0, 0, 1]]), np.array([[0, 1]])
    with pytest.raises(ValueError, match="out of order"):
        StateMap(nodes, partitions, np.array([0, 0, ~0]))
    with pytest.raises(ValueError, match="out of range"):
        StateMap(nodes, partitions, np.array([0, ~0]))
