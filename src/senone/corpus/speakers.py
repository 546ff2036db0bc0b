"""Other ways to tell who speaks than the corpus's layout gives."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from senone.corpus.audio import Audio
from senone.corpus.utterance import Utterance
from senone.errors import InputError, require


def with_speakers(utterances: Sequence[Utterance], rule: str | int) -> Iterator[Utterance]:
    """By "prefix", the file's name up to its first _, - or space; by a number, that many of its
    characters; by "files", each file's own; or by "channels".
    """
    if rule == "channels":
        for _, parts in groupby(sorted(utterances, key=lambda u: u.input), lambda u: u.input):
            yield from _by_channel(list(parts))
        return
    length = int(rule) if str(rule).isdecimal() else 0
    require(
        length or rule in ("prefix", "files"),
        f"speakers come from prefix, a number of characters, files or channels, not {rule!r}",
    )
    for utterance in utterances:
        name = utterance.input.rpartition("/")[2]
        prefix = name[:length] if length else re.split("[-_ ]", name)[0]
        speaker = utterance.input if rule == "files" else prefix
        yield replace(utterance, speaker=f"{speaker}/{utterance.tier}".rstrip("/"))


def _by_channel(parts: list[Utterance]) -> list[Utterance]:
    """The tiers, in the order of the file, are shared out evenly among the channels."""
    first = parts[0]
    try:
        with Audio(first.audio) as audio:
            channels = audio.channels
    except (InputError, OSError):
        return parts  # reading it reports why
    tiers = list(dict.fromkeys(part.tier for part in sorted(parts, key=lambda u: u.line or 0)))
    if channels == 1:
        return parts
    if first.document and len(tiers) % channels == 0:
        return [replace(u, channel=tiers.index(u.tier) * channels // len(tiers)) for u in parts]
    if first.transcript or first.words:
        problem = f"to take its {channels} channels as speakers, give it a TextGrid tier for each"
        return [replace(part, problem=problem) for part in parts]
    return [
        replace(
            first,
            id=f"{first.id}#{channel + 1}",
            speaker=f"{first.id}#{channel + 1}",
            channel=channel,
            document=first.id,
            tier=f"channel {channel + 1}",
        )
        for channel in range(channels)
    ]
