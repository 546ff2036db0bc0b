"""Tying with no questions: a table of the seen contexts, and a back-off for all the others."""

from __future__ import annotations

import numpy as np

from senone._kernels.criteria import Criterion
from senone.arrays import Floats, Ints, int32, offsets_of, sum_by
from senone.errors import require
from senone.hmm import StateMap
from senone.parallel import each
from senone.tying.clustering import agglomerate, improve_classes
from senone.tying.distances import Metric, space_of
from senone.tying.forest import Forest
from senone.tying.statistics import ContextStats
from senone.tying.tree import Tree

# Clustering takes the square of this. Rarer contexts back off.
_MOST_IN_A_ROOT = 1500


def cluster_contexts(
    stats: ContextStats,
    metric: Metric,
    roots: StateMap,
    columns: list[int],
    least: float = 0.0,
    jobs: int | None = None,
) -> Forest:
    """Merge each root's contexts bottom-up, and rank the merges of all the roots together.

    The contexts must differ in `columns`. One that lacks any of those, or has a count under
    `least`, is left out. The forest has a top for each root that is left with a context.
    """
    root = roots(stats.contexts)
    usable = (stats.counts >= least) & (stats.counts > 0) & (root >= 0)
    usable &= (stats.contexts[:, columns] >= 0).all(1)
    require(usable.any(), "no context has been seen often enough to cluster")
    order = np.flatnonzero(usable)[np.lexsort((-stats.counts[usable], root[usable]))]
    groups = [
        g[:_MOST_IN_A_ROOT] for g in np.split(order, np.flatnonzero(np.diff(root[order])) + 1)
    ]
    linkages = each(
        lambda own: agglomerate(stats.rows[own], metric, counts=stats.counts[own], jobs=1),
        groups,
        jobs,
    )
    # A merge cannot come before those that it builds on, whatever its own distance.
    prices = np.concatenate([np.maximum.accumulate(linkage[:, 2]) for linkage in linkages])
    ranked = np.argsort(prices, kind="stable")[::-1]
    splits = np.split(np.argsort(ranked), offsets_of([len(own) for own in linkages])[1:-1])
    firsts = offsets_of([len(own) for own in groups])
    names = [np.append(~np.arange(*firsts[i : i + 2]), own) for i, own in enumerate(splits)]
    children = [name[own[:, :2].astype(int)] for name, own in zip(names, linkages, strict=True)]
    contexts = stats.contexts[np.concatenate(groups)][:, columns]
    return Forest(
        np.array([name[-1] for name in names]),
        np.concatenate(children)[ranked],
        prices[ranked],
        StateMap.from_table(contexts, np.arange(len(contexts)), columns),
    )


def tabulate(
    forest: Forest,
    stats: ContextStats,
    metric: Metric,
    roots: StateMap,
    size: int,
    *,
    min_gain: float = 0.0,
    min_count: float = 0.0,
    mover: Criterion | None = None,
    similar: Tree | None = None,
    jobs: int | None = None,
) -> tuple[StateMap, Ints]:
    """Cut a forest into at most `size` states. Returns their map, and each state's root.

    A class under `min_count` is given up. With `mover`, leaves then move between the classes of
    their root while that criterion gains. A context in no class gets a state for its whole root;
    or, given a tree of `similar` contexts on the same roots, the class nearest to its leaf there.
    """
    table, seen = forest.table(stats), forest.leaf_of(stats.contexts)
    leaf_roots = np.empty(forest.leaves, int)
    leaf_roots[seen[seen >= 0]] = roots(stats.contexts[seen >= 0])
    room = size - roots.states + (len(forest.tops) if similar else 0)
    classes = forest.cut(_splits_for(forest, table[:, 0], room, min_gain, min_count))
    large = sum_by(classes, table[:, 0], classes.max() + 1) >= min_count
    classes = np.where(large[classes] & (room >= len(forest.tops)), classes, -1)

    def move(root: int) -> None:
        own = np.flatnonzero((leaf_roots == root) & (classes >= 0))
        if mover and len(own):
            classes[own] = improve_classes(
                table[own, 1:], classes[own], mover, counts=table[own, 0], min_count=min_count
            )

    each(move, range(roots.states), jobs)
    kept = classes >= 0
    _, firsts, classes[kept] = np.unique(classes[kept], return_index=True, return_inverse=True)
    class_roots = leaf_roots[kept][firsts]
    whole = np.setdiff1d(np.arange(roots.states), class_roots if similar else [])
    fallbacks = np.full(roots.states, -1)
    fallbacks[whole] = len(class_roots) + np.arange(len(whole))
    if similar:
        pooled = sum_by(classes[kept], table[kept], len(class_roots))
        nearest = _nearest(similar, stats, pooled, class_roots, metric)
        back_off = similar.state_map.renumbered(
            np.where(nearest >= 0, nearest, fallbacks[similar.roots])
        )
    else:
        back_off = roots.renumbered(fallbacks)
    state_map = forest.leaf_of.renumbered(classes).otherwise(back_off) if kept.any() else back_off
    return state_map, np.append(class_roots, whole)


def _splits_for(
    forest: Forest, counts: Floats, size: int, min_gain: float, min_count: float
) -> int:
    """How many splits come nearest to leaving `size` classes of `min_count`."""
    large = (forest.sums(counts) >= min_count).astype(int)
    steps = large[forest.children].sum(1) - large[: len(forest.children)]
    gaining = np.logical_and.accumulate(forest.gains > min_gain)
    sizes = np.cumsum(np.append(large[forest.tops].sum(), steps[gaining]))
    return int(np.minimum(sizes, size).argmax())


def _nearest(
    tree: Tree, stats: ContextStats, classes: Floats, class_roots: Ints, metric: Metric
) -> Ints:
    """For each of the tree's states, the nearest class of its root, or -1 if that has none."""
    states = np.column_stack(stats.pooled(tree.state_map(stats.contexts), len(tree.roots)))
    states[states[:, 0] == 0] = states.mean(0)
    table, nearest = np.vstack([classes, states]), np.full(len(states), -1)
    space = space_of(table[:, 1:], metric, table[:, 0])
    for root in np.unique(class_roots):
        own, choices = np.flatnonzero(tree.roots == root), np.flatnonzero(class_roots == root)
        nearest[own] = choices[space.between(int32(own + len(classes)), int32(choices)).argmin(1)]
    return nearest
