from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from senone._kernels.criteria import Criterion
from senone.arrays import Floats, Ints, Mask

class QuestionPlan:
    def __init__(self, members: Mask) -> None: ...

class RootSplitter:
    def __init__(
        self,
        contexts: Ints,
        counts: Floats,
        rows: Floats,
        index: Ints,
        plans: Sequence[QuestionPlan],
        criterion: Criterion,
        min_count: float,
        min_gain: float,
        choices: int,
        seed: int,
    ) -> None: ...
    def nodes(self) -> NDArray[np.void]: ...
    def pooled(self, nodes: Ints) -> tuple[Floats, Floats]: ...
    def deepen(self, threshold: float) -> None: ...
