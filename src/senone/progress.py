"""How long work tells its caller what is happening."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


class Progress:
    """Ignores everything. Subclass it to show or to record what you need."""

    def track(self, task: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        """Pass on the items, each of which is one of the task's `total` steps."""
        return iter(items)

    def note(self, text: str) -> None:
        """A fact or a warning for the user, in one line."""

    def failed(self, utterance: str, reason: str) -> None:
        """An utterance was left out."""

    def unknown_words(self, counts: dict[str, int], guesses: dict[str, tuple[str, ...]]) -> None:
        """The transcripts' words that the lexicon lacks, commonest first, and their guesses."""


SILENT = Progress()
