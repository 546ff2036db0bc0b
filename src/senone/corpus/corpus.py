"""A list of utterances, from whichever layout they are kept in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from senone.corpus.files import folders, pair_files
from senone.corpus.utterance import Utterance
from senone.errors import InputError, require
from senone.formats.files import PathLike, composed


@dataclass(frozen=True)
class Corpus:
    utterances: tuple[Utterance, ...]

    @staticmethod
    def load(
        path: PathLike,
        encoding: str = "utf-8",
        allow_commands: bool = False,
        speakers: str | int | None = None,
        tiers: Sequence[str] = (),
    ) -> Corpus:
        """List the utterances of a folder, a table or Sphinx's .fileids, in order of id.

        The commands in a Kaldi wav.scp need `allow_commands`. `speakers` is "prefix", a number of
        characters, "files" or "channels". `tiers` are those of TextGrids that hold transcripts.
        """
        root = Path(path)
        require(root.exists(), f"{root}: no such folder")
        utterances = list(_read(root, encoding, allow_commands, tiers))
        require(utterances, f"{root}: no recordings were found")
        if speakers:
            from senone.corpus.speakers import with_speakers

            utterances = list(with_speakers(utterances, speakers))
        by_id = {utterance.id: utterance for utterance in utterances}
        if clash := next((u.id for u in utterances if by_id[u.id] != u), None):
            raise InputError(f"{root}: two utterances have the id {clash}")
        return Corpus(tuple(by_id[name] for name in sorted(by_id)))

    @staticmethod
    def joined(corpora: Mapping[str, Corpus]) -> Corpus:
        """From each language's, whose code goes before its ids and speakers."""
        return Corpus(
            tuple(
                replace(
                    u,
                    id=f"{code}/{u.id}",
                    speaker=f"{code}/{u.speaker}",
                    document=u.document and f"{code}/{u.document}",
                    language=code,
                )
                for code, corpus in corpora.items()
                for u in corpus
            )
        )

    def subset(self, ids: Iterable[str]) -> Corpus:
        """The id of a recording brings all its utterances."""
        wanted = {composed(name) for name in ids}
        kept = tuple(u for u in self if composed(u.id) in wanted or composed(u.input) in wanted)
        if missing := wanted - {composed(name) for u in kept for name in (u.id, u.input)}:
            raise InputError(f"{len(missing)} ids are not in the corpus, such as {min(missing)!r}")
        require(kept, "the subset is empty")
        return Corpus(kept)

    def inputs(self) -> dict[str, list[Utterance]]:
        """The utterances of each input, by its id."""
        grouped: dict[str, list[Utterance]] = {}
        for utterance in self:
            grouped.setdefault(utterance.input, []).append(utterance)
        return grouped

    def __len__(self) -> int:
        return len(self.utterances)

    def __iter__(self) -> Iterator[Utterance]:
        return iter(self.utterances)


def _read(
    root: Path, encoding: str, allow_commands: bool, tiers: Sequence[str]
) -> Iterable[Utterance]:
    if root.is_file():
        return _read_list(root, encoding)
    if (root / "wav.scp").is_file():
        from senone.corpus.kaldi_folder import read_kaldi_folder

        return read_kaldi_folder(root, encoding, allow_commands)
    listings = list(folders(root))
    found = [u for listing in listings for u in pair_files(root, *listing, encoding, tiers)]
    if any(utterance.transcript for utterance in found):
        return found
    from senone.corpus.table import SUFFIXES, is_corpus_table

    near = [f / name for f, names in listings if f in (root, root / "etc") for name in names]
    if lists := [path for path in near if path.suffix == ".fileids"]:
        return [utterance for path in lists for utterance in _read_list(path, encoding)]
    tables = [p for p in near if p.suffix.lower() in SUFFIXES and is_corpus_table(p, encoding)]
    names = " and ".join(path.name for path in tables)
    require(len(tables) < 2, f"{root}: {names} each list a corpus; give one of them as the corpus")
    return _read_list(tables[0], encoding) if tables else found


def _read_list(path: Path, encoding: str) -> Iterable[Utterance]:
    from senone.corpus.sphinx_lists import read_sphinx_list
    from senone.corpus.table import SUFFIXES, read_table

    if path.suffix in (".fileids", ".transcription"):
        return read_sphinx_list(path.with_suffix(".fileids"), encoding)
    require(
        path.suffix.lower() in (*SUFFIXES, ".txt"),
        f"{path}: a corpus is a folder, a table saved as CSV or TSV, or Sphinx's .fileids",
    )
    return read_table(path, encoding)
