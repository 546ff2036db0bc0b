from numpy.typing import ArrayLike

from senone.arrays import Frames, Ints

class Graph:
    symbols: int
    @staticmethod
    def from_arrays(
        sources: ArrayLike,
        targets: ArrayLike,
        symbols: ArrayLike,
        labels: ArrayLike,
        costs: ArrayLike,
        finals: ArrayLike,
    ) -> Graph: ...
    @staticmethod
    def chain(symbols: Ints) -> Graph: ...
    @property
    def size(self) -> tuple[int, int]: ...
    def arrays(self) -> tuple[Ints, Ints, Ints, Ints, Frames, Frames]: ...
    def fewest_symbols(self) -> int | None: ...
