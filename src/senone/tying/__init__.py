"""State tying, on rows of integers and rows of statistics. It knows no phonetics."""

from senone._kernels.criteria import Criterion
from senone.tying.clustering import agglomerate, improve_classes, learn_questions
from senone.tying.compiled import custom_criterion
from senone.tying.distances import pairwise
from senone.tying.exhaustive import best_split
from senone.tying.forest import Forest, cross_validate
from senone.tying.specialisation import prune_tree
from senone.tying.statistics import ContextStats
from senone.tying.tables import cluster_contexts, tabulate
from senone.tying.tracing import trace
from senone.tying.tree import Tree, grow_tree

__all__ = [
    "ContextStats",
    "Criterion",
    "Forest",
    "Tree",
    "agglomerate",
    "best_split",
    "cluster_contexts",
    "cross_validate",
    "custom_criterion",
    "grow_tree",
    "improve_classes",
    "learn_questions",
    "pairwise",
    "prune_tree",
    "tabulate",
    "trace",
]
