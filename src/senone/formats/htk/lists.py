"""The files that have a name or a word on each line: HMM lists and dictionaries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from senone.errors import require
from senone.formats.files import PathLike
from senone.formats.htk.text import Cursor, spelt
from senone.formats.lexicon import Entry


def read_tied_list(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Each logical HMM's name, with that of the physical HMM that stands for it."""
    cursor = Cursor(path, encoding)
    tied: dict[str, str] = {}
    while not cursor.at_end():
        logical = cursor.string("an HMM's name")
        if logical in tied:
            raise cursor.error(f"{logical!r} is listed twice")
        tied[logical] = logical if cursor.at_line_end() else cursor.string("an HMM's name")
        cursor.require(cursor.at_line_end(), "a line can have only two names")
    require(tied, f"{path}: lists no HMMs")
    return tied


def tied_list_text(tied: Mapping[str, str]) -> str:
    physical = {name: spelt(name) for name in set(tied.values())}
    return "".join(
        f"{physical[name]}\n" if logical == name else f"{spelt(logical)} {physical[name]}\n"
        for logical, name in tied.items()
    )


def dictionary_text(entries: Iterable[Entry], unprinted: Iterable[Entry] = ()) -> str:
    """In the order of the words' bytes, as HDMan wants. `unprinted` words have no output symbol.

    Every line has a probability, since HTK would take a first phone such as 2 or 9 for one.
    """
    marked = [*((entry, "") for entry in entries), *((entry, " []") for entry in unprinted)]
    lines = []
    for (word, phones, numbers), output in sorted(marked, key=lambda item: item[0].word):
        probability = numbers[0] if numbers and numbers[0] else 1.0
        lines.append(f"{spelt(word)}{output} {probability:.6g} {' '.join(map(spelt, phones))}\n")
    return "".join(lines)
