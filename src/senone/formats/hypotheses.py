"""Recognised text: `ID<TAB>words` on each line or, in a file named *.ctm, a word on each line."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from senone.errors import InputError, require
from senone.formats.files import PathLike, read_text, write_text
from senone.formats.intervals import Interval, format_ctm


def is_ctm(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".ctm"


def write_hypotheses(path: PathLike, hypotheses: Mapping[str, Sequence[Interval]]) -> None:
    line = format_ctm if is_ctm(path) else _format_line
    write_text(path, "".join(line(name, words) for name, words in hypotheses.items()))


def _format_line(utterance: str, words: Sequence[Interval]) -> str:
    return f"{utterance}\t{' '.join(word.label for word in words)}\n"


def read_hypotheses(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Each utterance's text."""
    timed = read_words(path, encoding)
    return {name: " ".join(word.label for word in words) for name, words in timed.items()}


def read_words(path: PathLike, encoding: str = "utf-8") -> dict[str, list[Interval]]:
    """Each utterance's words, whose times are 0 unless the file is a CTM.

    In a file with no tabs, a space ends the id, as in Kaldi's.
    """
    text = read_text(path, encoding)
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    if is_ctm(path):
        return _from_ctm(path, lines)
    found: dict[str, list[Interval]] = {}
    for number, line in lines:
        name, *words = line.split("\t" if "\t" in text else None, 1)
        require(name.strip() not in found, f"{path}, line {number}: {name} is listed twice")
        found[name.strip()] = [Interval(0, 0, word) for word in "".join(words).split()]
    return found


def _from_ctm(path: PathLike, lines: list[tuple[int, str]]) -> dict[str, list[Interval]]:
    timed: dict[str, list[Interval]] = {}
    for number, line in lines:
        if line.lstrip().startswith(";;"):
            continue
        try:
            name, _, begin, duration, word, *more = line.split()
            start, length = float(begin), float(duration)
            confidence = float(more[0]) if more and more[0].upper() not in ("NA", "<NA>") else None
            # Kaldi's rounding leaves some confidences just over 1.
            require(math.isfinite(start + length) and 0 <= (confidence or 0) <= 1.05, "")
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected ID CHANNEL START DURATION WORD, "
                "and perhaps a confidence from 0 to 1"
            ) from None
        timed.setdefault(unquote(name), []).append(
            Interval(start, start + length, word, confidence)
        )
    return {name: sorted(words, key=lambda word: word.start) for name, words in timed.items()}
