"""ROVER: several recognisers' words, lined up in a network and put to the vote."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from senone._kernels.sequences import line_up
from senone.arrays import Ints, int32
from senone.errors import require
from senone.formats.intervals import Interval
from senone.phonology.spelling import fold

MOST_WORDS = 40_000
METHODS = ("average", "maximum")


@dataclass(frozen=True)
class Voting:
    """A word scores `votes` times its share of the systems, plus the rest times its confidence.

    That is, by "average", its share of the confidences in its slot; by "maximum", its highest.
    `silence` is the confidence of a system that has no word there.
    """

    votes: float = 0.3
    silence: float = 0.6
    method: str = "average"

    def __post_init__(self) -> None:
        require(
            0 <= self.votes <= 1 and 0 <= self.silence <= 1,
            "the weight of the votes and the confidence of silence run from 0 to 1",
        )
        require(self.method in METHODS, f"the methods are average and maximum, not {self.method!r}")


def rover(systems: Sequence[Sequence[Interval]], voting: Voting | None = None) -> list[Interval]:
    """One utterance's winning words, with their scores as confidences. Earlier systems win ties.

    Confidences count only if every word has one.
    """
    voting, words = voting or Voting(), [word for system in systems for word in system]
    longest = max(map(len, systems), default=0)
    require(longest <= MOST_WORDS, f"an utterance has over {MOST_WORDS:,} words")
    if not words:
        return []
    names: dict[str, int] = {}
    numbers = int32([names.setdefault(fold(word.label), len(names)) for word in words] + [-1])
    network = _network(numbers, [len(system) for system in systems])
    agree = numbers[network][:, :, None] == numbers[network][:, None]
    scores = agree.mean(2)
    if all(word.confidence is not None for word in words):
        given = np.array([word.confidence for word in words] + [voting.silence], float)[network]
        if voting.method == "maximum":
            confidences = (agree * given[:, None]).max(2)
        else:
            totals = np.maximum(given.sum(1, keepdims=True), 1e-30)
            confidences = (agree * given[:, None]).sum(2) / totals
        scores = voting.votes * scores + (1 - voting.votes) * confidences
    winners = np.arange(len(network)), scores.round(9).argmax(1)
    result: list[Interval] = []
    for place, score in zip(network[winners].tolist(), scores[winners].tolist(), strict=True):
        if place >= 0:
            # Words from different systems may overlap, and readers sort them by their starts.
            start = max(words[place].start, result[-1].start) if result else words[place].start
            result.append(Interval(start, max(start, words[place].end), words[place].label, score))
    return result


def _network(numbers: Ints, lengths: list[int]) -> Ints:
    """(slots, systems): each system's word in each slot, as a place in `numbers`, or -1."""
    network, first = np.arange(lengths[0])[:, None], lengths[0]
    for length in lengths[1:]:
        slots, words = line_up(numbers[network], numbers[first : first + length]).T
        earlier = np.vstack([network, np.full(network.shape[1], -1)])[slots]
        network = np.column_stack([earlier, np.where(words >= 0, words + first, -1)])
        first += length
    return network
