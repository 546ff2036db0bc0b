"""Back-off n-gram language models in the ARPA format."""

from __future__ import annotations

import math
import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from senone.arrays import Floats, Ints, unique_rows
from senone.errors import InputError, require
from senone.formats.files import PathLike, read_text

MOST_NGRAMS = 50_000_000

_COUNT = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)")
_Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Ngrams:
    """words (count, order) index the vocabulary; costs and back-off costs (count) are in nats."""

    words: Ints
    costs: Floats
    backoffs: Floats


@dataclass(frozen=True)
class LanguageModel:
    """`ngrams` holds the unigrams, in the vocabulary's order, then the bigrams, and so on."""

    vocabulary: tuple[str, ...]
    ngrams: tuple[Ngrams, ...]

    @staticmethod
    def load(path: PathLike, encoding: str = "utf-8") -> LanguageModel:
        """Read an ARPA file, which may be compressed with gzip."""
        rows = (line.split() for line in read_text(path, encoding).split("\n"))
        lines = ((number, fields) for number, fields in enumerate(rows, 1) if fields)
        try:
            return _parse(lines)
        except InputError as error:
            raise InputError(f"{path}, {error}") from None


def _parse(lines: _Lines) -> LanguageModel:
    require(
        any(fields == ["\\data\\"] for _, fields in lines),
        "at its end: no \\data\\ line was found, so this is not an ARPA file",
    )
    counts: list[int] = []
    number, fields = _next(lines)
    while match := _COUNT.fullmatch(" ".join(fields)):
        require(int(match[1]) == len(counts) + 1, f"line {number}: the orders must run 1, 2, 3...")
        counts.append(int(match[2]))
        require(
            sum(counts) <= MOST_NGRAMS, f"line {number}: over {MOST_NGRAMS:,} n-grams; prune it"
        )
        number, fields = _next(lines)
    require(counts and counts[0], f"line {number}: expected a count such as 'ngram 1=100'")
    vocabulary: dict[str, int] = {}
    sections = []
    for order, count in enumerate(counts, 1):
        if fields == ["\\end\\"] and not any(counts[order - 1 :]):
            break
        require(fields == [f"\\{order}-grams:"], f"line {number}: expected \\{order}-grams:")
        section, number, fields = _section(lines, order, vocabulary)
        require(
            len(section.costs) == count,
            f"line {number}: {len(section.costs)} {order}-grams end here, not the {count} declared",
        )
        sections.append(section)
    require(fields == ["\\end\\"], f"line {number}: expected \\end\\")
    return LanguageModel(tuple(vocabulary), tuple(sections))


def _next(lines: _Lines) -> tuple[int, list[str]]:
    for line in lines:
        return line
    raise InputError("at its end: no \\end\\ line was found, so the file is cut short")


def _section(
    lines: _Lines, order: int, vocabulary: dict[str, int]
) -> tuple[Ngrams, int, list[str]]:
    """One order's n-grams, and the line that follows them."""
    words, numbers, scores, backoffs = array("i"), array("i"), array("d"), array("d")
    for number, fields in lines:
        if fields[0][0] == "\\":
            break
        if not order < len(fields) <= order + 2:
            raise InputError(f"line {number}: expected a log-probability and {order} word(s)")
        try:
            scores.append(float(fields[0]))
            backoffs.append(float(fields[-1]) if len(fields) == order + 2 else 0.0)
            if order == 1:
                vocabulary.setdefault(fields[1], len(vocabulary))
            words.extend(map(vocabulary.__getitem__, fields[1 : order + 1]))
        except ValueError as error:
            raise InputError(f"line {number}: {error}") from None
        except KeyError as error:
            raise InputError(f"line {number}: the word {error} is not among the 1-grams") from None
        numbers.append(number)
    else:
        number, fields = _next(lines)
    section = Ngrams(
        np.array(words).reshape(-1, order),
        np.array(scores) * -math.log(10),
        np.array(backoffs) * -math.log(10),
    )
    places = unique_rows(section.words)[1]
    for faults, problem in (
        (~(section.costs > -1e-3), "a log-probability cannot be above zero or NaN"),
        (~(section.backoffs > -1e3), "the back-off weight is out of range"),
        (np.bincount(places)[places] > 1, "this n-gram is listed more than once"),
    ):
        if faults.any():
            raise InputError(f"line {numbers[int(faults.argmax())]}: {problem}")
    return section, number, fields
