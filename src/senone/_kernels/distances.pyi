from typing import Any

from numpy.typing import ArrayLike, NDArray

from senone._kernels.criteria import Criterion
from senone.arrays import Floats, Ints

class Space:
    size: int
    width: int
    def fill(self, first: int, last: int, out: NDArray[Any], exactly: bool = ...) -> None: ...
    def between(self, these: Ints, those: Ints) -> Floats: ...

class Loss(Space):
    def __init__(self, counts: ArrayLike, rows: ArrayLike, criterion: Criterion) -> None: ...

class Entropy(Space):
    def __init__(self, counts: ArrayLike, rows: ArrayLike, weighted: bool) -> None: ...

class Shares(Space):
    def __init__(self, counts: ArrayLike, rows: ArrayLike, logarithmic: bool) -> None: ...

class Compiled(Space):
    def __init__(self, counts: ArrayLike, rows: ArrayLike, compiled: object) -> None: ...
