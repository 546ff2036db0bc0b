"""A corpus read into cepstra and tokens, with whatever could not be read set aside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from senone.arrays import Floats
from senone.corpus import Corpus, Utterance
from senone.errors import InputError, require
from senone.features import FrontEnd
from senone.features.store import FeatureStore
from senone.parallel import stream
from senone.phonology import Lexicon
from senone.progress import Progress
from senone.search.two_pass import Recording

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    reason: str


def tolerant(work: Callable[[Item], Result]) -> Callable[[Item], Result | Failure]:
    """`work`, with bad input returned and not raised, so that it fails one utterance alone."""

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


@dataclass(frozen=True, eq=False)
class Speech:
    """`means` holds each speaker's mean cepstrum, and `failures` is by id."""

    recordings: list[Recording]
    means: dict[str, Floats]
    failures: dict[str, Failure]
    store: FeatureStore

    def by_speaker(self) -> dict[str, list[Recording]]:
        speakers: dict[str, list[Recording]] = {}
        for recording in self.recordings:
            speakers.setdefault(recording.speaker, []).append(recording)
        return speakers

    def unknown_words(self) -> dict[str, int]:
        tokens = (token for recording in self.recordings for token in recording.tokens)
        return dict(Counter(text for text, word in tokens if word is None).most_common())


def read_speech(
    corpus: Corpus,
    front_end: FrontEnd,
    lexicon: Lexicon | None,
    jobs: int | None,
    progress: Progress,
) -> Speech:
    """Transcripts are read only if there is a lexicon."""
    store = FeatureStore()

    def read(utterance: Utterance) -> Recording:
        require(not utterance.problem, str(utterance.problem))
        tokens = lexicon.tokenize(utterance.text()) if lexicon else []
        require(tokens or not lexicon, "the transcript has no words")
        samples, rate = utterance.sound()
        cepstra = store.keep(front_end.mfcc(samples, rate))
        require(not lexicon or front_end.audible(cepstra).any(), "the recording is silent")
        return Recording(
            utterance.id, utterance.speaker, cepstra, len(samples) / rate, tokens, utterance.sound
        )

    results = progress.track(
        "Reading", stream(tolerant(read), corpus.utterances, jobs), len(corpus)
    )
    speech = Speech([], {}, {}, store)
    for result, utterance in zip(results, corpus, strict=True):
        if isinstance(result, Failure):
            speech.failures[utterance.id] = result
        else:
            speech.recordings.append(result)
    for speaker, recordings in speech.by_speaker().items():
        speech.means[speaker] = front_end.mean(recording.cepstra for recording in recordings)
    if lexicon:
        progress.unknown_words(speech.unknown_words())
    return speech
