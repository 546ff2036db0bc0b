from senone._kernels.groups import Groups
from senone._kernels.scorer import Scorer
from senone.arrays import Floats, Frames, Ints

class CodewordScorer(Scorer):
    def __init__(self, weights: Frames, words: Ints, shares: Frames, offsets: Frames) -> None: ...

def count_codewords(
    words: Ints,
    shares: Frames,
    groups: Groups,
    weights: Frames | None,
    first: int,
    last: int,
    counts: Floats,
    log_likelihoods: Floats,
) -> None: ...
