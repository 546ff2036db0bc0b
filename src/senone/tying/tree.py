"""Decision trees: greedy growth over many roots at once, then the merging of leaves."""

from __future__ import annotations

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from senone._kernels.criteria import Criterion
from senone._kernels.groups import with_dense_rows
from senone._kernels.splitting import QuestionPlan, RootSplitter
from senone.arrays import Floats, Ints, Mask, int32, offsets_of, owners
from senone.errors import require
from senone.hmm import StateMap
from senone.parallel import each
from senone.tying.clustering import agglomerate, flat_clusters
from senone.tying.forest import Forest
from senone.tying.statistics import ContextStats

MOST_CHOICES = 1000


@dataclass(frozen=True, eq=False)
class Tree:
    """`gains` are those of the splits in the order made, which are the last nodes of `state_map`.

    `questions` are their rows in their columns' questions, and `roots` (states) is what each state
    grew from. `merge_loss` is what merging leaves gave back, and `stopped` says why growth ended.
    """

    state_map: StateMap
    gains: Floats
    merge_loss: float
    stopped: str
    questions: Ints
    roots: Ints
    _tops: Ints

    def forest(self) -> Forest:
        """Its splits, if no leaves were merged."""
        require(len(self.roots) == len(self._tops) + len(self.gains), "leaves have been merged")
        children = self.state_map.children[len(self.state_map.children) - 2 * len(self.gains) :]
        before = len(self.state_map.nodes) - len(self.gains)
        splits = np.where(children >= 0, children - before, children).reshape(-1, 2)
        return Forest(self._tops, splits, self.gains, self.state_map)


def grow_tree(
    stats: ContextStats,
    questions: Sequence[Mask],
    criterion: Criterion,
    max_leaves: int,
    *,
    roots: StateMap | None = None,
    splittable: Mask | None = None,
    min_gain: float = 0.0,
    min_count: float = 0.0,
    merge: bool | float = True,
    multiple_of: int = 1,
    randomize: int = 1,
    seed: int = 0,
    jobs: int | None = None,
) -> Tree:
    """Always make the split that gains most, up to `max_leaves`.

    questions: for each column of the contexts, a mask (questions, values) of who answers yes.
    roots: a map whose states are grown further; by default there is one root.
    splittable: which of the roots may be split; by default, all.
    min_gain, min_count: a split must gain more than the one, and leave the other on each side.
    merge: pool leaves of one root while that loses no more than this; True is the least gain.
    multiple_of: then pool the cheapest, if the roots allow it, until the states are such a number.
    randomize: each node takes one of its this many best splits, drawn with `seed`.
    """
    roots = roots or StateMap.single()
    require(len(questions) == stats.contexts.shape[1], "give questions for each column")
    require(stats.rows.shape[1] == criterion.width, "the criterion is for rows of another width")
    require(np.isfinite(stats.rows.sum()), "a statistic is NaN or infinite")
    values = max(int(stats.contexts.max(initial=0)) + 1, *(mask.shape[1] for mask in questions))
    masks = [np.pad(mask, ((0, 0), (0, values - mask.shape[1]))) for mask in questions]
    require(1 <= randomize <= MOST_CHOICES, f"a node can choose among 1 to {MOST_CHOICES} splits")
    least = np.where(True if splittable is None else splittable, min_count, np.inf)
    seeds = (
        np.random.SeedSequence(seed).generate_state(roots.states, np.uint64) if randomize > 1 else 0
    )
    rules = np.broadcast(least, min_gain, randomize, seeds, np.arange(roots.states))
    splitters = _splitters(stats, masks, criterion, roots, [rule[:4] for rule in rules])
    wanted = max(0, max_leaves - roots.states)
    nodes, tops = _explore(splitters, wanted, min_gain, jobs)
    made = _best_first(nodes, tops, wanted, min_gain)

    children = np.stack([nodes["no"][made], nodes["yes"][made]], 1)
    leaves = np.setdiff1d(np.append(tops, children), made)
    states, merge_loss = np.arange(len(leaves)), 0.0
    if (merge is not False or multiple_of > 1) and len(made):
        # The weakest split lies exactly on the default limit; rounding must not decide its fate.
        limit = nodes["gain"][made].min() * (1 - 1e-9) if merge is True else merge or -np.inf
        states, merge_loss = _merge(splitters, tops, leaves, criterion, limit, multiple_of, jobs)

    places = np.zeros(len(nodes), int)
    places[made], places[leaves] = np.arange(len(made)), ~states
    firsts = offsets_of([len(mask) for mask in masks])
    columns = nodes["column"][made]
    asked, rows = np.unique(firsts[columns] + nodes["question"][made], return_inverse=True)
    partitions = np.pad(np.concatenate(masks)[asked], ((0, 0), (0, 1)))
    state_map = roots.graft(
        places[tops], np.stack([columns, rows], 1), partitions, places[children]
    )
    stopped = (
        "the tree reached its size"
        if len(made) == wanted
        else f"no split gains over {min_gain:g} and leaves a count of {min_count:g} on each side"
    )
    origins = np.empty(state_map.states, int)
    origins[states] = np.searchsorted(tops, leaves, "right") - 1
    gains, chosen = nodes["gain"][made], nodes["question"][made]
    return Tree(state_map, gains, merge_loss, stopped, chosen, origins, places[tops])


def _splitters(
    stats: ContextStats,
    masks: list[Mask],
    criterion: Criterion,
    roots: StateMap,
    rules: Sequence[tuple[Any, ...]],
) -> list[RootSplitter]:
    """`rules` are each root's least count, least gain, choices and seed."""
    contexts, counts = int32(stats.contexts), np.ascontiguousarray(stats.counts, float)
    root = roots(contexts)
    require((root >= 0).all(), "a context belongs to no root")
    by_root = np.split(
        np.argsort(root.astype(np.min_scalar_type(roots.states)), kind="stable"),
        np.cumsum(np.bincount(root, None, roots.states)),
    )
    distinct = {key: QuestionPlan(mask) for key, mask in {m.tobytes(): m for m in masks}.items()}
    plans, rows = [distinct[mask.tobytes()] for mask in masks], with_dense_rows(stats.rows)
    return [
        RootSplitter(contexts, counts, rows, index, plans, criterion, *rule)
        for index, rule in zip(by_root[:-1], rules, strict=True)
    ]


def _explore(
    splitters: list[RootSplitter], wanted: int, min_gain: float, jobs: int | None
) -> tuple[NDArray[np.void], Ints]:
    """Grow each root, on its own thread, past wherever best-first growth could go.

    Once `wanted` splits gain a threshold, as do all above them, best-first growth needs no others.
    Returns all the nodes, with their children renumbered, and the roots' places among them.
    """
    threshold, least = np.inf, np.nextafter(min_gain, np.inf)
    while True:
        each(methodcaller("deepen", threshold), splitters, jobs)
        forest = [splitter.nodes() for splitter in splitters]
        nodes = np.concatenate(forest)
        done = int((nodes["yes"] >= 0).sum())
        waiting = np.sort(nodes["gain"][(nodes["yes"] < 0) & (nodes["gain"] >= least)])[::-1]
        if done >= wanted or not len(waiting):
            break
        # Gains fall about as 1 / rank or faster, so these guesses seldom go too deep.
        guess = threshold * min(0.97, done / wanted) if done else waiting.sum() / wanted
        enough = waiting[wanted - done - 1] if len(waiting) >= wanted - done else least
        threshold = min(max(guess, enough), waiting[0])
    tops = offsets_of([len(tree) for tree in forest])
    for side in ("yes", "no"):
        nodes[side] += np.where(nodes[side] >= 0, tops[:-1].repeat(np.diff(tops)), 0)
    return nodes, tops[:-1]


def _best_first(nodes: NDArray[np.void], tops: Ints, wanted: int, min_gain: float) -> Ints:
    """The nodes that are split, in order."""
    losses, yes, no = (-nodes["gain"]).tolist(), nodes["yes"].tolist(), nodes["no"].tolist()
    heap = sorted((losses[top], top) for top in tops.tolist())
    made: list[int] = []
    while len(made) < wanted and -heap[0][0] > min_gain:
        node = heap[0][1]
        made.append(node)
        heapq.heapreplace(heap, (losses[yes[node]], yes[node]))
        heapq.heappush(heap, (losses[no[node]], no[node]))
    return np.array(made, int)


def _merge(
    splitters: list[RootSplitter],
    tops: Ints,
    leaves: Ints,
    criterion: Criterion,
    limit: float,
    multiple_of: int,
    jobs: int | None,
) -> tuple[Ints, float]:
    """Each leaf's state, and the loss."""
    bounds = np.append(np.searchsorted(leaves, tops), len(leaves))

    def merge_root(root: int) -> Floats:
        own = int32(leaves[bounds[root] : bounds[root + 1]] - tops[root])
        counts, rows = splitters[root].pooled(own)
        extra = multiple_of - 1
        return agglomerate(rows, criterion, counts=counts, max_loss=limit, extra=extra, jobs=1)

    linkages = each(merge_root, range(len(tops)), jobs)
    # A merge cannot come before those that it builds on, whatever its own loss.
    prices = np.concatenate([np.maximum.accumulate(linkage[:, 2]) for linkage in linkages])
    count = int((prices <= limit).sum())
    if (rounded := count + (len(leaves) - count) % multiple_of) <= len(prices):
        count = rounded
    root = owners(offsets_of([len(linkage) for linkage in linkages]))
    taken = np.bincount(root[np.argsort(prices, kind="stable")[:count]], minlength=len(tops))
    kept = [linkage[:number] for linkage, number in zip(linkages, taken, strict=True)]
    firsts = [
        a + flat_clusters(linkage, b - a)
        for linkage, (a, b) in zip(kept, pairwise(bounds), strict=True)
    ]
    loss = sum(float(linkage[:, 2].sum()) for linkage in kept)
    return np.unique(np.concatenate(firsts), return_inverse=True)[1], loss
