"""Sphinx's corpora: etc/NAME.fileids, etc/NAME.transcription, and the recordings in wav/."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from senone.corpus.names import find_recording, safe_id
from senone.corpus.utterance import Utterance
from senone.formats.files import numbered_lines

_NAMED = re.compile(r"(.*?)\s*(?<!\S)\(([^()]+)\)")
_MARKUP = re.compile(r"</?s>|<sil>|(?<=\S)\(\d+\)(?!\S)")
_NOISE = re.compile(r"\+\+(\w+)\+\+")


def read_sphinx_list(fileids: Path, encoding: str) -> Iterator[Utterance]:
    """A transcription that names its recording is matched by that, and any other by its line."""
    transcript, top = fileids.with_suffix(".transcription"), fileids.absolute().parent
    lines = numbered_lines(transcript, encoding) if transcript.is_file() else []
    ids = [line.replace("\\", "/") for _, line in numbered_lines(fileids, encoding)]
    matches = [(number, _NAMED.fullmatch(line)) for number, line in lines]
    named = {found[2]: (number, found[1]) for number, found in matches if found}
    for place, name in enumerate(ids):
        path, text = PurePosixPath(name), named.get(name) or named.get(PurePosixPath(name).name)
        # Two speakers' recordings can have one name, so a line in its own place comes first.
        if len(lines) == len(ids):
            number, found = matches[place]
            if not found or PurePosixPath(found[2]).name == path.name:
                text = number, found[1] if found else lines[place][1]
        audio, problem = find_recording(name, [top.parent / "wav", top / "wav", top, top.parent])
        yield Utterance(
            safe_id(name),
            path.parent.as_posix(),
            audio,
            transcript if text else None,
            encoding,
            problem,
            _NOISE.sub(r"[\1]", _MARKUP.sub(" ", text[1])) if text else None,
            line=text[0] if text else None,
        )
