"""Files of questions for decision trees: HTK's and HTS's `QS` lines, and Sphinx's phone sets."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from senone.arrays import Mask
from senone.errors import require
from senone.formats.files import PathLike
from senone.formats.htk.text import Cursor
from senone.formats.htk.trees import take_question

_HAS_QS = re.compile(r"^\s*C?QS\s.*\{", re.MULTILINE)
_QS, _CQS = re.compile(r"QS(?=[\s\"'])"), re.compile(r"CQS(?=[\s\"'])")
_LINE = re.compile(r".+")
# What else a script for HHEd holds: its two-letter commands, trees' lines, and comments.
_NOT_A_QUESTION = re.compile(r"(?:[A-Z]{2}(?!\S)|#|//).*")
_TREE = re.compile(r"\S+\[[0-9]+\]")

# The patterns that ask about one phone, with its offset. HTK names a model l-c+r.
_TRIPHONE_FORMS = [
    (-1, r"([^-+]+)-\*"),
    (1, r"\*\+([^-+]+)"),
    (0, r"\*-([^-+]+)\+\*"),
    (0, r"(?:\*-)?([^-+*]+)(?:\+\*)?"),
]
# HTS names one ll^l-c+r=rr@..., with fields about syllables and words after that. Merlin's
# patterns have no stars at their ends.
_PHONE = r"([^-+^=*/|]+)"
_FULL_CONTEXT_FORMS = [
    (-2, rf"{_PHONE}\^\*?"),
    (-1, rf"\*?\^{_PHONE}-\*?"),
    (0, rf"\*?-{_PHONE}\+\*?"),
    (1, rf"\*?\+{_PHONE}=\*?"),
    (2, rf"\*?={_PHONE}(?:@|/A:)\*?"),
]
_FULL_CONTEXT = re.compile(r"/[A-Z]:|^\*?\^.+-\*?$|^\*?\+.+=\*$|^[^*]+\^\*$|^-.+\+$")
_COUNT = re.compile(r"[0-9?]+|xx?")
_WORD_POSITIONS = {"B": "begin", "E": "end", "I": "inside", "S": "alone"}


class Question(NamedTuple):
    """It is true if any of its parts is.

    phones: for each offset from the spoken phone (-1 is the one before), the phones asked about,
    in which * and ? are wildcards if `wildcards` is set. The offset None means any neighbour, one
    at a time. patterns: those that are about something else, as they were written.
    word_position: "begin", "end", "inside" or "alone", for a question about that.
    """

    name: str
    phones: Mapping[int | None, tuple[str, ...]]
    patterns: tuple[str, ...] = ()
    word_position: str | None = None
    wildcards: bool = False

    def members(self, offset: int | None, symbols: Sequence[str]) -> Mask:
        """(symbols): which of them the question asks about at an offset."""
        asked = {*self.phones.get(offset, ()), *(self.phones.get(None, ()) if offset else ())}
        globs = [p.replace("[", "[[]") for p in asked if self.wildcards and {"*", "?"} & set(p)]
        return np.array(
            [s in asked or any(fnmatchcase(s, g) for g in globs) for s in symbols], bool
        )


def read_questions(path: PathLike, encoding: str = "utf-8") -> list[Question]:
    """From a file in any of the three forms. HHEd's other commands are passed over."""
    cursor = Cursor(path, encoding)
    questions = _qs_lines(cursor) if _HAS_QS.search(cursor.text) else _sphinx_lines(cursor)
    require(questions, f"{path}: has no questions")
    return questions


def from_patterns(name: str, patterns: Sequence[str], full_context: bool = False) -> Question:
    """The question that these patterns ask of HTK's triphones, or of HTS's full-context labels."""
    forms = _FULL_CONTEXT_FORMS if full_context else _TRIPHONE_FORMS
    # A label's counts have the same separators as its phones, so only the name tells them apart.
    compares = full_context and re.search("[<=>]", name)
    phones: dict[int | None, dict[str, None]] = {}
    others = []
    for pattern in patterns:
        found = ((at, match[1]) for at, form in forms if (match := re.fullmatch(form, pattern)))
        offset, phone = next(found, (None, ""))
        if not phone or (compares and _COUNT.fullmatch(phone)):
            others.append(pattern)
        else:
            phones.setdefault(offset, {})[phone] = None
    sets = {offset: tuple(listed) for offset, listed in phones.items()}
    return Question(name, sets, tuple(others), wildcards=True)


def _qs_lines(cursor: Cursor) -> list[Question]:
    rows: list[tuple[str, tuple[str, ...], bool]] = []
    while not cursor.at_end() and not cursor.peek(_TREE):
        if cursor.accept(_QS):
            rows.append((*take_question(cursor), True))
        elif cursor.accept(_CQS):
            # Merlin's: a regular expression that picks a number out of the label.
            name = cursor.string("a question's name")
            rows.append((name, (cursor.take(re.compile(r"\{.+\}"), "{pattern}")[1:-1],), False))
        else:
            cursor.take(_NOT_A_QUESTION, "QS or another of HHEd's commands")
    full = any(_FULL_CONTEXT.search(pattern) for _, patterns, _ in rows for pattern in patterns)
    return [
        from_patterns(name, patterns, full) if yes_or_no else Question(name, {}, patterns)
        for name, patterns, yes_or_no in rows
    ]


def _sphinx_lines(cursor: Cursor) -> list[Question]:
    questions = []
    while line := cursor.accept(_LINE):
        name, *phones = line.split() or ["#"]
        if name.startswith("#"):
            continue
        cursor.require(name not in ("QS", "CQS"), "a QS line needs its patterns in { }")
        if phones:
            # SphinxTrain names the sets that it learns for one side with _L and _R.
            offset = -1 if "_L" in name else 1 if "_R" in name else None
            questions.append(Question(name, {offset: tuple(dict.fromkeys(phones))}))
        else:
            position = name.startswith("WDBNDRY_") and _WORD_POSITIONS.get(name[8:])
            if not position:
                raise cursor.error(f"{name[:40]!r} has no phones, and is not WDBNDRY_B, E, I or S")
            questions.append(Question(name, {}, word_position=position))
    return questions
