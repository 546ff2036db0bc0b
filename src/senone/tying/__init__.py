"""State tying, on rows of integers and rows of statistics. It knows no phonetics."""

from senone._kernels.criteria import Criterion
from senone.tying.clustering import agglomerate, learn_questions
from senone.tying.statistics import ContextStats
from senone.tying.tree import Tree, grow_tree

__all__ = ["ContextStats", "Criterion", "Tree", "agglomerate", "grow_tree", "learn_questions"]
