"""Phone maps: a new language's phone, then the model's phone that stands in for it."""

from __future__ import annotations

import re

from senone.errors import require
from senone.formats.files import PathLike, read_text
from senone.formats.tables import as_typed, split_cells

HEADER = ("phone", "source", "chosen by", "frames")


def read_phone_map(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Spaces, or a spreadsheet's separators, part the columns. Only the first two count."""
    text, found = re.sub("(?m)^(#|sep=).*", "", read_text(path, encoding)), dict[str, str]()
    rows = split_cells(path, text, next((mark for mark in "\t;," if mark in text), "\t"))
    headers = [
        i for i, (_, cells) in enumerate(rows) if [c.lower() for c in cells[:2]] == [*HEADER[:2]]
    ]
    for line, cells in rows[max(headers, default=-1) + 1 :]:
        fields = [as_typed(field) for field in " ".join(cells[:2]).split()]
        require(len(fields) == 2, f"{path}, line {line}: expected one phone and one of the model's")
        require(
            found.setdefault(fields[0], fields[1]) == fields[1],
            f"{path}, line {line}: {fields[0]} is mapped twice",
        )
    require(found, f"{path}: the phone map is empty")
    return found
