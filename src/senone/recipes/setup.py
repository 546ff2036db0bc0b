"""All that decides a shard's frames and their labels, as values.

A shard is brought up to date only when it is next used, so any machine can make it again at any
time: after a checkpoint, or in the place of a lost worker.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from senone.arrays import Floats, Ints
from senone.features import FrontEnd
from senone.model import Model


def _stamp() -> str:
    """It tells a value from others even when it has been copied to another machine."""
    return os.urandom(8).hex()


@dataclass(frozen=True, eq=False)
class Features:
    """By speaker: the mean cepstrum, any transform (dim, dim + 1), and any warp."""

    front_end: FrontEnd
    means: dict[str, Floats]
    transforms: dict[str, Floats]
    warps: dict[str, float]
    stamp: str = field(default_factory=_stamp)


@dataclass(frozen=True, eq=False)
class Alignment:
    """The best paths under `model` through these features; or, if it is `flat`, equal shares.

    `positions` are the speakers' in a subspace model.
    """

    model: Model
    features: Features
    positions: dict[str, Floats]
    flat: bool = False
    stamp: str = field(default_factory=_stamp)


@dataclass(frozen=True, eq=False)
class Labels:
    """An alignment's stays, with the states that the map of `retied` gives them, if that is newer.

    Each stay also counts for its state's place in `fallbacks` (states), and a sample of the speech
    for the filler, one stay in `filler_step`. If `evened`, the stays between pauses last alike.
    """

    alignment: Alignment
    filler_step: int
    retied: Model | None = None
    fallbacks: Ints | None = None
    evened: bool = False
    stamp: str = field(default_factory=_stamp)


@dataclass(frozen=True, eq=False)
class Setup:
    features: Features
    labels: Labels
