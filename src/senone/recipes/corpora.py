"""Aligning and recognising whole corpora, a speaker's recordings being normalised together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any, TypeVar

from senone.arrays import Floats, even_cuts
from senone.corpus import Corpus
from senone.formats.intervals import Interval
from senone.parallel import each, stream
from senone.progress import SILENT, Progress
from senone.recipes.failures import Failure, attempt
from senone.recipes.speech import Speech, cut_long, read_speech
from senone.recipes.workers import Workers, working
from senone.search.aligner import Aligner, Alignment
from senone.search.recording import Recording, by_speaker, sample
from senone.search.two_pass import Listener, Voice, listen

if TYPE_CHECKING:
    from senone.search.assessment import Assessment, Assessor
    from senone.search.decoder import Decoder

Result = TypeVar("Result")
AnyListener = TypeVar("AnyListener", bound=Listener)
Parts = list[tuple[Recording, Result]]


def align_corpus(
    aligner: Aligner,
    corpus: Corpus,
    jobs: int | None = None,
    progress: Progress = SILENT,
    scheduler: str | None = None,
) -> Iterator[tuple[str, Alignment | Failure]]:
    """Each utterance's id, with its alignment or the reason that it has none."""
    work = Aligner.align_recording
    for name, parts in process("Aligning", work, aligner, corpus, jobs, progress, scheduler):
        if isinstance(parts, Failure):
            yield name, parts
        else:
            last = parts[-1][0]
            duration = round(last.start + last.duration, 7) if last.start else last.duration
            yield name, Alignment.joined([(part.start, own) for part, own in parts], duration)


def decode_corpus(
    decoder: Decoder,
    corpus: Corpus,
    jobs: int | None = None,
    progress: Progress = SILENT,
    scheduler: str | None = None,
) -> Iterator[tuple[str, list[Interval] | Failure]]:
    """Each utterance's id, with its words or the reason that it has none."""
    work = type(decoder).decode_recording
    for name, parts in process("Decoding", work, decoder, corpus, jobs, progress, scheduler):
        if isinstance(parts, Failure):
            yield name, parts
        else:
            yield name, [word.shifted(part.start) for part, words in parts for word in words]


def assess_corpus(
    assessor: Assessor,
    corpus: Corpus,
    jobs: int | None = None,
    progress: Progress = SILENT,
    scheduler: str | None = None,
) -> Iterator[tuple[str, Assessment | Failure]]:
    """Each utterance's id, with its assessment or the reason that it has none."""
    from senone.search.assessment import Assessment

    def work(_: Aligner, recording: Recording, voice: Voice) -> Assessment:
        return assessor.assess_recording(recording, voice)

    for name, parts in process(
        "Assessing", work, assessor.aligner, corpus, jobs, progress, scheduler
    ):
        if isinstance(parts, Failure):
            yield name, parts
        else:
            yield name, Assessment.joined([(part.start, own) for part, own in parts])


def process(
    task: str,
    work: Callable[[AnyListener, Recording, Voice], Result],
    listener: AnyListener,
    corpus: Corpus,
    jobs: int | None = None,
    progress: Progress = SILENT,
    scheduler: str | None = None,
) -> Iterator[tuple[str, Parts[Result] | Failure]]:
    """Run the second pass, `work`, on each utterance or, if it is long, on each of its parts.

    Only an aligner reads the transcripts.
    """
    with working(jobs, scheduler) as workers:
        guesser = listener.guesser if isinstance(listener, Aligner) else None
        speech = read_speech(corpus, listener.model.front_end, guesser, workers, progress)
        if isinstance(listener, Aligner) and speech.lexicon:
            listener = listener.knowing(speech.lexicon)
        cut_long(speech, listener.model, workers, progress)
        yield from speech.failures.items()
        yield from second_passes(task, work, listener, speech, workers, progress)


def second_passes(
    task: str,
    work: Callable[[AnyListener, Recording, Voice], Result],
    listener: AnyListener,
    speech: Speech,
    workers: Workers,
    progress: Progress,
) -> Iterator[tuple[str, Parts[Result] | Failure]]:
    recordings, kinds = speech.recordings, {}
    results = workers.chain(_work_through, _shares(speech, workers), (listener, work))
    pairs = zip(progress.track(task, results, len(recordings)), recordings, strict=True)
    for name, own in groupby(pairs, lambda pair: pair[1].id):
        parts, failures = [], []
        for (result, kind), recording in own:
            kinds[recording.speaker] = kind
            if not isinstance(result, Failure):
                parts.append((recording, result))
            elif recording.is_part:
                failures.append(Failure(f"from {recording.start:.0f} s on, {result.reason}"))
            else:
                failures.append(result)
        yield name, failures[0] if failures else parts
    if listener.method == "fmllr":
        report_back_offs(list(kinds.values()), progress)


@dataclass(eq=False)
class _Share:
    """Some recordings, and for each of their speakers those to adapt on, and the mean cepstrum."""

    recordings: list[Recording]
    speakers: dict[str, tuple[list[Recording], Floats]]


def _shares(speech: Speech, workers: Workers) -> list[_Share]:
    speakers = {
        name: ([own[place] for place in sample(own)], speech.means[name])
        for name, own in by_speaker(speech.recordings).items()
    }
    lengths = [recording.length for recording in speech.recordings]
    cuts = even_cuts(lengths, workers.parts_for(sum(lengths)))
    shares = [speech.recordings[first:last] for first, last in pairwise(cuts)]
    return [_Share(own, {r.speaker: speakers[r.speaker] for r in own}) for own in shares]


def _work_through(
    share: _Share, shared: tuple[Listener, Callable[..., Any]], jobs: int
) -> Iterator[tuple[Any, str]]:
    """Each recording's result, and the kind of its speaker's adaptation."""
    listener, work = shared
    # Eigenvoices place each utterance by itself.
    names = [] if listener.method == "eigenvoice" else list(share.speakers)
    outer, inner = (jobs, 1) if len(names) >= 2 * jobs else (1, jobs)
    found = each(lambda name: listen(listener, *share.speakers[name], inner), names, outer)
    voices = dict(zip(names, found, strict=True))

    def run(recording: Recording) -> tuple[Any, str]:
        name = recording.speaker
        voice = voices.get(name) or listen(listener, [recording], share.speakers[name][1])
        return attempt(work, listener, recording, voice), voice.speaker.adaptation

    return stream(run, share.recordings, jobs)


def report_back_offs(kinds: list[str], progress: Progress) -> None:
    if short := Counter(kind for kind in kinds if kind != "full"):
        listed = ", ".join(f"{kind} for {count}" for kind, count in sorted(short.items()))
        progress.note(
            f"{short.total()} of {len(kinds)} speakers have too little speech for a full "
            f"transform, so adaptation backs off: {listed}"
        )
