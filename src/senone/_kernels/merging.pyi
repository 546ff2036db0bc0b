from senone._kernels.criteria import Criterion
from senone.arrays import Floats

def merge_greedily(
    counts: Floats, rows: Floats, criterion: Criterion, max_loss: float, extra: int
) -> Floats: ...
