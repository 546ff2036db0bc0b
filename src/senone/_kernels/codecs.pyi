import numpy as np
from numpy.typing import NDArray

from senone.arrays import Floats, Frames, Ints

ARC: np.dtype[np.void]

def decompress(codes: NDArray[np.uint8], quantiles: Frames) -> Frames: ...
def vector_fst_states(
    data: memoryview, states: int
) -> tuple[Frames, Ints, NDArray[np.void], int] | None: ...
def scan_tree_stats(
    data: memoryview,
    at: int,
    dim: int,
    contexts: Ints,
    counts: Floats,
    floors: Floats,
    places: Ints,
) -> tuple[int, int]: ...
def ragged_counts(data: memoryview, lists: int, width: int) -> Ints | None: ...
def parse_integers(text: bytes) -> tuple[Ints, int] | None: ...
def format_rows(rows: Ints) -> bytes: ...
def format_gaussian_posteriors(
    selection: Ints, counts: Ints, labels: Ints, widths: Ints, values: Frames
) -> bytes: ...
def parse_gaussian_posteriors(
    data: memoryview, frames: int
) -> tuple[Ints, Ints, Ints, Ints, Frames, int] | None: ...
