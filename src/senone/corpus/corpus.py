"""A folder of recordings, each with a .lab or .txt transcript; each subfolder is a speaker."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from senone.corpus.kaldi_folder import read_kaldi_folder
from senone.corpus.utterance import Utterance
from senone.errors import InputError, require
from senone.formats.files import PathLike

_TRANSCRIPTS = (".lab", ".txt")
# What soundfile reads, and what people record that it does not: those get a row and a remedy.
_RECORDINGS = re.compile(
    r"\.(wave?|flac|og[ga]|opus|mp[23]|sph|nist|aif[fc]?|au|snd|caf|w64|rf64|bwf|voc|avr|ircam|sf"
    r"|paf|pvf|8?svx|sds|wve|xi|m4a|aac|wma|amr)"
)


@dataclass(frozen=True)
class Corpus:
    utterances: tuple[Utterance, ...]

    @staticmethod
    def load(path: PathLike, encoding: str = "utf-8", allow_commands: bool = False) -> Corpus:
        """List a folder's utterances, in order of id. No recording is read yet.

        A folder with a wav.scp is one of Kaldi's, and the commands in it need `allow_commands`.
        """
        root = Path(path)
        require(root.is_dir(), f"{root}: no such folder")
        if (root / "wav.scp").is_file():
            utterances = list(read_kaldi_folder(root, encoding, allow_commands))
        else:
            folders = _folders(root, set())
            utterances = [u for listing in folders for u in _pair_files(root, *listing, encoding)]
        require(utterances, f"{root}: no recordings were found")
        return Corpus(tuple(sorted(utterances, key=lambda utterance: utterance.id)))

    def subset(self, ids: Iterable[str]) -> Corpus:
        wanted = {_composed(name) for name in ids}
        kept = tuple(u for u in self.utterances if _composed(u.id) in wanted)
        if missing := wanted - {_composed(utterance.id) for utterance in kept}:
            raise InputError(f"{len(missing)} ids are not in the corpus, such as {min(missing)!r}")
        require(kept, "the subset is empty")
        return Corpus(kept)

    def __len__(self) -> int:
        return len(self.utterances)

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)


def _composed(name: str) -> str:
    """macOS stores the accents of file names decomposed."""
    return unicodedata.normalize("NFC", name)


def _folders(folder: Path, above: set[Path]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with its files' names. Links are followed, unless they lead back up."""
    real = folder.resolve()
    if real in above:
        return
    with os.scandir(folder) as listing:
        entries = [entry for entry in listing if not entry.name.startswith(".")]
    yield folder, sorted(entry.name for entry in entries if not entry.is_dir())
    for entry in entries:
        if entry.is_dir():
            yield from _folders(folder / entry.name, above | {real})


def _pair_files(root: Path, folder: Path, names: list[str], encoding: str) -> Iterator[Utterance]:
    speaker = folder.relative_to(root).as_posix()
    stems: dict[str, list[tuple[str, str]]] = {}
    for name in names:
        stem, suffix = os.path.splitext(name)
        stems.setdefault(_composed(stem), []).append((suffix.lower(), name))
    for files in stems.values():
        recordings = [name for suffix, name in files if _RECORDINGS.fullmatch(suffix)]
        texts = sorted((suffix, name) for suffix, name in files if suffix in _TRANSCRIPTS)
        problem = None
        if not recordings:
            # A lone .txt is more likely to be notes or a lexicon than a transcript.
            if not texts or texts[0][0] != ".lab":
                continue
            recordings, problem = [texts[0][1]], "the transcript has no recording beside it"
        elif len(recordings) > 1:
            problem = f"{' and '.join(recordings)} would have the same id; keep one"
        stem = os.path.splitext(recordings[0])[0]
        name = stem if folder == root else f"{speaker}/{stem}"
        if any(character in name for character in "\t\n\r"):
            problem = "the name has a tab or a line break; rename it"
        transcript = folder / texts[0][1] if texts else None
        yield Utterance(name, speaker, folder / recordings[0], transcript, encoding, problem)
