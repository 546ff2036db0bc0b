"""Topologies, transitions, and the graphs that a search runs on."""

from senone._kernels.graph import Graph
from senone.hmm.graphs import GraphCompiler, Pauses
from senone.hmm.state_map import ABSENT, StateMap, Window
from senone.hmm.topology import Hmms, Topology, TransitionStats

__all__ = [
    "ABSENT",
    "Graph",
    "GraphCompiler",
    "Hmms",
    "Pauses",
    "StateMap",
    "Topology",
    "TransitionStats",
    "Window",
]
