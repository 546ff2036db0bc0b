from senone._kernels.scorer import Scorer
from senone._kernels.selected import Projector
from senone.arrays import Floats, Frames, Ints

class PackedSubstates:
    def __init__(
        self,
        projector: Projector,
        vectors: Frames,
        normalisers: Frames,
        biases: Frames,
        log_weights: Frames,
        groups: Ints,
        group_offsets: Ints,
    ) -> None: ...
    def widths(self, states: Ints) -> Ints: ...
    def posteriors(
        self, projected: Frames, selection: Ints, rows: Ints, states: Ints, weights: Frames
    ) -> tuple[Frames, float]: ...
    def accumulate(
        self,
        projected: Frames,
        selection: Ints,
        rows: Ints,
        states: Ints,
        posteriors: Frames,
        prune: float,
        occupancy: Floats,
        pulls: Floats,
        weight_counts: Floats,
        substate_counts: Floats,
    ) -> tuple[Ints, Ints, Frames]: ...

class SubspaceScorer(Scorer):
    def __init__(self, model: PackedSubstates, frames: Frames, selection: Ints) -> None: ...
