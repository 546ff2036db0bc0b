"""What training saw, kept in the model for reports and for porting."""

from __future__ import annotations

from dataclasses import dataclass

from senone.arrays import Floats, Ints


@dataclass(frozen=True)
class Pass:
    """One point of the learning curve: the log-likelihood per frame before an update."""

    stage: str
    gaussians: int
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class TrainingRecord:
    """occupancy (states) and context_counts (n) are in frames; contexts (n, columns) are those that
    the last tree was grown on, and split_gains those of the last nodes of the state map, in nats.
    """

    utterances: int
    speakers: int
    frames: int
    occupancy: Floats
    contexts: Ints
    context_counts: Floats
    split_gains: Floats
    curve: tuple[Pass, ...]
