from senone.arrays import Floats, Frames

class Mfcc:
    def __init__(
        self,
        window: Floats,
        shift: int,
        preemphasis: float,
        remove_offset: bool,
        filters: Floats,
        band_noise: Floats,
        cosines: Floats,
        energy: tuple[float, float] | None,
    ) -> None: ...
    def __call__(self, samples: Frames) -> Frames: ...

def project(
    frames: Frames, mean: Frames, left: int, right: int, matrix: Frames, out: Frames
) -> None: ...
