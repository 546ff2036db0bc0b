"""A corpus listed in a CSV or TSV table, as a spreadsheet saves it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from senone.corpus.files import RECORDINGS
from senone.corpus.grids import as_document
from senone.corpus.names import find_recording, safe_id
from senone.corpus.utterance import Utterance
from senone.errors import InputError, require
from senone.formats.files import read_text
from senone.formats.tables import Row, split_cells

SUFFIXES = (".csv", ".tsv")

_HEADINGS = {
    "path": r"(?=.)(audio|wav|sound|recording)?(file)?(path|name)?",
    "text": r"text|transcript(ion)?|sentence|words|utterance|prompt|caption",
    "speaker": r"(speaker|spk|talker|participant)(id|name)?|clientid",
    "start": r"(start|begin)(time)?s?",
    "end": r"(end|stop)(time)?s?",
}
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?)")
# Rows that a title, and blank lines, can take up above the header.
_TOP = 20


def is_corpus_table(path: Path, encoding: str) -> bool:
    try:
        return "text" in _parse(path, encoding)[0]
    except InputError as error:
        if "--encoding" in str(error):
            raise
        return False


def read_table(path: Path, encoding: str) -> Iterator[Utterance]:
    """Paths are relative to the table's folder."""
    columns, rows = _parse(path, encoding)
    documents: dict[str, list[Utterance]] = {}
    for line, cells in rows:
        named = {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
        utterance = _utterance(path, encoding, line, named)
        documents.setdefault(utterance.id, []).append(utterance)
    for parts in documents.values():
        if len({part.audio for part in parts}) > 1:
            problem = "two recordings would have the same id; rename one"
            parts = [replace(part, problem=problem) for part in parts]
        yield from as_document(parts) if len(parts) > 1 or parts[0].span else parts


def _parse(path: Path, encoding: str) -> tuple[dict[str, int], list[Row]]:
    """The place of each column, and the rows below the header."""
    text = read_text(path, encoding)
    top = "\n".join(text.split("\n", _TOP)[:_TOP])
    for has_header in (True, False):
        for delimiter in "\t;,|":
            for place, (_, cells) in enumerate(split_cells(path, top, delimiter, whole=False)):
                if columns := _header(cells) if has_header else _first_row(cells):
                    rows = split_cells(path, text, delimiter)[place:]
                    _check_widths(path, rows)
                    return columns, [row for row in rows if not has_header or row[1] != cells]
    raise InputError(f"{path}: no header names the columns; call them path, text and speaker")


def _header(cells: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    columns = {
        column: at
        for column, pattern in _HEADINGS.items()
        for at, name in sorted(
            enumerate(names), key=lambda p: (p[1] == column, p[1] != "name", -p[0])
        )
        if re.fullmatch(pattern, name)
    }
    return columns if "path" in columns and len(columns) > 1 else {}


def _first_row(cells: list[str]) -> dict[str, int]:
    named = len(cells) > 1 and RECORDINGS.fullmatch(os.path.splitext(cells[0])[1].lower())
    return {"path": 0, "text": 1, "speaker": 2} if named else {}


def _check_widths(path: Path, rows: list[Row]) -> None:
    for line, cells in rows:
        require(
            not any(cells[len(rows[0][1]) :]),
            f"{path}, line {line}: has more cells than the first row; put its text in quotes",
        )


def _utterance(path: Path, encoding: str, line: int, cells: dict[str, str]) -> Utterance:
    name, folder = cells["path"].replace("\\", "/"), path.parent
    audio, problem = find_recording(name, [folder, folder / "clips", folder / "wavs"])
    if Path(name).is_relative_to(folder.absolute()):
        name = Path(name).relative_to(folder.absolute()).as_posix()
    stem, suffix = os.path.splitext(name)
    name = safe_id(stem if RECORDINGS.fullmatch(suffix.lower()) else name or f"line {line}")
    span, times = None, [cells.get(side, "") for side in ("start", "end")]
    if any(times):
        start, end = (_TIME.fullmatch(time) for time in times)
        span = (_seconds(start), _seconds(end)) if start and end else None
        problem = problem if span else f"{path}, line {line}: give its start and end in seconds"
    speaker = cells.get("speaker") or os.path.dirname(name) or "."
    return Utterance(
        name,
        speaker,
        audio,
        path,
        encoding,
        problem,
        cells.get("text", ""),
        span,
        line=line,
        tier=speaker,
    )


def _seconds(time: re.Match[str]) -> float:
    return 3600 * int(time[1] or 0) + 60 * int(time[2] or 0) + float(time[3].replace(",", "."))
