"""Progress on standard error: bars on a terminal, and plain lines elsewhere."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator

from senone.progress import Item, Progress

_SECONDS_BETWEEN_LINES = 30


def printable(text: str) -> str:
    """Control characters in a user's file must not drive the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class Console(Progress):
    """Shows progress, and keeps the failures and unknown words for the tables."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}
        self.unknown: dict[str, int] = {}
        self.guesses: dict[str, tuple[str, ...]] = {}

    def track(self, task: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        started = time.perf_counter()
        yield from (self._bar if sys.stderr.isatty() else self._lines)(task, items, total)
        self.note(f"{task}: {time.perf_counter() - started:.1f} s")

    def _bar(self, task: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        import rich.console
        import rich.progress

        terminal = rich.console.Console(stderr=True)
        yield from rich.progress.track(items, task, total, console=terminal, transient=True)

    def _lines(self, task: str, items: Iterable[Item], total: int) -> Iterator[Item]:
        last = time.perf_counter()
        for done, item in enumerate(items):
            if time.perf_counter() - last > _SECONDS_BETWEEN_LINES:
                last = time.perf_counter()
                self.note(f"{task}: {done:,} of {total:,}")
            yield item

    def note(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def failed(self, utterance: str, reason: str) -> None:
        self.failures[utterance] = reason

    def unknown_words(self, counts: dict[str, int], guesses: dict[str, tuple[str, ...]]) -> None:
        self.unknown, self.guesses = counts, guesses
        if counts:
            commonest = ", ".join(f"{word[:40]} ({n})" for word, n in list(counts.items())[:5])
            self.note(
                f"Not in the lexicon: {len(counts):,} words, used {sum(counts.values()):,} times, "
                f"such as {commonest}; {len(guesses):,} are guessed, and the filler models the rest"
            )
