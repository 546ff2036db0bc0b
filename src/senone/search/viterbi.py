"""The best complete path through a graph, with a beam that widens until there is one."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from senone._kernels.search import beam_search
from senone.emissions import Scorer
from senone.errors import InputError, require
from senone.hmm import Graph

ACOUSTIC_SCALE = 0.1
Steps = NDArray[np.void]


def too_long(needed: int, frames: int) -> str:
    return f"the transcript is too long for its audio: it needs {needed} frames, not {frames}"


def viterbi(
    graph: Graph, scorer: Scorer, beam: float = 10.0, acoustic_scale: float = ACOUSTIC_SCALE
) -> tuple[Steps, float]:
    """The path's labelled arcs, as records of `symbol`, `label` and `frame`, and its cost.

    The cost is the graph's less the scaled log-likelihood, and `beam` is in the same units.
    """
    for width in (beam, 4 * beam, 16 * beam, math.inf):
        complete, cost, steps, _ = beam_search(graph, scorer, acoustic_scale, width)
        if complete:
            return steps, cost
        needed = graph.fewest_symbols() or 0
        require(needed <= scorer.frames, too_long(needed, scorer.frames))
    raise InputError(f"no path through the transcript lasts {scorer.frames} frames")
