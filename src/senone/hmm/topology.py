"""Each phone's HMM, and the estimation of its transition probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from senone._kernels.expansion import MOST_HMM_STATES
from senone.arrays import Floats, Ints, Mask, int32, sum_by, unique_rows
from senone.errors import require


@dataclass(frozen=True, eq=False)
class Topology:
    """An HMM that is entered at state 0.

    classes (states): what contexts call each state. probabilities (states, states + 1): of each
    transition, the last being the exit.
    """

    classes: Ints
    probabilities: Floats

    @staticmethod
    def left_to_right(states: int = 3, stay: float = 0.6) -> Topology:
        moves = stay * np.eye(states, states + 1) + (1 - stay) * np.eye(states, states + 1, 1)
        return Topology(np.arange(states), moves)


@dataclass(frozen=True, eq=False)
class TransitionStats:
    """counts (n, longest + 1) of the transitions out of keys (n, 3: tied state, phone,
    HMM state).
    """

    keys: Ints
    counts: Floats

    @staticmethod
    def pooled(keys: Ints, counts: Floats) -> TransitionStats:
        distinct, places = unique_rows(keys)
        return TransitionStats(distinct, sum_by(places, counts, len(distinct)))

    def __add__(self, other: TransitionStats) -> TransitionStats:
        return TransitionStats.pooled(
            np.concatenate([self.keys, other.keys]), np.concatenate([self.counts, other.counts])
        )


@dataclass(frozen=True, eq=False)
class Hmms:
    """The topologies of all the phones, by their numbers, padded to the longest.

    classes (phones, longest) is -1 past a phone's last state. priors (phones, longest, longest + 1)
    are the topologies' probabilities, with the exit last. probabilities (n, longest + 1) replace
    them for keys (n, 3: tied state, phone, HMM state), which are in order.
    """

    classes: Ints
    priors: Floats
    keys: Ints
    probabilities: Floats

    def __post_init__(self) -> None:
        phones, longest = self.classes.shape
        require(longest <= MOST_HMM_STATES, f"an HMM has over {MOST_HMM_STATES} states")
        require(
            self.priors.shape == (phones, longest, longest + 1)
            and self.keys.shape == (len(self.probabilities), 3)
            and self.probabilities.shape[1] == longest + 1
            and ((self.keys >= 0) & (self.keys < [2**24, phones, longest])).all()
            and all(((p >= 0) & (p <= 1)).all() for p in (self.priors, self.probabilities)),
            "the HMMs' arrays do not fit each other",
        )

    @staticmethod
    def of(topologies: Sequence[Topology | None]) -> Hmms:
        """From each phone number's topology, or None for a number that no phone has."""
        longest = max(len(topology.classes) for topology in topologies if topology)
        classes = np.full((len(topologies), longest), -1, np.int32)
        priors = np.zeros((len(topologies), longest, longest + 1))
        for phone, topology in enumerate(topologies):
            if topology:
                states = len(topology.classes)
                classes[phone, :states] = topology.classes
                priors[phone][:states, [*range(states), longest]] = topology.probabilities
        return Hmms(classes, priors, np.zeros((0, 3), np.int32), np.zeros((0, longest + 1)))

    def rows(self, keys: Ints) -> Floats:
        """(n, longest + 1): the probabilities of leaving keys (n, 3), trained or not."""
        both, places = unique_rows(np.concatenate([self.keys, keys]))
        rows = self.priors[both[:, 1], both[:, 2]]
        rows[places[: len(self.keys)]] = self.probabilities
        return rows[places[len(self.keys) :]]

    def accumulate(self, keys: Ints, durations: Ints, successors: Ints) -> TransitionStats:
        """From stays of `durations` frames in `keys`, each left for an HMM state or -1,
        the exit.
        """
        distinct, places = unique_rows(keys)
        width = self.priors.shape[2]
        cells = np.concatenate([places * width + keys[:, 2], places * width + successors % width])
        counts = np.concatenate([durations - 1, np.ones(len(keys))])
        totals = sum_by(cells, counts, len(distinct) * width)
        return TransitionStats(distinct, totals.reshape(-1, width))

    def update(self, stats: TransitionStats, prior_count: float = 5.0) -> Hmms:
        """The relative frequencies, as if the topology's had been seen `prior_count` times."""
        priors = self.priors[stats.keys[:, 1], stats.keys[:, 2]]
        counts = stats.counts * (priors > 0) + prior_count * priors
        probabilities = counts / counts.sum(1, keepdims=True)
        return replace(self, keys=int32(stats.keys), probabilities=probabilities)

    def costs(self, duration_scale: float) -> tuple[Floats, Floats]:
        """`priors` and `probabilities` in nats, with the choice to stay or go scaled."""
        states = np.broadcast_to(np.arange(self.classes.shape[1]), self.classes.shape)
        return (
            _costs(self.priors, states, duration_scale),
            _costs(self.probabilities, self.keys[:, 2], duration_scale),
        )


def _costs(probabilities: Floats, states: Ints, duration_scale: float) -> Floats:
    """Costs of the probabilities (..., targets) of leaving HMM states (...)."""
    is_loop = np.arange(probabilities.shape[-1]) == states[..., None]
    leaving = (probabilities * ~is_loop).sum(-1, keepdims=True)
    return scaled_costs(probabilities, is_loop, leaving, duration_scale)


def scaled_costs(
    probabilities: Floats,
    is_loop: Mask,
    leaving: Floats,
    duration_scale: float,
    choice_scale: float = 1.0,
) -> Floats:
    """In nats. Whether to stay has one scale; where to go, with `leaving` in all, has another."""
    with np.errstate(divide="ignore", invalid="ignore"):
        going = -duration_scale * np.log(leaving) - choice_scale * np.log(probabilities / leaving)
        costs = np.where(is_loop, -duration_scale * np.log(probabilities), going)
    return np.where(probabilities > 0, costs, np.inf)
