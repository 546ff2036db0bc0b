"""A transcript as a graph of words: as it stands, in any of several languages, or with errors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from senone.arrays import Ints
from senone.hmm import Graph
from senone.phonology import Lexicon, Token

# In nats, beside log-likelihoods scaled as for alignment.
_SWITCH = 4.0
_UNWRITTEN, _MORE_UNWRITTEN = 7.0, 3.0
_UNSPOKEN, _REPLACED = 6.0, 3.5


def _graph(arcs: Sequence[tuple[Ints, Ints, Ints | int, float]], finals: np.ndarray) -> Graph:
    sources, targets, words, costs = map(
        np.concatenate, zip(*(np.broadcast_arrays(*arc) for arc in arcs), strict=True)
    )
    return Graph.from_arrays(sources, targets, words, np.full(len(words), -1), costs, finals)


def switching(tokens: Sequence[Token], words: Ints, lexicon: Lexicon) -> Graph:
    """Each word may be in any language that has it, and each change of language has a cost."""
    arcs, nodes, last = list[tuple[int, int, int, float]](), 1, {-1: 0}
    for token, word in zip(tokens, words.tolist(), strict=True):
        found = [lexicon.find(token.text, code) for code in lexicon.languages]
        choices = {tongue: own for tongue, own in enumerate(found) if own is not None} or {-1: word}
        onward = {tongue: node for node, tongue in enumerate(choices, nodes)}
        arcs += [
            (source, onward[tongue], own, _SWITCH * (-1 != before != tongue))
            for before, source in last.items()
            for tongue, own in choices.items()
        ]
        nodes, last = nodes + len(onward), onward
    finals = np.where(np.isin(np.arange(nodes), list(last.values())), 0, np.inf)
    sources, targets, symbols, costs = zip(*arcs, strict=True)
    return Graph.from_arrays(sources, targets, symbols, np.full(len(arcs), -1), costs, finals)


def tolerant(words: Ints, filler: int) -> Graph:
    """The words, of which a path may leave some out, with the filler for speech that they lack.

    Node i comes before word i, and node i + words + 1 after a filler there. Only from such a node
    can a path pass over many words, since only the filler forgets the phones before it.
    """
    count = len(words)
    at, filled = np.arange(count + 1), np.arange(count + 1) + count + 1
    finals = np.append(np.where(at >= count - 1, _UNSPOKEN * (count - at), np.inf), at + np.inf)
    return _graph(
        [
            (at[:-1], at[1:], words, 0),
            (at[:-2], at[2:], words[1:], _UNSPOKEN),
            (at, filled, filler, _UNWRITTEN),
            (filled, filled, filler, _MORE_UNWRITTEN),
            (filled[:-1], filled[1:], -1, _REPLACED),
            (filled, at, -1, 0),
        ],
        finals,
    )
