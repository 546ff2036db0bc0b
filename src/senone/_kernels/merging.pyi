from senone._kernels.distances import Space
from senone.arrays import Floats, Frames

def merge_greedily(space: Space, matrix: Frames, max_loss: float, extra: int) -> Floats: ...
