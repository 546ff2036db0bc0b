"""What training saw, kept in the model for reports and for porting."""

from __future__ import annotations

from dataclasses import dataclass

from senone.arrays import Floats, Ints
from senone.phonology.polyphones import Coverage, Polyphones


@dataclass(frozen=True)
class Pass:
    """One point of the learning curve: the log-likelihood per frame before an update."""

    stage: str
    gaussians: int
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class TyingRecord:
    """contexts (n, columns) are those that the states were tied on, and counts (n) their frames.

    gains are those of the splits, best first, in nats a frame. For a tree, those are the last nodes
    of the state map, and `questions` has their names, or "". held_out is the total gain on other
    speakers' frames, in nats a frame, of 0, 1, 2... splits of the `roots`.
    """

    contexts: Ints
    counts: Floats
    roots: int
    gains: Floats
    held_out: Floats
    questions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mapped:
    """A phone of a ported model, the source's phone that it began as, why, and its frames."""

    phone: str
    source: str
    reason: str
    frames: int


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """occupancy (states) and phone_frames (symbols) are in frames. The polyphones are made of the
    places of the model's symbols. A ported model has the `coverage` of those by its source's.
    """

    utterances: int
    speakers: int
    frames: int
    occupancy: Floats
    phone_frames: Floats
    polyphones: Polyphones
    curve: tuple[Pass, ...]
    tying: TyingRecord | None = None
    mapping: tuple[Mapped, ...] = ()
    coverage: tuple[Coverage, ...] = ()
