"""Which of a multilingual model's languages an utterance is in."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from senone._kernels.search import beam_search
from senone.arrays import Floats, Frames, Ints, sum_by
from senone.errors import InputError
from senone.hmm import Graph
from senone.model import Model
from senone.phonology.phones import INSIDE, POSITIONS
from senone.search.speakers import unadapted

_ACOUSTIC_SCALE = 0.15
_BEAM, _MOST_ACTIVE = 8.0, 400
_PAUSE = 0.05  # the chance of one after any phone
# Costs overstate the evidence, as the frames are not independent.
_SHARPNESS = 0.1


class Identifier:
    """Recognises the phones of each language in turn, under a bigram of its training speech."""

    def __init__(self, model: Model) -> None:
        if len(model.phones.languages) < 2 or not model.training:
            raise InputError("this model has one language; train one with several --language")
        self.model, pairs = model, model.training.polyphones.narrowed(2)
        size, codes = len(model.phones.symbols), np.array(model.phones.symbol_languages)
        counts = sum_by(pairs.rows.astype(int) @ [size, 1], pairs.counts, size**2).reshape(size, -1)
        self._graphs = {
            code: model.compiler.expand(_phone_loop(np.flatnonzero(codes == code), counts), False)
            for code in model.phones.languages
        }

    def identify(self, samples: ArrayLike, sample_rate: int) -> dict[str, float]:
        """Each language's probability, the likeliest first. Samples are as for `Aligner.align`."""
        return self.identify_cepstra(self.model.front_end.mfcc(samples, sample_rate))

    def identify_cepstra(self, cepstra: Frames) -> dict[str, float]:
        front_end = self.model.front_end
        if not (audible := front_end.audible(cepstra)).any():
            raise InputError("the recording is silent")
        # A minute of speech leaves no doubt.
        cepstra = cepstra[audible.argmax() :][:6000]
        scorer = unadapted(self.model).prepare(
            front_end.projection(cepstra, front_end.mean([cepstra]))
        )
        costs = np.array(
            [
                beam_search(g, scorer, _ACOUSTIC_SCALE, _BEAM, _MOST_ACTIVE)[1]
                for g in self._graphs.values()
            ]
        )
        odds = np.exp(_SHARPNESS * (costs.min() - costs))
        ranked = sorted(
            zip(self._graphs, (odds / odds.sum()).tolist(), strict=True), key=lambda p: -p[1]
        )
        return dict(ranked)


def _phone_loop(symbols: Ints, counts: Floats) -> Graph:
    """Node 0 follows silence, and node k the kth symbol. counts (n, n) are of pairs of symbols."""
    symbols = np.append(0, symbols)
    own = counts[np.ix_(symbols, symbols[1:])]
    smoothed = own + 10 * (own.sum(0) + 1) / (own.sum() + len(symbols))
    chances = (1 - _PAUSE) * smoothed / smoothed.sum(1, keepdims=True)
    costs = -np.log(np.column_stack([np.full(len(symbols), _PAUSE), chances])).ravel()
    sources, targets = np.divmod(np.arange(len(costs)), len(symbols))
    units = symbols[targets] * POSITIONS + INSIDE
    return Graph.from_arrays(sources, targets, units, 0 * units - 1, costs, np.zeros(len(symbols)))
