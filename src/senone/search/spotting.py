"""Finding where a loose transcript is right, by recognising with a strong bias towards it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senone.arrays import Floats, Frames, Ints, unique_rows
from senone.hmm import Graph
from senone.model import Model
from senone.search.decoder import Decoder, Decoding
from senone.search.speakers import Speaker

# The chance that a word is followed as it is somewhere in the text; and of the other words, the
# shares of the filler and of any background's.
_TRUST = 0.9
_FILLER_SHARE, _BACKGROUND_SHARE = 0.05, 0.5


class Heard(NamedTuple):
    """Recognised words, as numbers; the frames at which they start and end; their confidences."""

    words: Ints
    starts: Ints
    ends: Ints
    confidences: Floats


def biased_decoder(
    model: Model,
    texts: Sequence[Ints],
    background: Floats | None = None,
    settings: Decoding | None = None,
) -> Decoder:
    """Its language model is a bigram of the texts' word numbers that can start and end anywhere.

    background (words) holds the probabilities of other words that it may hear.
    """
    filler, said = model.compiler.pronunciations.filler_word, np.concatenate(texts)
    shares = np.bincount(said, None, filler + 1) / max(len(said), 1)
    if background is not None:
        shares *= 1 - _BACKGROUND_SHARE
        shares[: len(background)] += _BACKGROUND_SHARE * background / background.sum()
    shares[filler] += _FILLER_SHARE
    pairs, places = unique_rows(np.concatenate([np.stack([t[:-1], t[1:]], 1) for t in texts]))
    counts, words = np.bincount(places), np.flatnonzero(shares)
    totals = np.bincount(pairs[:, 0], counts, filler + 1)
    # Node 0 knows no history. Only a word that something follows has a node of its own.
    nodes = np.cumsum(totals > 0) * (totals > 0)
    histories = np.arange(1, nodes.max() + 1)
    sources = np.concatenate([0 * words, nodes[pairs[:, 0]], histories])
    symbols = np.concatenate([words, pairs[:, 1], np.full(len(histories), -1)])
    chances = [shares[words], _TRUST * counts / totals[pairs[:, 0]], 0 * histories + 1 - _TRUST]
    graph = Graph.from_arrays(
        sources,
        np.append(nodes, 0)[symbols],
        symbols,
        np.full(len(symbols), -1),
        -np.log(np.concatenate(chances)),
        np.zeros(len(histories) + 1),
    )
    return Decoder(model, model.compiler.compile(graph, label_states=False), settings=settings)


def hear(decoder: Decoder, frames: Frames, speaker: Speaker, with_confidences: bool) -> Heard:
    hypothesis = decoder.search(frames, speaker, decoder.settings.beam, with_confidences)
    lexicon = decoder.model.compiler.pronunciations
    words, spans = lexicon.word_numbers(hypothesis.tokens), np.zeros((0, 2), int)
    if hypothesis.tokens:
        path = decoder.aligner.search(frames, hypothesis.tokens, speaker)
        bounds = path.phone_bounds()[path.word_offsets]
        spans = np.stack([bounds[:-1], bounds[1:]], 1)[path.pronunciations != lexicon.silence]
    return Heard(words, spans[:, 0], spans[:, 1], np.array(hypothesis.confidences))


def agreements(written: Ints, heard: Ints) -> list[tuple[int, int, int]]:
    """The runs of words that are the same in both: their places in each, and their lengths."""
    from rapidfuzz.distance import Levenshtein

    edits = Levenshtein.editops(written.tolist(), heard.tolist(), score_hint=len(written) // 4)
    return [(run.a, run.b, run.size) for run in edits.as_matching_blocks() if run.size]
