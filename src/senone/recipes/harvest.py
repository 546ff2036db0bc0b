"""Making a corpus to train on from speech with loose captions, or with no text at all."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from senone.arrays import Floats, Ints
from senone.corpus import Corpus, Utterance
from senone.corpus.names import safe_id
from senone.errors import require
from senone.formats.arpa import LanguageModel
from senone.formats.files import PathLike, replacing, write_text
from senone.model import Model
from senone.parallel import each
from senone.phonology import Lexicon
from senone.progress import SILENT, Progress
from senone.recipes.corpora import Parts, second_passes
from senone.recipes.failures import Failure, attempt, successes
from senone.recipes.speech import cut_long, read_speech
from senone.recipes.workers import Workers, working
from senone.search.decoder import Decoder
from senone.search.guessing import Guess, Guesser
from senone.search.recording import Recording
from senone.search.spotting import Heard, agreements, biased_decoder, hear
from senone.search.two_pass import Voice

# One language model is biased to about this many words of captions, and knows this many others.
_WORDS_AT_ONCE, _BACKGROUND_WORDS = 3000, 1000
_LEAST_CAPTIONED, _LEAST_CONFIDENT = 2, 2  # words in a stretch
_MARGIN = 30  # frames of the pause on each side of a stretch
# The shares of an utterance's words that must be kept for it to pass, and to be worth correcting.
_PASS, _CORRECT = 0.95, 0.6


class Stretch(NamedTuple):
    """Times are in seconds from the start of the utterance."""

    start: float
    end: float
    text: str


class Verdict(NamedTuple):
    """What a person should do with an utterance: "pass", "correct" or "discard". `agreement` is the
    share of its words that the caption confirms or, with no caption, that are confident.
    """

    id: str
    verdict: str
    agreement: float
    caption: str
    heard: str
    stretches: list[Stretch]


def harvest(
    model: Model,
    corpus: Corpus,
    output: PathLike | None = None,
    language_model: LanguageModel | None = None,
    *,
    min_confidence: float = 0.6,
    guess: Guess = "letters",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> list[Verdict]:
    """Recognise each utterance, and write the stretches that can be trusted to `output`.

    With a caption, recognition is biased towards it, and what agrees with it is kept. With none,
    the language model is used, and words of `min_confidence` are kept.
    """
    require(0 <= min_confidence <= 1, "a confidence runs from 0 to 1")
    blank = {utterance.id for utterance in corpus if not _has_caption(utterance)}
    require(
        language_model or len(blank) < len(corpus),
        "speech with no captions needs a language model; give --lm",
    )
    captioned, bare = (
        Corpus(tuple(u for u in corpus if (u.id in blank) == side)) for side in (False, True)
    )
    by_id, verdicts = {utterance.id: utterance for utterance in corpus}, []
    with working(jobs, scheduler) as workers:
        results = [
            _with_captions(model, captioned, language_model, guess, workers, progress),
            _without(model, bare, language_model, workers, progress),
        ]
        for name, (parts, used) in successes((pair for own in results for pair in own), progress):
            verdicts.append(_judge(name, parts, used, min_confidence))
        if output is not None:
            each(lambda v: _write(Path(output), by_id[v.id], v.stretches), verdicts, workers.jobs)
    return sorted(verdicts)


def _has_caption(utterance: Utterance) -> bool:
    """One that cannot be read counts, so that it is reported."""
    if utterance.transcript is None and utterance.words is None:
        return False
    text = attempt(utterance.text)
    return isinstance(text, Failure) or bool(text.strip())


Results = Iterator[tuple[str, tuple[Parts[Heard], Model] | Failure]]


def _with_captions(
    model: Model,
    corpus: Corpus,
    language_model: LanguageModel | None,
    guess: Guess,
    workers: Workers,
    progress: Progress,
) -> Results:
    if not len(corpus):
        return
    speech = read_speech(
        corpus, model.front_end, Guesser(model.words, guess, model.letter_rules), workers, progress
    )
    model = model.with_words(speech.lexicon or model.words)
    cut_long(speech, model, workers, progress)
    yield from speech.failures.items()
    lexicon = model.compiler.pronunciations
    texts = [lexicon.word_numbers(recording.tokens) for recording in speech.recordings]
    background, groups, size = _background(model.words, texts, language_model), [0], 0
    # A speaker's recordings stay together, unless there are far too many.
    for place, (last, recording) in enumerate(pairwise(speech.recordings), 1):
        size += len(last.tokens)
        if last.id != recording.id and size >= _WORDS_AT_ONCE * (
            1 + 2 * (last.speaker == recording.speaker)
        ):
            groups, size = [*groups, place], 0
    spans = list(map(slice, groups, [*groups[1:], len(texts)])) if texts else []
    for span in progress.track("Recognising", spans, len(spans)):
        decoder = biased_decoder(model, texts[span], background)
        own = replace(speech, recordings=speech.recordings[span])
        for name, parts in second_passes("", _hear, decoder, own, workers, SILENT):
            yield name, parts if isinstance(parts, Failure) else (parts, model)


def _without(
    model: Model,
    corpus: Corpus,
    language_model: LanguageModel | None,
    workers: Workers,
    progress: Progress,
) -> Results:
    if not (language_model and len(corpus)):
        yield from (
            (u.id, Failure("it has no caption, so it needs a language model")) for u in corpus
        )
        return
    decoder = Decoder(model, language_model)
    speech = read_speech(corpus, model.front_end, None, workers, progress)
    cut_long(speech, model, workers, progress)
    yield from speech.failures.items()
    for name, parts in second_passes("Recognising", _hear, decoder, speech, workers, progress):
        yield name, parts if isinstance(parts, Failure) else (parts, decoder.model)


def _hear(decoder: Decoder, recording: Recording, voice: Voice) -> Heard:
    return hear(decoder, voice.frames(recording), voice.speaker, not recording.tokens)


def _background(
    lexicon: Lexicon, texts: Sequence[Ints], language_model: LanguageModel | None
) -> Floats:
    """(words): the probabilities of the commonest in the captions and in any language model."""
    size = len(lexicon.words)
    shares = np.bincount(np.concatenate([[0], *texts]), None, size + 1)[:size] / 1.0
    shares /= shares.sum()
    if language_model:
        for word, cost in zip(
            language_model.vocabulary, language_model.ngrams[0].costs, strict=True
        ):
            if (number := lexicon.find(word)) is not None:
                shares[number] += np.exp(-cost)
    shares[np.argsort(-shares, kind="stable")[_BACKGROUND_WORDS:]] = 0
    return shares


def _judge(name: str, parts: Parts[Heard], model: Model, min_confidence: float) -> Verdict:
    lexicon, words, mfcc = model.compiler.pronunciations, model.words.words, model.front_end.mfcc
    stretches, captions, texts, kept, total = [], list[str](), list[str](), 0, 0
    for recording, heard in parts:
        caption = [token.text for token in recording.tokens]
        spelt = [words[word] if word < len(words) else "[?]" for word in heard.words.tolist()]
        if caption:
            runs = agreements(lexicon.word_numbers(recording.tokens), heard.words)
            for written, first, length in runs:
                spelt[first : first + length] = caption[written : written + length]
            spans, least = [(first, first + length) for _, first, length in runs], _LEAST_CAPTIONED
        else:
            edges = np.flatnonzero(
                np.diff(heard.confidences >= min_confidence, prepend=False, append=False)
            )
            spans, least = (
                list(zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True)),
                _LEAST_CONFIDENT,
            )
        # A stretch takes some of the pauses around it, but not so much that two could overlap.
        middles = np.concatenate(
            [[0], (heard.ends[:-1] + heard.starts[1:]) // 2, [recording.length]]
        )
        for first, last in spans:
            if last - first >= min(least, max(len(caption), len(spelt))):
                frames = (
                    max(middles[first], heard.starts[first] - _MARGIN),
                    min(middles[last], heard.ends[last - 1] + _MARGIN),
                )
                start, end = (
                    round(recording.start + int(f) * mfcc.shift / mfcc.sample_rate, 4)
                    for f in frames
                )
                stretches.append(Stretch(start, end, " ".join(spelt[first:last])))
        captions, texts = captions + caption, texts + spelt
        kept, total = (
            kept + sum(last - first for first, last in spans),
            total + max(len(caption), len(spelt)),
        )
    agreement = kept / max(total, 1)
    verdict = "pass" if agreement >= _PASS else "correct" if agreement >= _CORRECT else "discard"
    return Verdict(
        name, verdict, round(agreement, 3), " ".join(captions), " ".join(texts), stretches
    )


def _write(folder: Path, utterance: Utterance, stretches: Sequence[Stretch]) -> None:
    """Each speaker has a folder, and each stretch a WAV file and a transcript."""
    offset, speaker = utterance.span[0] if utterance.span else 0.0, safe_id(utterance.speaker)
    stem = safe_id(utterance.id).removeprefix(f"{speaker}/").replace("%", "%25").replace("/", "%2F")
    # Decoding a compressed file once is quicker than seeking in it, unless it is long.
    whole = utterance.sound() if stretches and _is_short(utterance) else None
    for number, (start, end, text) in enumerate(stretches, 1):
        if whole:
            samples, rate = whole[0][round(start * whole[1]) : round(end * whole[1])], whole[1]
        else:
            samples, rate = replace(utterance, span=(offset + start, offset + end)).sound()
        sound, name = io.BytesIO(), f"{speaker}/{stem}-{number:03}"
        soundfile.write(sound, samples.clip(-1, 1), rate, "PCM_16", format="WAV")
        with replacing(folder / f"{name}.wav") as file:
            file.write(sound.getbuffer())
        write_text(folder / f"{name}.lab", f"{text}\n")


def _is_short(utterance: Utterance) -> bool:
    with utterance.opened() as audio:
        return bool(audio.duration and audio.duration < 600)
