"""Labelled stretches of time, and the files that hold them as CTM and JSON."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Interval(NamedTuple):
    """Times are in seconds. A confidence runs from 0 to 1."""

    start: float
    end: float
    label: str
    confidence: float | None = None

    def shifted(self, seconds: float) -> Interval:
        start, end = round(self.start + seconds, 7), round(self.end + seconds, 7)
        return Interval(start, end, self.label, self.confidence)


Tiers = Mapping[str, Sequence[Interval]]


def ctm_name(text: str) -> str:
    """White space separates a CTM line's fields, so it is percent-encoded, as is `%`."""
    return re.sub(r"[\s%]", lambda found: "".join(f"%{b:02X}" for b in found[0].encode()), text)


def format_ctm(utterance: str, intervals: Sequence[Interval], channel: str = "1") -> str:
    name = f"{ctm_name(utterance)} {ctm_name(channel)}"
    return "".join(
        f"{name} {start:.3f} {end - start:.3f} {'_'.join(label.split())}"
        + ("\n" if confidence is None else f" {confidence:.3f}\n")
        for start, end, label, confidence in intervals
    )


def format_json(tiers: Tiers, **facts: float | None) -> str:
    listed = {
        name: [{k: v for k, v in item._asdict().items() if v is not None} for item in intervals]
        for name, intervals in tiers.items()
    }
    return json.dumps({**facts, **listed}, ensure_ascii=False) + "\n"
