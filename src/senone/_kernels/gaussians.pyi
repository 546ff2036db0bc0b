from senone._kernels.groups import Groups
from senone._kernels.scorer import Scorer
from senone.arrays import Floats, Frames, Ints

class PackedGmms:
    def __init__(
        self,
        offsets: Ints,
        weights: Floats,
        means: Floats,
        variances: Floats,
        like: PackedGmms | None = None,
    ) -> None: ...
    def score(self, frames: Frames, first: int, last: int, out: Frames) -> None: ...
    def rank(self, frames: Frames, places: Ints, scores: Frames) -> None: ...
    def accumulate(
        self,
        frames: Frames,
        groups: Groups,
        first: int,
        last: int,
        log_likelihoods: Floats,
        occupancy: Floats,
        sums: Floats,
        squares: Floats,
    ) -> None: ...
    def expect(
        self, frames: Frames, groups: Groups, first: int, last: int, table: Frames, out: Frames
    ) -> None: ...

class DiagonalScorer(Scorer):
    def __init__(self, model: PackedGmms, frames: Frames) -> None: ...
