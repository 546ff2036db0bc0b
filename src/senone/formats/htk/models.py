"""Reading model definitions in text (MMF): one stream, of diagonal Gaussians."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from senone.arrays import Floats
from senone.errors import InputError, require
from senone.formats.files import PathLike
from senone.formats.htk.kinds import is_kind
from senone.formats.htk.text import Cursor, string_pattern

_KEYWORD = re.compile(r"<\w{1,40}>|~[A-Za-z]", re.ASCII)
_COUNT = re.compile(r"[0-9]{1,9}(?![^\s<~])")
_NUMBERS = re.compile(r"[-+.0-9eE\s]+", re.ASCII)
_NAME = string_pattern("<")
_UNSUPPORTED = {
    **dict.fromkeys(["<INVDIAGC>", "<FULLC>", "<LLTC>", "<XFORMC>"], "this kind of covariance"),
    **dict.fromkeys(["<INVCOVAR>", "<LLTCOVAR>", "~i", "~c"], "a full covariance"),
    **dict.fromkeys(["<POISSOND>", "<GAMMAD>", "<GEND>", "<DURATION>", "~d"], "a duration model"),
    **dict.fromkeys(["<INPUTXFORM>", "<PARENTXFORM>", "<XFORM>", "~j", "~x", "~a"], "a transform"),
    "<TMIX>": "a tied-mixture state",
    "<DPROB>": "a discrete state",
    "<MSDINFO>": "a multi-space stream",
}


@dataclass(frozen=True, eq=False)
class Gaussian:
    mean: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class State:
    weights: Floats
    gaussians: tuple[Gaussian, ...]


@dataclass(frozen=True, eq=False)
class Hmm:
    """transitions (states + 2, states + 2) also have the entry and the exit, which do not emit."""

    states: tuple[State, ...]
    transitions: Floats


@dataclass(frozen=True, eq=False)
class ModelSet:
    """macros[letter][name] is a mean (u), a variance (v), a matrix of transitions (t), a Gaussian
    (m), a State (s) or an Hmm (h). Parts that are tied are the same object.
    """

    kind: str
    dim: int
    macros: dict[str, dict[str, Any]]

    @property
    def hmms(self) -> dict[str, Hmm]:
        return self.macros.get("h", {})


def read_models(*paths: PathLike, encoding: str = "utf-8") -> ModelSet:
    """One set from its files, such as macros and hmmdefs. A macro must come before its uses."""
    require(paths, "name at least one file of HTK model definitions")
    parser = _Parser()
    for path in paths:
        try:
            cursor = Cursor(path, encoding)
        except InputError as error:
            raise InputError(f"{error} (HHEd without -B turns binary models into text)") from None
        parser.read(cursor)
    require(parser.kind and parser.dim, f"{paths[0]}: no ~o gives the parameter kind and size")
    return ModelSet(parser.kind, parser.dim, parser.macros)


class _Parser:
    cursor: Cursor

    def __init__(self) -> None:
        self.kind, self.dim = "", 0
        self.macros: dict[str, dict[str, Any]] = {}
        self._bodies: dict[str, Callable[[], Any]] = {
            "u": lambda: self._vector("<MEAN>"),
            "v": self._variance,
            "t": self._transitions,
            "m": self._gaussian,
            "s": self._state,
            "h": self._hmm,
        }

    def read(self, cursor: Cursor) -> None:
        self.cursor = cursor
        cursor.require(not cursor.at_end(), "the file is empty")
        while not cursor.at_end():
            keyword = self._next()
            if self._accept("~o"):
                self._options()
            elif keyword == "<BEGINHMM>":
                self._define("h", Path(cursor.path).name)
            elif keyword[1:] in self._bodies:
                self._accept(keyword)
                self._define(keyword[1], cursor.string("a macro's name", _NAME))
            else:
                raise self._unexpected("a macro such as ~h")

    def _define(self, letter: str, name: str) -> None:
        named = self.macros.setdefault(letter, {})
        self.cursor.require(name not in named, f"~{letter} {name!r} is defined twice")
        named[name] = self._bodies[letter]()

    def _part(self, letter: str) -> Any:
        """A macro's use, or its like written out in place."""
        if not self._accept(f"~{letter}"):
            return self._bodies[letter]()
        name, named = self.cursor.string("a macro's name", _NAME), self.macros.get(letter, {})
        self.cursor.require(name in named, f"~{letter} {name!r} is used before it is defined")
        return named[name]

    def _next(self) -> str:
        if not (match := self.cursor.peek(_KEYWORD)):
            return ""
        return match[0].upper() if match[0][0] == "<" else match[0].lower()

    def _accept(self, keyword: str) -> bool:
        return self._next() == keyword and bool(self.cursor.accept(_KEYWORD))

    def _expect(self, keyword: str) -> None:
        if not self._accept(keyword):
            raise self._unexpected(keyword)

    def _unexpected(self, wanted: str) -> InputError:
        if (found := self._next()) in _UNSUPPORTED:
            return self.cursor.error(f"{_UNSUPPORTED[found]} ({found}) is not supported")
        return self.cursor.expected(wanted)

    def _count(self) -> int:
        return int(self.cursor.take(_COUNT, "a whole number"))

    def _numbers(self, count: int) -> Floats:
        words = self.cursor.take(_NUMBERS, "a number").split()
        self.cursor.require(len(words) == count, f"expected {count} numbers, not {len(words)}")
        try:
            numbers = np.array(words, float)
        except ValueError:
            raise self.cursor.error("a number is malformed") from None
        self.cursor.require((abs(numbers) < 1e38).all(), "a number is out of range")
        return numbers

    def _one_stream(self) -> None:
        self.cursor.require(self._count() == 1, "only models of one stream are supported")

    def _size(self) -> int:
        size = self._count()
        self.dim = self.dim or size
        self.cursor.require(
            0 < size == self.dim, f"the dimension is {size}, not {self.dim or 'above 0'}"
        )
        return size

    def _options(self) -> None:
        while True:
            if self._accept("<STREAMINFO>"):
                self._one_stream()
                self._size()
            elif self._accept("<VECSIZE>"):
                self._size()
            elif self._accept("<HMMSETID>"):
                self.cursor.string("the set's name", _NAME)
            elif is_kind(kind := self._next()[1:-1]):
                self.kind = self.kind or kind
                same = set(kind.split("_")) == set(self.kind.split("_"))
                self.cursor.require(same, f"the parameter kind is {kind}, not {self.kind}")
                self.cursor.accept(_KEYWORD)
            elif not (self._accept("<NULLD>") or self._accept("<DIAGC>")):
                return

    def _vector(self, keyword: str) -> Floats:
        self._expect(keyword)
        return self._numbers(self._size())

    def _variance(self) -> Floats:
        variance = self._vector("<VARIANCE>")
        self.cursor.require(variance.min() > 0, "a variance is not positive")
        return variance

    def _transitions(self) -> Floats:
        self._expect("<TRANSP>")
        size = self._count()
        matrix = self._numbers(size * size).reshape(size, size)
        self.cursor.require(
            size > 2 and matrix.min() >= 0 and (abs(matrix[:-1, 1:].sum(1) - 1) < 0.011).all(),
            "the transitions out of a state are not probabilities that sum to 1",
        )
        return matrix

    def _gaussian(self) -> Gaussian:
        if self._accept("<RCLASS>"):
            self._count()
        gaussian = Gaussian(self._part("u"), self._part("v"))
        if self._accept("<GCONST>"):
            self._numbers(1)  # it follows from the variance
        return gaussian

    def _state(self) -> State:
        count = self._count() if self._accept("<NUMMIXES>") else 1
        if self._accept("<SWEIGHTS>"):
            self._one_stream()
            self.cursor.require(self._numbers(1)[0] == 1, "a stream's weight must be 1")
        if self._accept("<STREAM>"):
            self._one_stream()
        if count == 1 and self._next() != "<MIXTURE>":
            return State(np.ones(1), (self._part("m"),))
        # HTK leaves out the Gaussians whose weights have fallen to nothing.
        weights: dict[int, float] = {}
        gaussians: list[Gaussian] = []
        self._expect("<MIXTURE>")
        while not gaussians or self._accept("<MIXTURE>"):
            number = self._count()
            self.cursor.require(
                0 < number <= count and number not in weights,
                f"Gaussian {number} of {count} is repeated or out of range",
            )
            weights[number] = self._numbers(1)[0]
            self.cursor.require(0 <= weights[number] <= 1.001, "a weight is not a probability")
            gaussians.append(self._part("m"))
        total = sum(weights.values())
        self.cursor.require(abs(total - 1) < 0.05, f"the weights before this sum to {total:.3g}")
        return State(np.array([*weights.values()]), tuple(gaussians))

    def _hmm(self) -> Hmm:
        self._expect("<BEGINHMM>")
        self._options()
        self._expect("<NUMSTATES>")
        count = self._count()
        self._options()
        states: dict[int, State] = {}
        while len(states) < count - 2:
            self._expect("<STATE>")
            number = self._count()
            self.cursor.require(
                1 < number < count and number not in states,
                f"state {number} of {count} is repeated or cannot emit",
            )
            states[number] = self._part("s")
        matrix = self._part("t")
        self.cursor.require(len(matrix) == count, f"the transitions are not for {count} states")
        self._expect("<ENDHMM>")
        return Hmm(tuple(states[number] for number in sorted(states)), matrix)
