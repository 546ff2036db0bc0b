"""Recordings with their transcripts beside them: .lab, .txt, TextGrids or LibriSpeech's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from senone.corpus.grids import intervals_of
from senone.corpus.utterance import Utterance
from senone.formats.files import composed, numbered_lines

_TRANSCRIPTS = (".lab", ".txt")
# What soundfile reads, and what people record that it does not: those get a row and a remedy.
RECORDINGS = re.compile(
    r"\.(wave?|flac|og[ga]|opus|mp[234]|sph|nist|aif[fc]?|au|snd|caf|w64|rf64|bwf|voc|avr|ircam|sf"
    r"|paf|pvf|8?svx|sds|wve|xi|m4a|aac|wma|amr|webm|3gp)"
)

Listing = tuple[Path, list[str]]


def folders(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Listing]:
    """Each folder with its files' names. Links are followed, unless they lead back up."""
    real = folder.resolve()
    if real in above:
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    yield folder, sorted(entry.name for entry in entries if not entry.is_dir())
    for entry in entries:
        if entry.is_dir():
            yield from folders(folder / entry.name, above | {real})


def pair_files(
    root: Path, folder: Path, names: list[str], encoding: str, tiers: Sequence[str]
) -> Iterator[Utterance]:
    speaker, listed = folder.relative_to(root).as_posix(), _librispeech(folder, names, encoding)
    stems: dict[str, list[tuple[str, str]]] = {stem: [] for stem in listed}
    for name in names:
        stem, suffix = os.path.splitext(name)
        stems.setdefault(composed(stem), []).append((suffix.lower(), name))
    for stem, files in stems.items():
        recordings = [name for suffix, name in files if RECORDINGS.fullmatch(suffix)]
        texts = sorted((suffix, name) for suffix, name in files if suffix in _TRANSCRIPTS)
        grid = next((folder / name for suffix, name in files if suffix == ".textgrid"), None)
        problem = None
        if not recordings:
            # A lone .txt is more likely to be notes or a lexicon, and a lone TextGrid a result.
            if stem not in listed and (not texts or texts[0][0] != ".lab"):
                continue
            recordings = [texts[0][1] if texts else f"{stem}.flac"]
            problem = "the transcript has no recording beside it"
        elif len(recordings) > 1:
            problem = f"{' and '.join(recordings)} would have the same id; keep one"
        own = os.path.splitext(recordings[0])[0]
        name = own if folder == root else f"{speaker}/{own}"
        if any(character in name for character in "\t\n\r"):
            problem = "the name has a tab or a line break; rename it"
        transcript = folder / texts[0][1] if texts else None
        utterance = Utterance(
            name, speaker, folder / recordings[0], transcript, encoding, problem, grid=grid
        )
        if stem in listed and not texts:
            path, line, words = listed[stem]
            reader = stem.split("-")[0]
            yield replace(utterance, speaker=reader, transcript=path, line=line, words=words)
        elif grid and not problem and (tiers or not texts):
            yield from intervals_of(utterance, grid, tiers)
        else:
            yield utterance


def _librispeech(folder: Path, names: list[str], encoding: str) -> dict[str, tuple[Path, int, str]]:
    """The file, line and words of each recording that a chapter's transcript lists."""
    return {
        line.split()[0]: (folder / name, number, "".join(line.split(None, 1)[1:]))
        for name in names
        if name.endswith(".trans.txt")
        for number, line in numbered_lines(folder / name, encoding)
    }
