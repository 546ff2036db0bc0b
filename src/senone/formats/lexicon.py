"""Pronunciation dictionaries: `WORD [probability [pause [correction correction]]] PHONE...`."""

from __future__ import annotations

import csv
import re
from typing import NamedTuple

from senone.errors import InputError, require
from senone.formats.files import PathLike, read_text

MOST_PHONES = 1000

_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_COMMENT = re.compile(r"^\s*(;;;|##|# \S|#\s*$).*|\s#\s+[a-z]{3}.*")

_HEADER = re.compile(
    r'(?i)\W*(words?|orthography|spelling|headword)"?[\s,;]+"?(pron|phon|ipa\b|transcription|prob)'
)
_FIRST_CELL = re.compile(r'(?:"(?:[^"]|"")+"|[^\s,;"]+(?=[,;]))([,;\t])')


class Entry(NamedTuple):
    """`numbers`: up to four, as in MFA's dictionaries and Kaldi's lexiconp_silprob.txt."""

    word: str
    phones: tuple[str, ...]
    numbers: tuple[float, ...] = ()


class Scan(NamedTuple):
    """A file's entries, their lines, and what is wrong with each of its other lines."""

    entries: list[Entry]
    lines: list[int]
    problems: dict[int, str]


def read_lexicon(path: PathLike, encoding: str = "utf-8") -> list[Entry]:
    return scan_lexicon(path, encoding).entries


def scan_lexicon(path: PathLike, encoding: str = "utf-8", strict: bool = True) -> Scan:
    """If it is `strict`, the first problem is raised."""
    text = read_text(path, encoding)
    if "#" in text or ";;;" in text:
        text = "\n".join(_COMMENT.sub("", line) for line in text.split("\n"))
    try:
        lines = _without_cells(_without_header(text.split("\n")))
    except csv.Error as error:
        raise InputError(f"{path}: looks like CSV, but {error}") from None
    rows = [(n, row) for n, line in enumerate(lines, 1) if (row := _fields(line))]
    require(rows, f"{path}: the lexicon has no entries")
    _drop_htk_markup([fields for _, fields in rows])
    numbers, scan = _numbers([fields for _, fields in rows]), Scan([], [], {})
    for line, fields in rows:
        try:
            scan.entries.append(_entry(fields, numbers))
            scan.lines.append(line)
        except InputError as error:
            require(not strict, f"{path}, line {line}: {error}")
            scan.problems[line] = str(error)
    return scan


def _without_header(lines: list[str]) -> list[str]:
    """A header row is blanked, with any title above it."""
    last = next((n for n, line in enumerate(lines[:6], 1) if _HEADER.match(line)), 0)
    return [""] * last + lines[last:]


def _drop_htk_markup(rows: list[list[str]]) -> None:
    """HTK's words have an output symbol, such as [HELLO], and end with the optional pause."""
    pauses = 2 * sum(row[-1] in ("sp", "sil") and len(row) > 2 for row in rows) > len(rows)
    for row in rows:
        if len(row) > 2 and row[1][0] == "[" and row[1][-1] == "]":
            del row[1]
        if pauses and row[-1] == "sp":
            row[-1] = "sil"
        if pauses and row[-1] == "sil" and len(row) > 2 and not _NUMBER.fullmatch(row[-2]):
            del row[-1]
        if row[0][:2] in ("\\'", '\\"'):
            row[0] = row[0][1:]


def _without_cells(lines: list[str]) -> list[str]:
    """A spreadsheet's export with plain tabs between its cells; any other lines as they are.

    A word may hold a comma or a quote, so it takes every line to show that the file is an export.
    """
    marks = set()
    for line in lines:
        if line.strip(",; \t"):
            if not (cell := _FIRST_CELL.match(line)):
                return lines
            marks.add(cell[1])
    if len(marks) != 1:
        return lines
    mark = marks.pop()
    return ["\t".join(next(csv.reader([line], delimiter=mark), [])) for line in lines]


def _fields(line: str) -> list[str]:
    word, tab, rest = line.strip().partition("\t")
    # With a tab after it, a word may hold spaces, unless what follows them is its probability.
    if tab and " " in word.strip() and not _NUMBER.fullmatch(word.split()[1]):
        return [word.strip(), *rest.split()]
    return line.split()


def _numbers(rows: list[list[str]]) -> dict[str, float]:
    """The fields that are numbers and not phones, decided once for the whole file.

    X-SAMPA has phones named 1 to 9. So a whole number is a phone, unless the file shows that it
    has a column of probabilities and the number never stands where only a phone can.
    """
    numeric = {f for f in {f for row in rows for f in row[1:]} if _NUMBER.fullmatch(f)}
    if not numeric:
        return {}
    whole = {field for field in numeric if field.isdigit()}
    seconds = {row[1] for row in rows if len(row) > 1}
    if seconds & (numeric - whole) or seconds <= {"0", "1"}:
        phones: set[str] = set()
        for row in rows:
            first = next((i for i in range(1, len(row)) if row[i] not in numeric), len(row) - 1)
            phones.update(row[max(first, 1) :], set(row[1:3]) - {"0", "1"})
        whole &= phones
    return {field: float(field.replace(",", ".")) for field in numeric - whole}


def _entry(fields: list[str], numbers: dict[str, float]) -> Entry:
    word, *rest = fields
    count = 0
    while count < min(len(rest), 4) and rest[count] in numbers:
        count += 1
    values, phones = tuple(numbers[field] for field in rest[:count]), tuple(rest[count:])
    if not phones:
        raise InputError(f"{word!r} has no phones; spaces or tabs must separate the fields")
    if len(phones) > MOST_PHONES:
        raise InputError(f"{word!r} has over {MOST_PHONES} phones")
    if numbers and (stray := next((phone for phone in phones if phone in numbers), None)):
        raise InputError(f"{word!r} has the number {stray} among its phones")
    if values and not (min(values) >= 0 and max(values[:2]) <= 1 and max(values) < 1e6):
        raise InputError(f"{word!r} has a probability out of range: {' '.join(rest[:count])}")
    return Entry(_VARIANT.sub("", word) if word[-1] == ")" else word, phones, values)
