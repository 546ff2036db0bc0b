"""A corpus read into cepstra and tokens, with whatever could not be read set aside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from senone.arrays import Floats, Frames
from senone.corpus import Corpus, Utterance
from senone.corpus.audio import read_audio
from senone.errors import InputError, require
from senone.features import FrontEnd
from senone.features.store import FeatureStore
from senone.parallel import stream
from senone.phonology import Lexicon, Token
from senone.progress import Progress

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


@dataclass(frozen=True, eq=False)
class Recording:
    """cepstra (frames, cepstra), and the duration in seconds."""

    id: str
    speaker: str
    cepstra: Frames
    duration: float
    tokens: list[Token]


@dataclass(frozen=True, eq=False)
class Speech:
    """`means` holds each speaker's mean cepstrum, and `failures` is by id."""

    recordings: list[Recording]
    means: dict[str, Floats]
    failures: dict[str, Failure]
    store: FeatureStore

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
        samples, rate = read_audio(utterance.audio)
        cepstra = store.keep(front_end.mfcc(samples, rate))
        require(not lexicon or front_end.audible(cepstra).any(), "the recording is silent")
        return Recording(utterance.id, utterance.speaker, cepstra, len(samples) / rate, tokens)

    results = progress.track(
        "Reading", stream(tolerant(read), corpus.utterances, jobs), len(corpus)
    )
    recordings, failures = [], {}
    speakers: dict[str, list[Frames]] = {}
    for result, utterance in zip(results, corpus, strict=True):
        if isinstance(result, Failure):
            failures[utterance.id] = result
        else:
            recordings.append(result)
            speakers.setdefault(result.speaker, []).append(result.cepstra)
    means = {speaker: front_end.mean(cepstra) for speaker, cepstra in speakers.items()}
    speech = Speech(recordings, means, failures, store)
    if lexicon:
        progress.unknown_words(speech.unknown_words())
    return speech
