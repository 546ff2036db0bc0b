"""Telling the language of each utterance of a corpus."""

from __future__ import annotations

from collections.abc import Iterator

from senone.corpus import Corpus
from senone.parallel import stream
from senone.progress import SILENT, Progress
from senone.recipes.batches import Batch, batches_of
from senone.recipes.failures import Failure, attempt
from senone.recipes.workers import working
from senone.search.identifier import Identifier


def identify_corpus(
    identifier: Identifier,
    corpus: Corpus,
    jobs: int | None = None,
    progress: Progress = SILENT,
    scheduler: str | None = None,
) -> Iterator[tuple[str, dict[str, float] | Failure]]:
    """Each utterance's id, with its languages' probabilities or the reason that it has none."""
    yield from ((u.id, Failure(u.problem)) for u in corpus if u.problem)
    utterances = [utterance for utterance in corpus if not utterance.problem]
    with working(jobs, scheduler) as workers:
        results = workers.chain(
            _identify, batches_of(utterances, identifier.model.front_end), identifier
        )
        for result, utterance in zip(
            progress.track("Identifying", results, len(utterances)), utterances, strict=True
        ):
            yield utterance.id, result


def _identify(
    batch: Batch, identifier: Identifier, jobs: int
) -> Iterator[dict[str, float] | Failure]:
    loaded = batch.load(jobs)

    def run(number: int) -> dict[str, float] | Failure:
        if isinstance(failure := loaded[number], Failure):
            return failure
        return attempt(identifier.identify_cepstra, batch.cepstra(number))

    return stream(run, range(len(loaded)), jobs)
