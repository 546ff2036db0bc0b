import numpy as np
from numpy.typing import NDArray

from senone._kernels.graph import Graph
from senone._kernels.scorer import Scorer

def beam_search(
    graph: Graph,
    scorer: Scorer,
    acoustic_scale: float,
    beam: float,
    max_active: int = ...,
    rival_beam: float = 0,
) -> tuple[bool, float, NDArray[np.void], NDArray[np.void]]: ...
