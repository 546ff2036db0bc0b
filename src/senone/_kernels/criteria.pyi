from numpy.typing import ArrayLike

from senone.arrays import Floats

class Criterion:
    width: int
    @staticmethod
    def gaussian(variance_floors: ArrayLike) -> Criterion: ...
    def __call__(self, counts: ArrayLike, rows: ArrayLike) -> Floats: ...
