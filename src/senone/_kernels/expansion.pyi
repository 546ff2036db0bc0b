from collections.abc import Sequence

from senone._kernels.decisions import Decisions
from senone._kernels.graph import Graph
from senone.arrays import Floats, Ints

MOST_HMM_STATES: int

class Expander:
    def __init__(
        self,
        decisions: Decisions,
        width: int,
        centre: int,
        units: Ints,
        classes: Ints,
        default_costs: Floats,
        keys: Ints,
        costs: Floats,
        context_free: Sequence[bool],
    ) -> None: ...
    def expand(self, phones: Graph, label_states: bool) -> Graph: ...
