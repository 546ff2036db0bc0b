from senone._kernels.scorer import Scorer
from senone.arrays import Floats, Frames, Ints

def review(
    scorer: Scorer, states: Ints, lengths: Ints, rival: int, sharpness: float
) -> tuple[Frames, Floats]: ...
