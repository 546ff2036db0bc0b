"""Recordings that are cut into utterances: by a TextGrid's intervals, or by a table's rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from senone.corpus.utterance import Utterance
from senone.errors import InputError
from senone.formats.textgrids import Tier, read_tiers

_ANNOTATION = re.compile(
    r"(.*[-_ ])?(notes?|comments?|translations?|gloss(es)?|phones?|phonemes?|segments|syllables?"
    r"|confidence|scores|flags|heard)( \(original\))*"
)
_ALIGNED = re.compile(r"(?:(.+) - )?words?")


def intervals_of(whole: Utterance, grid: Path, names: Sequence[str]) -> Iterator[Utterance]:
    """Each labelled interval of the tiers with these names or, by default, of the speakers'."""
    try:
        tiers = [t for t in read_tiers(grid, whole.encoding) if t.intervals and not t.has_points]
    except (InputError, OSError) as error:
        yield replace(whole, problem=str(error))
        return
    if names:
        tiers = [tier for tier in tiers if tier.name in names]
    else:
        tiers = [tier for tier in tiers if not _ANNOTATION.fullmatch(tier.name.lower())]
        tiers = [tier for tier in tiers if not _ALIGNED.fullmatch(tier.name.lower())] or tiers
    whole, seen = replace(whole, transcript=grid, words=""), set[str]()
    parts = []
    for number, tier in enumerate(tiers, 1):
        name = f"{tier.name} {number}" if tier.name in seen else tier.name
        seen.add(name)
        parts += _speech(replace(whole, speaker=f"{whole.speaker}/{name}", tier=name), tier)
    yield from as_document(parts) if parts else [whole]


def _speech(speaker: Utterance, tier: Tier) -> list[Utterance]:
    if _ALIGNED.fullmatch(tier.name.lower()) and all(" " not in i.label for i in tier.intervals):
        # The boundaries of an earlier alignment must not bind this one.
        text, name = (
            " ".join(i.label for i in tier.intervals),
            speaker.tier.removesuffix(" - words"),
        )
        return [replace(speaker, words=text, line=tier.lines[0], tier=name)]
    return [
        replace(speaker, words=label, span=(max(start, 0), end), line=line)
        for (start, end, label, _), line in zip(tier.intervals, tier.lines, strict=True)
    ]


def as_document(parts: Sequence[Utterance]) -> Iterator[Utterance]:
    """The parts of one recording, which come with its id, numbered in order of time."""
    ends: dict[str, float] = {}
    for number, part in enumerate(sorted(parts, key=lambda part: part.span or (0, 0)), 1):
        start, end = part.span or (0, float("inf"))
        problem = part.problem
        if start < ends.get(part.tier, 0):
            problem = f"it overlaps the speaker's previous utterance (line {part.line})"
        else:
            ends[part.tier] = end
        name = f"{part.id}#{number:04}" if len(parts) > 1 else part.id
        yield replace(part, id=name, document=part.id, problem=problem)
