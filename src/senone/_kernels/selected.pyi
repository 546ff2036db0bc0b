from senone.arrays import Floats, Frames, Ints

def top(scores: Frames, wanted: int) -> Ints: ...

class Projector:
    def __init__(self, matrices: Frames, centres: Frames, constants: Frames, size: int) -> None: ...
    def __call__(self, frames: Frames, selection: Ints) -> Frames: ...

def add_outer_products(
    frames: Frames,
    centres: Frames,
    rows: Ints,
    gaussians: Ints,
    extras: Frames,
    first: Floats,
    second: Floats | None = None,
) -> None: ...
