"""Learning letter-to-sound trees: EM shares each word's phones among its letters, and a tree for
each letter then predicts its share from its neighbours.
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from senone._kernels.sequences import share_out_phones
from senone.arrays import Ints, Mask, int32, offsets_of, owners, sum_by, unique_rows
from senone.hmm import StateMap
from senone.model.letters import LONGEST_WORD, OFFSETS, LetterRules, around
from senone.phonology import Lexicon
from senone.phonology.spelling import fold, is_note
from senone.tying import ContextStats, Criterion, grow_tree, learn_questions

_MOST_WORDS = 40_000
_MOST_LETTERS = 200
_CHOICES = 24  # chunks that one letter can say
_PASSES = 4
_LEAST_GAIN = 2.0


def learn_rules(lexicon: Lexicon, jobs: int | None = None) -> LetterRules | None:
    """From each word's first pronunciation. None if no spelling can be matched to its phones."""
    numbers = np.arange(len(lexicon.words))[:: len(lexicon.words) // _MOST_WORDS + 1].tolist()
    spellings = {n: fold(lexicon.words[n]) for n in numbers if not is_note(lexicon.words[n])}
    commonest = Counter("".join(spellings.values())).most_common(_MOST_LETTERS)
    alphabet = sorted(letter for letter, _ in commonest if not letter.isdigit())
    places = {letter: number for number, letter in enumerate(alphabet, 1)}
    usable = {
        n: word
        for n, word in spellings.items()
        if len(word) <= LONGEST_WORD and places.keys() >= set(word)
    }
    usable = {n: word for n, word in usable.items() if word}
    if not usable:
        return None
    letters = int32(list(map(places.__getitem__, "".join(usable.values()))))
    offsets = int32(offsets_of([len(word) for word in usable.values()]))
    said, chunks = _chunks_said(letters, offsets, lexicon.take(list(usable)))
    if not (matched := said >= 0).any():
        return None
    used, said = np.unique(np.maximum(said, 0), return_inverse=True)
    onsets = np.unique(np.append(0, chunks[used, 0]), return_inverse=True)[1][1:] + 1
    contexts = np.hstack(
        [around(letters, offsets, OFFSETS), around(onsets[said], offsets, np.arange(1, 3))]
    )
    tree, says = _grow(contexts[matched], said[matched], len(alphabet) + 1, jobs)
    texts = (" ".join(lexicon.symbols[phone - 1] for phone in row if phone) for row in chunks[used])
    return LetterRules(tuple(alphabet), tuple(texts), int32(onsets), tree, int32(says))


def _chunks_said(letters: Ints, offsets: Ints, lexicon: Lexicon) -> tuple[Ints, Ints]:
    """Each letter's chunk, or -1; and the chunks (n, longest), as phones from 1, padded with 0."""
    firsts = lexicon.word_offsets[:-1]
    phones = lexicon.phones[np.isin(owners(lexicon.phone_offsets), firsts)] + 1
    phone_offsets = int32(offsets_of(np.diff(lexicon.phone_offsets)[firsts]))
    # A syllabary needs longer chunks than an alphabet does.
    longest = min(int(len(phones) / len(letters) + 1.7), 4)
    ahead = around(phones, phone_offsets, np.arange(longest))
    chunks, numbers = unique_rows(
        (ahead[:, None] * np.tri(longest + 1, longest, -1, int)).reshape(-1, longest)
    )
    starting, sizes = int32(numbers.reshape(len(phones), -1)), (chunks > 0).sum(1)
    # Left alone, EM prefers a few long chunks with silent letters between them.
    bias = np.where(sizes == 0, 0.5, 0.1 ** (sizes - 1.0))
    shares = np.tile(
        np.where(sizes, 1 / len(lexicon.symbols) ** sizes.astype(float), 0.2),
        (letters.max() + 1, 1),
    )
    for _ in range(_PASSES):
        counts, said = share_out_phones(letters, offsets, starting, phone_offsets, shares * bias)
        shares = (counts + 1e-6) / (counts.sum(1, keepdims=True) + 1e-3)
    return said, chunks


def _grow(contexts: Ints, said: Ints, letters: int, jobs: int | None) -> tuple[StateMap, Ints]:
    """The tree, and each leaf's commonest chunk."""
    chunks = said.max() + 1
    counts = np.bincount(contexts[:, 0] * chunks + said, None, letters * chunks).reshape(
        letters, -1
    )
    choices = np.argsort(-counts, 1, kind="stable")[:, :_CHOICES]
    rows = (choices[contexts[:, 0]] == said[:, None]).astype(float)
    stats = ContextStats(contexts, rows.sum(1), rows)
    questions = [_classes(contexts[:, 1], contexts[:, 0])] * len(OFFSETS)
    tree = grow_tree(
        stats,
        [*questions, *[_classes(contexts[:, -2], contexts[:, -1])] * 2],
        Criterion.entropy(rows.shape[1]),
        len(rows),
        roots=StateMap.from_table(np.arange(letters)[:, None], np.arange(letters), [0]),
        min_gain=_LEAST_GAIN,
        min_count=1,
        merge=False,
        jobs=jobs,
    )
    commonest = stats.pooled(tree.state_map(contexts), len(tree.roots))[1].argmax(1)
    return tree.state_map, choices[tree.roots, commonest]


def _classes(values: Ints, neighbours: Ints) -> Mask:
    """Each value alone, and the clusters of those that keep like company, as vowels do."""
    size = int(max(values.max(), neighbours.max())) + 1
    company = sum_by(values * size + neighbours, np.ones(len(values)), size * size).reshape(
        size, -1
    )
    return learn_questions(company.sum(1), company, Criterion.entropy(size))
