"""Tables that people open in a spreadsheet, and save from one."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence

from senone.errors import InputError
from senone.formats.files import PathLike, write_text

Row = tuple[int, list[str]]

_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, format_rows([header, *rows]))


def format_rows(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        map(_inert, row) for row in rows
    )
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(_FORMULA)
    return f"'{cell}" if is_formula else cell


def as_typed(cell: str) -> str:
    """A cell of one of our tables, without the mark that kept it from being a formula."""
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA) else cell


def split_cells(path: PathLike, text: str, delimiter: str, whole: bool = True) -> list[Row]:
    """The line and stripped cells of each row that has any. Unless the text is `whole`, it may end
    inside a cell.

    Programs write tab-separated text with its quotes as they stand, and spreadsheets double them.
    """
    csv.field_size_limit(1 << 28)

    def split(quoted: bool) -> list[Row]:
        reader = csv.reader(
            io.StringIO(text),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=whole or delimiter in "\t|",
        )
        rows, line = [], 1
        try:
            for cells in reader:
                rows.append((line, [cell.strip() for cell in cells]))
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: its quotes do not pair up ({error})") from None
        return [row for row in rows if any(row[1])]

    try:
        return split(quoted=True)
    except InputError:
        if delimiter not in "\t|":
            raise
        return split(quoted=False)
