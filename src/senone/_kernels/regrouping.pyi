from senone._kernels.criteria import Criterion
from senone.arrays import Floats, Ints

def split_exhaustively(table: Floats, criterion: Criterion, least: float) -> tuple[int, float]: ...
def move_rows(
    table: Floats, classes: Ints, criterion: Criterion, min_count: float, passes: int
) -> None: ...
