"""Phone maps: a new language's phone, then the model's phone that stands in for it."""

from __future__ import annotations

import re

from senone.errors import require
from senone.formats.files import PathLike, read_text
from senone.formats.tables import as_typed, split_cells

HEADER = ("phone", "source", "chosen by", "frames")


def read_phone_map(path: PathLike, encoding: str = "utf-8") -> dict[str, str]:
    """Spaces or a spreadsheet's separators part the columns. A header says which two count."""
    text, found = re.sub("(?m)^(#|sep=).*", "", read_text(path, encoding)), dict[str, str]()
    rows = split_cells(path, text, next((mark for mark in "\t;," if mark in text), "\t"))
    names = [[cell.lower() for cell in cells] for _, cells in rows]
    header = next((i for i, own in enumerate(names) if {*HEADER[:2]} <= {*own}), -1)
    columns = [names[header].index(name) for name in HEADER[:2]] if header >= 0 else [0, 1]
    for line, cells in rows[header + 1 :]:
        chosen = " ".join(cells[at] for at in columns if at < len(cells))
        if chosen.lower().split() == [*HEADER[:2]]:
            continue
        fields = [as_typed(field) for field in chosen.split()]
        require(len(fields) == 2, f"{path}, line {line}: expected one phone and one of the model's")
        require(
            found.setdefault(fields[0], fields[1]) == fields[1],
            f"{path}, line {line}: {fields[0]} is mapped twice",
        )
    require(found, f"{path}: the phone map is empty")
    return found
