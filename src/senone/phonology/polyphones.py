"""Phones in their contexts: how many kinds a language has, and how many another covers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from senone.arrays import Floats, Ints, Mask, sum_by, unique_rows
from senone.errors import require

WIDEST = 5


@dataclass(frozen=True)
class Coverage:
    """At one context width: the target's number of polyphone types, and the shares of its types
    and of its tokens that the sources have.
    """

    width: int
    types: int
    type_share: float
    token_share: float


@dataclass(frozen=True, eq=False)
class Polyphones:
    """The distinct rows (n, 5) of a phone with two neighbours on each side, and their counts (n).

    Phones are numbered from 1, and 0 is the outside of an utterance.
    """

    rows: Ints
    counts: Floats

    @staticmethod
    def pooled(rows: Ints, counts: Floats | None = None) -> Polyphones:
        distinct, places = unique_rows(rows)
        weights = np.ones(len(rows)) if counts is None else counts
        return Polyphones(distinct.astype(np.int16), sum_by(places, weights, len(distinct)))

    @staticmethod
    def of(utterances: Iterable[Sequence[int]]) -> Polyphones:
        """From the numbers of each utterance's phones."""
        gap = [0] * (WIDEST // 2)
        phones = np.array(gap * 3 + [p for utterance in utterances for p in (*utterance, *gap)])
        require(0 <= phones.min() <= phones.max() < 2**15, "phones are numbered from 1 to 32,767")
        windows = np.lib.stride_tricks.sliding_window_view(phones, WIDEST)
        return Polyphones.pooled(windows[windows[:, WIDEST // 2] > 0])

    def __add__(self, other: Polyphones) -> Polyphones:
        rows = np.concatenate([self.rows, other.rows])
        return Polyphones.pooled(rows, np.append(self.counts, other.counts))

    def narrowed(self, width: int) -> Polyphones:
        require(1 <= width <= WIDEST, f"a polyphone has 1 to {WIDEST} phones")
        first = WIDEST // 2 - width // 2
        return Polyphones.pooled(self.rows[:, first : first + width], self.counts)

    def centred_on(self, phones: Mask) -> Polyphones:
        kept = phones[self.rows[:, WIDEST // 2]]
        return Polyphones(self.rows[kept], self.counts[kept])

    def renumbered(self, numbers: Ints) -> Polyphones:
        return Polyphones.pooled(numbers[self.rows], self.counts)

    def coverage(self, sources: Polyphones) -> tuple[Coverage, ...]:
        """Of these, by the sources, at each width. Both must number the phones alike."""
        found = []
        for width in range(1, WIDEST + 1):
            own, theirs = self.narrowed(width), sources.narrowed(width)
            places = unique_rows(np.concatenate([own.rows, theirs.rows]))[1]
            covered = np.isin(places[: len(own.rows)], places[len(own.rows) :])
            tokens = own.counts[covered].sum() / max(own.counts.sum(), 1e-30)
            types = covered.sum() / max(len(covered), 1)
            found.append(Coverage(width, len(covered), float(types), float(tokens)))
        return tuple(found)
