from senone.arrays import Frames

class Scorer:
    @property
    def frames(self) -> int: ...
    @property
    def states(self) -> int: ...

class TableScorer(Scorer):
    def __init__(self, table: Frames) -> None: ...
