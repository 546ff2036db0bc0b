"""A corpus read into cepstra and tokens, with whatever could not be read set aside."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import xxhash

from senone.arrays import Floats
from senone.corpus import Corpus, Utterance
from senone.errors import require
from senone.features import FrontEnd
from senone.model import Model
from senone.phonology import Lexicon, Token
from senone.phonology.spelling import fold
from senone.progress import Progress
from senone.recipes.batches import batches_of
from senone.recipes.failures import Failure, attempt, tolerant
from senone.recipes.workers import Workers
from senone.search.guessing import Guesser
from senone.search.recording import Recording, Sound, by_speaker
from senone.search.two_pass import LONG

MOST_WORDS = 1_000_000

_SILENCE = Failure("the recording is silent")


@dataclass(eq=False)
class Speech:
    """The recordings, by speaker; each speaker's mean cepstrum; and the failures, by id.

    `lexicon` has the guessed words too, and `digest` changes if any sound or word does.
    """

    lexicon: Lexicon | None = None
    recordings: list[Recording] = field(default_factory=list)
    means: dict[str, Floats] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)
    digest: str = ""


def read_speech(
    corpus: Corpus,
    front_end: FrontEnd,
    guesser: Guesser | None,
    workers: Workers,
    progress: Progress,
) -> Speech:
    """Transcripts are read only if there is a guesser, which has the lexicon."""
    speech = Speech(failures={u.id: Failure(u.problem) for u in corpus if u.problem})
    utterances = sorted((u for u in corpus if not u.problem), key=lambda u: u.speaker)
    texts = read_transcripts(utterances, guesser, speech, progress) if guesser else {}
    utterances = [u for u in utterances if u.id not in speech.failures]
    batches = batches_of(utterances, front_end)
    places = [(batch, number) for batch in batches for number in range(len(batch.utterances))]
    results = workers.chain(lambda batch, _, jobs: batch.load(jobs), batches, None)
    totals, digest = dict[str, Floats](), xxhash.xxh3_128()
    for result, (batch, number) in zip(
        progress.track("Reading", results, len(places)), places, strict=True
    ):
        u = batch.utterances[number]
        if isinstance(result, Failure) or (guesser and not result.total[0]):
            speech.failures[u.id] = result if isinstance(result, Failure) else _SILENCE
            continue
        length, duration, total, content = result
        source, tokens = partial(batch.cepstra, number), texts.get(u.id, [])
        speech.recordings.append(
            Recording(
                u.id, u.speaker, source, length, duration, tokens, partial(_sound, u), u.language
            )
        )
        totals[u.speaker] = totals.get(u.speaker, 0) + total
        digest.update(ascii((u.id, u.speaker, content, [token.word for token in tokens])).encode())
    speech.means = {speaker: front_end.mean_from(total) for speaker, total in totals.items()}
    speech.digest = digest.hexdigest()
    return speech


def _sound(utterance: Utterance, start: float, end: float) -> Sound:
    offset = utterance.span[0] if utterance.span else 0.0
    return replace(utterance, span=(offset + start, offset + end)).sound()


def read_transcripts(
    utterances: Sequence[Utterance], guesser: Guesser, speech: Speech, progress: Progress
) -> dict[str, list[Token]]:
    """Each one's tokens, by id. `speech` gets the failures, and the lexicon with its guesses."""
    tokenizer, texts = cache(guesser.lexicon.tokenizer), {}

    def read(utterance: Utterance) -> list[Token]:
        tokens: list[Token] = tokenizer(utterance.language)(utterance.text())
        require(tokens, "the transcript has no words")
        require(len(tokens) <= MOST_WORDS, f"the transcript has over {MOST_WORDS:,} words")
        return tokens

    for utterance, result in zip(utterances, map(tolerant(read), utterances), strict=True):
        if isinstance(result, Failure):
            speech.failures[utterance.id] = result
        else:
            texts[utterance.id] = result
    unknown = Counter(text for tokens in texts.values() for text, word in tokens if word is None)
    speech.lexicon, phones = guesser.complete(
        (texts[u.id], u.language) for u in utterances if unknown and u.id in texts
    )
    guesses = {word: phones[fold(word)] for word in unknown if fold(word) in phones}
    progress.unknown_words(dict(unknown.most_common()), guesses)
    return texts


def cut_long(speech: Speech, model: Model, workers: Workers, progress: Progress) -> None:
    """Put its parts in the place of each long recording."""
    if not (long := [recording for recording in speech.recordings if recording.duration > LONG]):
        return
    results = progress.track("Cutting long recordings", workers.chain(_cut, long, model), len(long))
    parts: dict[str, list[Recording]] = {}
    for result, whole in zip(results, long, strict=True):
        if isinstance(result, Failure):
            speech.failures[whole.id], parts[whole.id] = result, []
            continue
        parts[whole.id] = [
            replace(part, source=whole.source, sound=whole.sound) for part in result[0]
        ]
        speech.means |= {name: mean for name, mean in result[1].items() if name != whole.speaker}
    speech.recordings = [part for r in speech.recordings for part in parts.get(r.id, [r])]


def _cut(
    whole: Recording, model: Model, jobs: int
) -> Iterator[tuple[list[Recording], dict[str, Floats]] | Failure]:
    from senone.search.cutting import cut

    parts = attempt(cut, model, whole, jobs)
    if isinstance(parts, Failure):
        yield parts
        return
    speakers = by_speaker(parts).items()
    yield parts, {name: model.front_end.mean(r.cepstra for r in own) for name, own in speakers}
