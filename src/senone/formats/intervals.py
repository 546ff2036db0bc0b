"""Labelled stretches of time, and the files that hold them: TextGrid, CTM and JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from senone.errors import InputError
from senone.formats.files import PathLike


class Interval(NamedTuple):
    """Times are in seconds. Only a recognised word has a confidence, from 0 to 1."""

    start: float
    end: float
    label: str
    confidence: float | None = None


Tiers = Mapping[str, Sequence[Interval]]


def format_textgrid(tiers: Tiers, duration: float) -> str:
    """Praat's long text format. Gaps become empty intervals, so that each tier is tiled."""
    span = f"xmin = 0\nxmax = {duration}\n"
    parts = [
        f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{span}'
        f"tiers? <exists>\nsize = {len(tiers)}\nitem []:\n"
    ]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        tiled = _tiled(intervals, duration)
        parts.append(
            f'    item [{number}]:\n        class = "IntervalTier"\n'
            f'        name = "{_escaped(name)}"\n        xmin = 0\n        xmax = {duration}\n'
            f"        intervals: size = {len(tiled)}\n"
        )
        start = "0"
        for i, (time, label) in enumerate(tiled, 1):
            end = repr(time)
            parts.append(
                f"        intervals [{i}]:\n            xmin = {start}\n"
                f'            xmax = {end}\n            text = "{label}"\n'
            )
            start = end
    return "".join(parts)


def _escaped(text: str) -> str:
    return text.replace('"', '""')


def _tiled(intervals: Sequence[Interval], duration: float) -> list[tuple[float, str]]:
    """The end and label of each interval and gap."""
    tiled, time = [], 0.0
    for start, end, label, _ in intervals:
        if start > time:
            tiled.append((start, ""))
        tiled.append((end, _escaped(label)))
        time = end
    return [*tiled, (duration, "")] if time < duration else tiled


def read_textgrid(path: PathLike) -> dict[str, list[Interval]]:
    """The labelled intervals of each interval tier."""
    from praatio import textgrid

    try:
        grid = textgrid.openTextgrid(str(path), False, "silence", "rename")
    except OSError:
        raise
    except Exception as error:  # praatio lets many kinds through from its parser
        raise InputError(f"{path}: not a readable TextGrid ({error})") from None
    return {
        tier.name: [Interval(*entry) for entry in tier.entries]
        for tier in grid.tiers
        if tier.tierType == "IntervalTier"
    }


def ctm_name(text: str) -> str:
    """White space separates a CTM line's fields, so it is percent-encoded, as is `%`."""
    return re.sub(r"[\s%]", lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), text)


def format_ctm(utterance: str, intervals: Sequence[Interval]) -> str:
    name = ctm_name(utterance)
    return "".join(
        f"{name} 1 {start:.3f} {end - start:.3f} {'_'.join(label.split())}"
        + ("\n" if confidence is None else f" {confidence:.3f}\n")
        for start, end, label, confidence in intervals
    )


def format_json(tiers: Tiers, duration: float) -> str:
    listed = {
        name: [{k: v for k, v in item._asdict().items() if v is not None} for item in intervals]
        for name, intervals in tiers.items()
    }
    return json.dumps({"duration": duration, **listed}, ensure_ascii=False) + "\n"
