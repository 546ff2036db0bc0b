from senone._kernels.graph import Graph
from senone.arrays import Floats, Ints

class Speller:
    def __init__(
        self, word_offsets: Ints, unit_offsets: Ints, units: Ints, costs: Floats
    ) -> None: ...
    def spell(self, words: Graph, pause_cost: float = ...) -> Graph: ...
