"""Results gathered into a file for each recording, and into tables for the whole corpus."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from senone._kernels.numerals import shortest
from senone.corpus import Corpus, Utterance
from senone.errors import InputError
from senone.formats.files import replacing, write_text
from senone.formats.intervals import Interval, Tiers
from senone.formats.tables import format_rows
from senone.formats.textgrids import format_textgrid, read_tiers
from senone.progress import Progress
from senone.recipes.failures import Failure


class _Timed(Protocol):
    @property
    def duration(self) -> float: ...


Result = TypeVar("Result", bound=_Timed)


@dataclass(frozen=True)
class Document(Generic[Result]):
    """For each speaker with any results, those in order, each with the time at which it starts.

    `names` are all the speakers', and `first` is one of the utterances.
    """

    id: str
    duration: float
    speakers: dict[str, list[tuple[float, Result]]]
    names: set[str]
    first: Utterance
    progress: Progress

    def named(self, speaker: str, tiers: Tiers) -> dict[str, Sequence[Interval]]:
        prefix = f"{speaker} - " if len(self.names) > 1 else ""
        return {prefix + name: intervals for name, intervals in tiers.items()}

    def write_textgrid(self, path: Path, tiers: Tiers) -> None:
        """The user's own tiers follow these."""
        try:
            kept = read_tiers(self.first.grid, self.first.encoding) if self.first.grid else []
        except (InputError, OSError) as error:
            self.progress.note(f"Its tiers are not copied to the output: {error}")
            kept = []
        write_text(path, format_textgrid(tiers, self.duration, kept))


def documents(
    results: Iterable[tuple[str, Result | Failure]], corpus: Corpus, progress: Progress
) -> Iterator[Document[Result]]:
    """Each is given as soon as all its utterances are in. Failures are reported."""
    inputs, by_id = corpus.inputs(), {utterance.id: utterance for utterance in corpus}
    waiting: dict[str, dict[str, Result | Failure]] = {}
    for name, result in results:
        if isinstance(result, Failure):
            progress.failed(name, result.reason)
        waiting.setdefault(key := by_id[name].input, {})[name] = result
        if len(waiting[key]) < len(own := inputs[key]):
            continue
        speakers: dict[str, list[tuple[float, Result]]] = {}
        done = waiting.pop(key)
        for utterance in sorted(own, key=lambda u: u.span or (0, 0)):
            if not isinstance(result := done[utterance.id], Failure):
                start = utterance.span[0] if utterance.document and utterance.span else 0.0
                speakers.setdefault(utterance.tier, []).append((start, result))
        if speakers:
            duration = max(parts[-1][0] + parts[-1][1].duration for parts in speakers.values())
            if own[0].document:
                with suppress(InputError, OSError), replace(own[0], span=None).opened() as audio:
                    duration = audio.duration or duration
            order = sorted(own, key=lambda utterance: utterance.line or 0)
            speakers = {u.tier: speakers[u.tier] for u in order if u.tier in speakers}
            yield Document(key, duration, speakers, {u.tier for u in own}, own[0], progress)


class Tables(ExitStack):
    """NAME.tsv for each kind of interval, written as the intervals come."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        super().__init__()
        self._files = [self.enter_context(replacing(folder / f"{name}.tsv")) for name in names]
        for name, file in zip(names, self._files, strict=True):
            file.write(
                format_rows([("id", "speaker", "start", "end", name[:-1], "confidence")]).encode()
            )

    def add(self, name: str, speaker: str, tiers: Sequence[Sequence[Interval]]) -> None:
        head = f"{_cell(name)}\t{speaker and _cell(speaker)}"
        for file, intervals in zip(self._files, tiers, strict=True):
            lines = [
                f"{head}\t{shortest(start)}\t{shortest(end)}\t{_cell(label)}\t"
                f"{'' if p is None else shortest(p)}\n"
                for start, end, label, p in intervals
            ]
            file.write("".join(lines).encode("utf-8", "surrogateescape"))


@lru_cache(1 << 14)
def _cell(text: str) -> str:
    return format_rows([[text]])[:-1]
