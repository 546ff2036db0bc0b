"""An n-gram model as a graph of the lexicon's words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from senone.arrays import Floats, Ints
from senone.errors import require
from senone.formats.arpa import LanguageModel
from senone.hmm import Graph
from senone.phonology import Lexicon

_START, _END = "<s>", "</s>"
_UNKNOWN = "<unk>"


def unpronounceable(language_model: LanguageModel, lexicon: Lexicon) -> list[str]:
    """The language model's words that the lexicon lacks, and so can never be recognised."""
    marks = (_START, _END, _UNKNOWN)
    return [
        w for w in language_model.vocabulary if w.lower() not in marks and lexicon.find(w) is None
    ]


def language_of(language_model: LanguageModel, lexicon: Lexicon) -> str | None:
    """The one of a lexicon's several languages that has nearly all of the words that any has."""
    if len(lexicon.languages) < 2:
        return None
    known = [word for word in language_model.vocabulary if lexicon.find(word) is not None]
    counts = {
        c: sum(lexicon.find(word, c) is not None for word in known) for c in lexicon.languages
    }
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= 0.9 * len(known) else None


@dataclass(frozen=True)
class _Table:
    """All the n-grams under one numbering, in which 0 is the empty history.

    Each has a history (-1 if the file lacks it), a last word, and the longest shorter n-gram that
    it ends with.
    """

    histories: Ints
    words: Ints
    suffixes: Ints
    costs: Floats
    backoffs: Floats


def _tabulate(language_model: LanguageModel) -> _Table:
    size = len(language_model.vocabulary)
    histories, words, suffixes = [np.array([-1])], [np.array([0])], [np.array([0])]
    indexes: list[tuple[Ints, Ints]] = []  # for each order: sorted keys, and their n-grams

    def find(rows: Ints) -> Ints:
        found = np.zeros(len(rows), np.int64)
        for (keys, numbers), column in zip(indexes, rows.T, strict=False):
            wanted = found * size + column
            places = np.searchsorted(keys[:-1], wanted)
            found = np.where((found >= 0) & (keys[places] == wanted), numbers[places], -1)
        return found

    for ngrams in language_model.ngrams:
        history = find(ngrams.words[:, :-1])
        suffix = np.full(len(history), -1)
        for dropped in range(1, ngrams.words.shape[1] + 1):
            suffix[suffix < 0] = find(ngrams.words[suffix < 0, dropped:])
        keys = history * size + ngrams.words[:, -1]
        order = np.argsort(keys)
        indexes.append((np.append(keys[order], -1), np.append(order + sum(map(len, words)), -1)))
        histories.append(history)
        words.append(ngrams.words[:, -1])
        suffixes.append(suffix)
    # Some tools write back-off weights for the longest n-grams too, where they mean nothing.
    *shorter, longest = language_model.ngrams
    return _Table(
        np.concatenate(histories),
        np.concatenate(words),
        np.concatenate(suffixes),
        np.concatenate([[0], *(ngrams.costs for ngrams in language_model.ngrams)]),
        np.concatenate(
            [[0], *(ngrams.backoffs for ngrams in shorter), np.zeros(len(longest.costs))]
        ),
    )


def word_graph(language_model: LanguageModel, lexicon: Lexicon, word_cost: float = 0.0) -> Graph:
    """A node for each history that some n-gram continues, with an epsilon arc to back off.

    `word_cost`, in nats, is added for each word.
    """
    names = [word.lower() for word in language_model.vocabulary]
    require(_END in names, f"the language model has no {_END}, so no sentence can end")
    found = [
        None if name in (_START, _END) else lexicon.find(word)
        for word, name in zip(language_model.vocabulary, names, strict=True)
    ]
    numbers = np.array([-1 if number is None else number for number in found])
    require((numbers >= 0).any(), "none of the language model's words is in the lexicon")
    table = _tabulate(language_model)
    is_arc = (table.histories >= 0) & (numbers[table.words] >= 0)
    is_final = (table.histories >= 0) & (table.words == names.index(_END))
    is_node = np.zeros(len(table.words), bool)
    is_node[table.histories[is_arc | is_final]] = True

    # After an n-gram that nothing continues, back off at once.
    landing, landing_cost = np.arange(len(is_node)), np.zeros(len(is_node))
    while (falling := ~is_node[landing]).any():
        landing_cost[falling] += table.backoffs[landing[falling]]
        landing[falling] = table.suffixes[landing[falling]]

    nodes = np.cumsum(is_node)  # node 0 is kept for the start
    start = names.index(_START) + 1 if _START in names else 0
    arcs, backing = np.flatnonzero(is_arc), np.flatnonzero(is_node)[1:]
    sources = np.concatenate([[0], nodes[table.histories[arcs]], nodes[backing]])
    reached = np.concatenate([[start], arcs, table.suffixes[backing]])
    symbols = np.concatenate([[-1], numbers[table.words[arcs]], np.full(len(backing), -1)])
    costs = np.concatenate([[0], table.costs[arcs] + word_cost, table.backoffs[backing]])
    finals = np.full(nodes[-1] + 1, np.inf)
    finals[nodes[table.histories[is_final]]] = table.costs[is_final]
    no_labels = np.full(len(sources), -1)
    return Graph.from_arrays(
        sources, nodes[landing[reached]], symbols, no_labels, costs + landing_cost[reached], finals
    )
