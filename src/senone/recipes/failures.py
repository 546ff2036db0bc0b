"""Bad input fails one utterance, and not the whole job."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from senone.errors import InputError
from senone.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    reason: str


def tolerant(work: Callable[[Item], Result]) -> Callable[[Item], Result | Failure]:
    """`work`, with bad input returned and not raised. It must write no file."""

    def attempt(item: Item) -> Result | Failure:
        try:
            return work(item)
        except (InputError, OSError) as error:
            return Failure(str(error))

    return attempt


def successes(
    results: Iterable[tuple[str, Result | Failure]], progress: Progress
) -> Iterator[tuple[str, Result]]:
    """The results that are not failures. Those are reported."""
    for name, result in results:
        if isinstance(result, Failure):
            progress.failed(name, result.reason)
        else:
            yield name, result
