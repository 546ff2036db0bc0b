import numpy as np
import pytest

from senone._kernels.search import beam_search
from senone.emissions import TableScorer
from senone.errors import InputError
from senone.hmm import Graph
from senone.search.viterbi import viterbi


def all_paths(arcs, finals, scores, node=0, frame=0):
    """(cost, [(label, frame)]) of every complete path."""
    if frame == len(scores) and np.isfinite(finals[node]):
        yield finals[node], []
    for source, target, symbol, label, cost in arcs:
        emits = symbol >= 0
        if source == node and frame + emits <= len(scores):
            own = cost - (scores[frame, symbol] if emits else 0)
            for rest, labels in all_paths(arcs, finals, scores, target, frame + emits):
                yield own + rest, [(label, frame), *labels]


def random_problem(seed):
    rng = np.random.default_rng(seed)
    arcs = []
    for label in range(11):
        source, target = rng.integers(5, size=2).tolist()
        symbol = -1 if source < target and rng.random() < 0.5 else int(rng.integers(3))
        arcs.append((source, target, symbol, label, rng.normal()))
    finals = np.where(rng.random(5) < 0.5, rng.normal(size=5), np.inf)
    return arcs, finals, 2 * rng.normal(size=(rng.integers(6), 3)).astype("f")


@pytest.mark.parametrize("seed", range(80))
def test_viterbi_equals_brute_force(seed):
    arcs, finals, scores = random_problem(seed)
    graph, paths = (
        Graph.from_arrays(*zip(*arcs, strict=True), finals),
        all_paths(arcs, finals, scores),
    )
    if not (paths := sorted(paths)):
        with pytest.raises(InputError):
            viterbi(graph, TableScorer(scores))
        return
    steps, cost = viterbi(graph, TableScorer(scores), np.inf, 1)
    assert cost == pytest.approx(paths[0][0], abs=1e-4)
    assert steps[["label", "frame"]].tolist() in [p for c, p in paths if c < cost + 1e-4]

    slacks = {}
    for total, labels in reversed(paths):
        slacks |= dict.fromkeys(labels if total < cost + 3 else [], total - cost)
    rivals = np.sort(
        beam_search(graph, TableScorer(scores), 1, np.inf, rival_beam=3)[3], order="slack"
    )
    found = {(int(r["label"]), int(r["frame"])): float(r["slack"]) for r in rivals[::-1]}
    assert found == pytest.approx(slacks, abs=1e-4)


def test_the_beam_widens_until_a_path_ends():
    dead_end, way_out = (0, 1, 0, 0, 0.0), (0, 2, 1, 1, 1e4)
    graph = Graph.from_arrays(*zip(dead_end, way_out, strict=True), [np.inf, np.inf, 0])
    steps, cost = viterbi(graph, TableScorer(np.zeros((1, 2), "f")), beam=1)
    assert (steps["label"].tolist(), cost) == ([1], 1e4)


def test_a_path_longer_than_the_frames_is_explained():
    with pytest.raises(InputError, match="needs 5 frames, not 3"):
        viterbi(Graph.chain(np.zeros(5, np.int32)), TableScorer(np.zeros((3, 1), "f")))


@pytest.mark.parametrize("rival_beam", [0, 0.5])
def test_long_searches_survive_the_collection_of_dead_paths(rng, rival_beam):
    scores = rng.normal(size=(60000, 8)).astype("f")
    loop = Graph.from_arrays(np.zeros(8), np.zeros(8), range(8), range(8), np.zeros(8), [0])
    _, cost, steps, rivals = beam_search(loop, TableScorer(scores), 1, np.inf, 2**30, rival_beam)
    np.testing.assert_array_equal(steps["label"], scores.argmax(1))
    assert cost == pytest.approx(-scores.max(1).sum(dtype=float), 1e-6)
    close = scores.max(1, keepdims=True) - scores < rival_beam
    assert len(rivals) == pytest.approx(close.sum(), abs=3)


def test_max_active_drops_the_worst_paths():
    costs = np.linspace(0, 9, 100)
    finals = [np.inf] * 100 + [0]
    fan = Graph.from_arrays(np.zeros(100), range(1, 101), np.zeros(100), range(100), costs, finals)
    scorer = TableScorer(np.zeros((1, 1), "f"))
    assert [beam_search(fan, scorer, 1, 10, most)[0] for most in (100, 10)] == [True, False]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_scores_that_are_not_finite_give_an_error(value):
    with pytest.raises(InputError, match="no path"):
        viterbi(Graph.chain(np.zeros(2, np.int32)), TableScorer(np.full((2, 1), value, "f")))


def test_bad_graphs_never_reach_the_search():
    with pytest.raises(InputError, match="arc 0"):
        Graph.from_arrays([0], [7], [0], [0], [0], [0])
    with pytest.raises(InputError, match="cycle of epsilon"):
        Graph.from_arrays([0, 1], [1, 0], [-1, -1], [0, 0], [-1, 0], [0, 0])
    with pytest.raises(ValueError, match="uses 4 states"):
        viterbi(Graph.chain(np.array([3], np.int32)), TableScorer(np.zeros((1, 2), "f")))
