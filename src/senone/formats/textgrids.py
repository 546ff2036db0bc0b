"""Praat's TextGrids."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from senone._kernels.numerals import shortest
from senone.errors import InputError, require
from senone.formats.files import PathLike, read_text
from senone.formats.intervals import Interval, Tiers

# As Praat does, read the strings and the numbers that stand free, and pass over all else. That
# reads the long and the short form alike, and no label can be taken for a part of the format.
_VALUE = re.compile(r'"((?:[^"]|"")*)"|!.*|(?<![^\s=])([-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?)(?!\S)')


class Tier(NamedTuple):
    """Only what has a label. A point is an interval with no length. `lines` are in the file."""

    name: str
    intervals: Sequence[Interval]
    has_points: bool = False
    lines: Sequence[int] = ()


def read_tiers(path: PathLike, encoding: str = "utf-8") -> list[Tier]:
    values, line = _values(read_text(path, encoding)), 1

    def take(kind: type) -> str:
        nonlocal line
        value, is_text, line = next(values, (None, None, line))
        if value is None or is_text != (kind is str):
            expected = "text in quotes" if kind is str else "a number"
            raise InputError(f"expected {expected}; open it in Praat and save it as a text file")
        return value

    try:
        require(
            take(str).startswith("ooTextFile") and take(str) == "TextGrid", "it is another kind"
        )
        take(float), take(float)
        tiers = []
        for _ in range(int(take(int))):
            has_points, name, intervals, lines = take(str) == "TextTier", take(str), [], []
            take(float), take(float)
            for _ in range(int(take(int))):
                start = float(take(float))
                end, label = start if has_points else float(take(float)), take(str)
                require(math.isfinite(start + end), "a time is out of range")
                if label.strip() or has_points:
                    intervals.append(Interval(start, end, label))
                    lines.append(line)
            tiers.append(Tier(name, intervals, has_points, lines))
    except ValueError as error:
        raise InputError(f"{path}, line {line}: not a readable TextGrid ({error})") from None
    return tiers


def _values(text: str) -> Iterator[tuple[str, bool, int]]:
    """Each value, whether it is a string, and its line."""
    line, last = 1, 0
    for found in _VALUE.finditer(text):
        line, last = line + text.count("\n", last, found.start()), found.start()
        if found.lastindex:
            yield found[found.lastindex].replace('""', '"'), found.lastindex == 1, line


def read_textgrid(path: PathLike, encoding: str = "utf-8") -> dict[str, list[Interval]]:
    """The labelled intervals of each interval tier. Of two with one name, the first counts."""
    found: dict[str, list[Interval]] = {}
    for tier in read_tiers(path, encoding):
        if not tier.has_points:
            found.setdefault(tier.name, [i._replace(label=i.label.strip()) for i in tier.intervals])
    return found


def format_textgrid(tiers: Tiers, duration: float, kept: Sequence[Tier] = ()) -> str:
    """Praat's long text format. Gaps become empty intervals, so that each tier is tiled.

    The `kept` tiers follow as they are, except that one is renamed if its name is taken.
    """
    listed = [Tier(name, intervals) for name, intervals in tiers.items()]
    for tier in kept:
        while tier.name in (other.name for other in listed):
            tier = tier._replace(name=f"{tier.name} (original)")
        listed.append(tier)
    own = [interval for tier in kept for interval in tier.intervals]
    start, end = min([0, *(i.start for i in own)]), max([duration, *(i.end for i in own)])
    parts = [
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = {start}\nxmax = {end}\n'
        f"tiers? <exists>\nsize = {len(listed)}\nitem []:\n"
    ]
    for number, tier in enumerate(listed, 1):
        kind = "TextTier" if tier.has_points else "IntervalTier"
        parts.append(
            f'    item [{number}]:\n        class = "{kind}"\n'
            f'        name = "{_escaped(tier.name)}"\n'
            f"        xmin = {start}\n        xmax = {end}\n"
        )
        parts += _points(tier.intervals) if tier.has_points else _tiles(tier.intervals, start, end)
    return "".join(parts)


def _escaped(text: str) -> str:
    return text.replace('"', '""')


def _points(points: Sequence[Interval]) -> list[str]:
    return [f"        points: size = {len(points)}\n"] + [
        f"        points [{i}]:\n            number = {point.start}\n"
        f'            mark = "{_escaped(point.label)}"\n'
        for i, point in enumerate(points, 1)
    ]


def _tiles(intervals: Sequence[Interval], time: float, duration: float) -> list[str]:
    tiled, start = [], repr(time)
    for begin, finish, label, _ in intervals:
        if begin > time:
            tiled.append((begin, ""))
        tiled.append((time := finish, _escaped(label)))
    if time < duration:
        tiled.append((duration, ""))
    parts = [f"        intervals: size = {len(tiled)}\n"]
    for i, (time, label) in enumerate(tiled, 1):
        end = shortest(time)
        parts.append(
            f"        intervals [{i}]:\n            xmin = {start}\n"
            f'            xmax = {end}\n            text = "{label}"\n'
        )
        start = end
    return parts
