"""Bad input fails one utterance, and not the whole job."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from senone.errors import InputError
from senone.progress import Progress

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    reason: str


def attempt(
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result | Failure:
    """Do `work`, with bad input returned and not raised. It must write no file."""
    try:
        return work(*args, **kwargs)
    except (InputError, OSError) as error:
        return Failure(str(error))


def tolerant(work: Callable[[Item], Result]) -> Callable[[Item], Result | Failure]:
    return lambda item: attempt(work, item)


def successes(
    results: Iterable[tuple[str, Result | Failure]], progress: Progress
) -> Iterator[tuple[str, Result]]:
    """The results that are not failures. Those are reported."""
    for name, result in results:
        if isinstance(result, Failure):
            progress.failed(name, result.reason)
        else:
            yield name, result
