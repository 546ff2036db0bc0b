"""Pronunciation and pause probabilities, from alignments."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from senone.arrays import Floats, Ints, owners, sum_by, unique_rows
from senone.hmm import Pauses
from senone.phonology import Lexicon
from senone.search.paths import Paths

# How many tokens a prior is worth.
_PRIOR_COUNT = 2.0


@dataclass(frozen=True, eq=False)
class Junctures:
    """counts (n) of rows (n, 3): a pronunciation, the next one, and 1 if a pause parts them.

    The number of the optional silence stands for the start and the end of the utterance.
    """

    rows: Ints
    counts: Floats

    @staticmethod
    def accumulate(paths: Paths, silence: int) -> Junctures:
        edge = -1
        spoken = np.insert(paths.pronunciations, paths.utterance_offsets, edge)
        places = np.flatnonzero(spoken != silence)
        words = np.where(spoken[places] == edge, silence, spoken[places])
        rows = np.stack([words[:-1], words[1:], np.diff(places) > 1], 1)
        return Junctures(rows, np.ones(len(rows)))

    def __add__(self, other: Junctures) -> Junctures:
        rows, places = unique_rows(np.concatenate([self.rows, other.rows]))
        return Junctures(rows, sum_by(places, np.append(self.counts, other.counts), len(rows)))


def estimate(lexicon: Lexicon, stats: Junctures) -> tuple[Lexicon, Pauses]:
    """Probabilities that the lexicon already has serve as priors.

    A word's likeliest pronunciation gets 1, so that having variants costs a word nothing.
    """
    size = len(lexicon.probabilities) + 2
    before, after, paused = stats.rows.T
    pauses = stats.counts * paused
    inner = (before != size - 1) & (after != size - 1)
    overall = (pauses[inner].sum() + 1) / (stats.counts[inner].sum() + 2)
    given = np.pad(lexicon.probabilities, ((0, 2), (0, 0)))
    priors = np.where(given > 0, given, [1, overall, 1, 1])

    def ratio(groups: Ints, seen: Floats, expected: Floats, prior: Floats) -> Floats:
        return (sum_by(groups, seen, size) + _PRIOR_COUNT * prior) / (
            sum_by(groups, expected, size) + _PRIOR_COUNT
        )

    pause_after = ratio(before, pauses, stats.counts, priors[:, 1])
    expected = stats.counts * pause_after[before]
    pause_before = ratio(after, pauses, expected, priors[:, 2])
    none_before = ratio(after, stats.counts - pauses, stats.counts - expected, priors[:, 3])
    uses = (sum_by(before, stats.counts, size) + priors[:, 0])[:-2]
    own = uses / np.maximum.reduceat(uses, lexicon.word_offsets[:-1])[owners(lexicon.word_offsets)]
    table = np.column_stack([own, pause_after[:-2], pause_before[:-2], none_before[:-2]])
    ends = (float(column[-1]) for column in (pause_after, pause_before, none_before))
    return replace(lexicon, probabilities=table), Pauses(float(overall), *ends)
