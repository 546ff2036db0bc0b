"""Why a context has its state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from senone.arrays import Ints
from senone.errors import require
from senone.hmm import StateMap
from senone.hmm.state_map import NO_STATE


class Answer(NamedTuple):
    """At `node`, the context's value in `column` took `branch`. `branches` (values + 1) are those
    of every value, as in `StateMap.partitions`.
    """

    node: int
    column: int
    branches: Ints
    branch: int


def trace(state_map: StateMap, context: Sequence[int]) -> tuple[list[Answer], int]:
    """The questions that a context meets, in order, and the state that it ends in, or -1."""
    require(len(context) >= state_map.decisions.columns, "the context has too few columns")
    answers, at = [], int(state_map.children[0])
    while at >= 0:
        column, row, first = state_map.nodes[at].tolist()
        branches, value = state_map.partitions[row], context[column]
        branch = int(branches[value if 0 <= value < len(branches) else -1])
        answers.append(Answer(at, column, branches, branch))
        at = int(state_map.children[first + branch])
    return answers, -1 if at == NO_STATE else ~at
