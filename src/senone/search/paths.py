"""Alignments of many utterances as flat arrays, at three levels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from senone.arrays import Ints, int32, offsets_of, owners, ranges
from senone.hmm import Hmms, TransitionStats, Window
from senone.hmm.graphs import Pronunciations
from senone.phonology import PhoneSet
from senone.phonology.phones import POSITIONS
from senone.phonology.polyphones import WIDEST
from senone.search.viterbi import Steps


@dataclass(frozen=True, eq=False)
class Paths:
    """A stay is `lengths` frames from `starts` in one HMM state, whose tied state is `states`.

    Phone i is the unit units[i], and has the stays from phone_offsets[i]. Word or pause j is
    pronunciations[j], and has the phones from word_offsets[j]. Utterance k has the words and
    pauses from utterance_offsets[k].
    """

    starts: Ints
    lengths: Ints
    states: Ints
    hmm_states: Ints
    units: Ints
    phone_offsets: Ints
    pronunciations: Ints
    word_offsets: Ints
    utterance_offsets: Ints

    @staticmethod
    def from_steps(
        paths: Sequence[Steps], firsts: Ints, lasts: Ints, lexicon: Pronunciations
    ) -> Paths:
        """From paths through graphs with labelled states, over frames firsts[k] to lasts[k] - 1."""
        steps = np.frombuffer(b"".join(path.data for path in paths), paths[0].dtype)
        utterance = np.arange(len(paths)).repeat([len(path) for path in paths])
        is_stay = steps["symbol"] >= 0
        stayed_in, labels = utterance[is_stay], steps["label"][is_stay]
        starts = steps["frame"][is_stay] + firsts[stayed_in]
        ends = np.minimum(np.append(starts[1:], lasts[-1]), lasts[stayed_in])
        spoken = steps["label"][~is_stay]
        sizes = lexicon.offsets[spoken + 1] - lexicon.offsets[spoken]
        return Paths(
            int32(starts),
            int32(ends - starts),
            steps["symbol"][is_stay],
            np.maximum(labels - 1, 0),
            lexicon.units[ranges(lexicon.offsets[spoken], sizes)],
            np.append(np.flatnonzero(labels == 0), len(labels)),
            spoken,
            offsets_of(sizes),
            np.searchsorted(utterance[~is_stay], np.arange(len(paths) + 1)),
        )

    def evened(self) -> Paths:
        """The same states, sharing each stretch of speech equally."""
        quiet = (self.units // POSITIONS == 0)[owners(self.phone_offsets)]
        opens = quiet | np.append(True, quiet[:-1])
        opens[self.phone_offsets[self.word_offsets[self.utterance_offsets[:-1]]]] = True
        firsts, stretch = np.flatnonzero(opens), np.cumsum(opens) - 1
        frames, stays = np.add.reduceat(self.lengths, firsts), np.bincount(stretch)
        turn = np.arange(len(opens)) - firsts[stretch]
        starts = self.starts[firsts][stretch] + turn * frames[stretch] // stays[stretch]
        return replace(self, starts=starts, lengths=np.diff(starts, append=self.lengths.sum()))

    def symbols(self) -> Ints:
        """Each frame's phone, as a place in the model's symbols."""
        return (self.units // POSITIONS).repeat(
            np.add.reduceat(self.lengths, self.phone_offsets[:-1])
        )

    def polyphones(self) -> Ints:
        """(n, 5): the symbols around each phone of speech. A pause is like an utterance's edge."""
        symbols = self.units // POSITIONS
        stretches = owners(self.word_offsets[self.utterance_offsets]) + np.cumsum(symbols == 0)
        return Window(WIDEST, WIDEST // 2).around(symbols, stretches, symbols < 0)[symbols > 1]

    def speech_states(self) -> Ints:
        """Each frame's state, or -1 in silence and in the filler."""
        is_speech = (self.units // POSITIONS >= 2)[owners(self.phone_offsets)]
        return np.where(is_speech, self.states, -1).repeat(self.lengths)

    def phone_bounds(self) -> Ints:
        """(phones + 1), for one utterance: the frame at which each phone starts, then the end."""
        return np.append(self.starts[self.phone_offsets[:-1]], self.starts[-1] + self.lengths[-1])

    def contexts(self, phones: PhoneSet, hmms: Hmms, window: Window) -> Ints:
        """(stays, columns). Silence and the filler have no neighbours."""
        described = phones.units()[self.units]
        numbers = described[:, 0]
        utterance = owners(self.word_offsets[self.utterance_offsets])
        around = window.around(numbers, utterance, self.units // POSITIONS < 2)
        phone = owners(self.phone_offsets)
        classes = hmms.classes[numbers[phone], self.hmm_states]
        return int32(np.column_stack([around[phone], classes, described[phone, 1:]]))

    def successors(self) -> Ints:
        """The HMM state that each stay is left for, or -1 for the exit."""
        successors = np.roll(self.hmm_states, -1)
        successors[self.phone_offsets[1:] - 1] = -1
        return successors

    def transitions(self, phones: PhoneSet, hmms: Hmms) -> TransitionStats:
        numbers = phones.numbers.ravel()[self.units][owners(self.phone_offsets)]
        keys = np.stack([self.states, numbers, self.hmm_states], 1)
        return hmms.accumulate(keys, self.lengths, self.successors())
