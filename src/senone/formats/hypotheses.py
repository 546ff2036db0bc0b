"""Recognised text: `ID<TAB>words` on each line or, in a file named *.ctm, a word on each line."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import unquote

from senone.errors import InputError, require
from senone.formats.files import PathLike, read_text, write_text
from senone.formats.intervals import Interval, format_ctm


def _is_ctm(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".ctm"


def write_hypotheses(path: PathLike, hypotheses: Mapping[str, Sequence[Interval]]) -> None:
    line = format_ctm if _is_ctm(path) else _format_line
    write_text(path, "".join(line(name, words) for name, words in hypotheses.items()))


def _format_line(utterance: str, words: Sequence[Interval]) -> str:
    return f"{utterance}\t{' '.join(word.label for word in words)}\n"


def read_hypotheses(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Each utterance's text. In a file with no tabs, a space ends the id, as in Kaldi's."""
    text = read_text(path, encoding)
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    if _is_ctm(path):
        return _from_ctm(path, lines)
    texts: dict[str, str] = {}
    for number, line in lines:
        name, *words = line.split("\t" if "\t" in text else None, 1)
        require(name.strip() not in texts, f"{path}, line {number}: {name} is listed twice")
        texts[name.strip()] = "".join(words)
    return texts


def _from_ctm(path: PathLike, lines: list[tuple[int, str]]) -> dict[str, str]:
    timed: dict[str, list[tuple[float, str]]] = {}
    for number, line in lines:
        if line.startswith(";;"):
            continue
        try:
            name, _, start, _, word, *_ = line.split()
            timed.setdefault(unquote(name), []).append((float(start), word))
        except ValueError:
            raise InputError(
                f"{path}, line {number}: expected ID CHANNEL START DURATION WORD"
            ) from None
    return {
        name: " ".join(word for _, word in sorted(words, key=lambda pair: pair[0]))
        for name, words in timed.items()
    }
