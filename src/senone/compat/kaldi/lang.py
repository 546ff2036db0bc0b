"""A lang folder, as Kaldi's graph-building and training scripts read it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from senone.compat.kaldi.importing import POSITION_MARKS
from senone.formats.kaldi.fsts import Fst, write_fst
from senone.formats.kaldi.streams import to_bytes
from senone.formats.kaldi.transitions import Topologies, write_topologies
from senone.model import Model
from senone.phonology import PhoneSet
from senone.phonology.phones import ALONE, POSITIONS

_UNKNOWN = "<unk>"
_RESERVED = ("<eps>", "#0", "<s>", "</s>")
_START, _AFTER_WORD, _AFTER_PAUSE = range(3)
_BOUNDARIES = dict(zip(POSITION_MARKS, ("begin", "end", "internal", "singleton"), strict=True))


class KaldiPhones:
    """Numbered from 1 as prepare_lang.sh would: silence and the filler also have a bare form.

    `units` gives each one's unit, and `of_units` each unit's number.
    """

    def __init__(self, phones: PhoneSet) -> None:
        forms = [
            (name + mark, symbol * POSITIONS + position)
            for symbol, name in enumerate(phones.symbols)
            for position, mark in [(ALONE, "")] * (symbol < 2) + list(enumerate(POSITION_MARKS))
        ]
        self.names = [name for name, _ in forms]
        self.units = np.array([unit for _, unit in forms])
        self.of_units = np.zeros(phones.numbers.size, np.int32)
        for number, unit in enumerate(self.units, 1):
            self.of_units[unit] = number
        self.of_units[ALONE] = 1

    def table(self, extra: Iterable[str] = ()) -> str:
        return _symbol_table([*self.names, *extra])


def kaldi_word(word: str) -> str:
    return "_".join(word.split())


def _symbol_table(names: list[str]) -> str:
    return "".join(f"{name} {number}\n" for number, name in enumerate(["<eps>", *names]))


def lang_files(model: Model, phones: KaldiPhones, topologies: Topologies) -> dict[str, bytes]:
    spelt = [*map(kaldi_word, model.words.words), _UNKNOWN]
    words = [word for word in dict.fromkeys(spelt) if word not in _RESERVED]
    numbers = {word: number for number, word in enumerate(words, 1)}
    outputs = [numbers.get(word, 0) for word in spelt]
    plain, _ = _lexicon_fst(model, phones, outputs, None)
    marked, marks = _lexicon_fst(model, phones, outputs, len(words) + 1)
    mark_names = [f"#{number}" for number in range(marks)]
    texts = {
        "phones.txt": phones.table(mark_names),
        "words.txt": _symbol_table([*words, *_RESERVED[1:]]),
        "oov.txt": f"{_UNKNOWN}\n",
        "oov.int": f"{numbers[_UNKNOWN]}\n",
        **{
            f"phones/{name}": text for name, text in _phone_lists(model, phones, mark_names).items()
        },
    }
    return {name: text.encode() for name, text in texts.items()} | {
        "topo": to_bytes(lambda writer: write_topologies(writer, topologies), binary=False),
        "L.fst": to_bytes(lambda writer: write_fst(writer, plain)),
        "L_disambig.fst": to_bytes(lambda writer: write_fst(writer, marked)),
    }


def _lexicon_fst(
    model: Model, phones: KaldiPhones, outputs: list[int], backoff_word: int | None
) -> tuple[Fst, int]:
    """With `backoff_word`, it has the marks that make it determinisable: #0 to back off, #1 for no
    pause, and the rest to tell homophones apart. Also returns how many marks there are.
    """
    lexicon, first_mark = model.compiler.pronunciations, len(phones.names) + 1
    spoken = phones.of_units[lexicon.units].tolist()
    *pronunciations, (pause,) = (tuple(spoken[a:b]) for a, b in pairwise(lexicon.offsets.tolist()))
    *costs, ends = lexicon.costs.tolist()
    homophones, seen = Counter(pronunciations), Counter[tuple[int, ...]]()
    arcs: list[tuple[int, int, int, int, float]] = []

    def leave(state: int, row: list[float]) -> None:
        arcs.append((state, _AFTER_PAUSE, pause, 0, row[1]))
        arcs.append((state, _AFTER_WORD, first_mark + 1 if backoff_word else 0, 0, row[2]))

    leave(_START, ends)
    state = _AFTER_PAUSE
    for labels, word, row in zip(pronunciations, lexicon.words.tolist(), costs, strict=False):
        if not outputs[word]:
            continue
        if backoff_word and homophones[labels] > 1:
            seen[labels] += 1
            labels = (*labels, first_mark + 1 + seen[labels])
        state += 1
        arcs.append((_AFTER_PAUSE, state, labels[0], outputs[word], row[0] + row[3]))
        arcs.append((_AFTER_WORD, state, labels[0], outputs[word], row[0] + row[4]))
        arcs += [(state + i, state + i + 1, label, 0, 0.0) for i, label in enumerate(labels[1:])]
        state += len(labels) - 1
        leave(state, row)
    if backoff_word:
        arcs += [(s, s, first_mark, backoff_word, 0.0) for s in (_AFTER_WORD, _AFTER_PAUSE)]
    arcs.sort(key=lambda arc: arc[3])
    return Fst.of(arcs, {_AFTER_PAUSE: ends[3], _AFTER_WORD: ends[4]}), 2 + max(
        seen.values(), default=0
    )


def _phone_lists(model: Model, phones: KaldiPhones, marks: list[str]) -> dict[str, str]:
    """Each file of the phones folder, by name and by number."""
    names = phones.names
    numbers = {name: str(number) for number, name in enumerate([*names, *marks], 1)}
    quiet = [name for name, unit in zip(names, phones.units, strict=True) if unit < 2 * POSITIONS]
    lists = {
        "silence": quiet,
        "context_indep": quiet,
        "nonsilence": names[len(quiet) :],
        "optional_silence": names[:1],
        "disambig": marks,
    }
    own_numbers = model.phones.numbers.ravel()[phones.units]
    sets = [
        [names[i] for i in np.flatnonzero(np.isin(own_numbers, f))] for f in model.phones.families()
    ]
    by_position = [
        [name for name in lists["nonsilence"] if name.endswith(m)] for m in POSITION_MARKS
    ]
    tables = {name: [[phone] for phone in listed] for name, listed in lists.items()} | {
        "sets": sets,
        "extra_questions": [quiet, *by_position],
    }
    files = {
        f"{name}.csl": ":".join(map(numbers.__getitem__, listed)) + "\n"
        for name, listed in lists.items()
    }
    for kind, spell in {"txt": str, "int": numbers.__getitem__}.items():
        lines = {name: [" ".join(map(spell, row)) for row in rows] for name, rows in tables.items()}
        lines["roots"] = [f"shared split {line}" for line in lines["sets"]]
        lines["word_boundary"] = [
            f"{spell(name)} {_BOUNDARIES.get(name[-2:], 'nonword')}" for name in names
        ]
        files |= {f"{name}.{kind}": "\n".join([*rows, ""]) for name, rows in lines.items()}
    return files
