"""Aligning and recognising whole corpora, a speaker's recordings being normalised together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from typing import TypeVar

from senone.corpus import Corpus
from senone.formats.intervals import Interval
from senone.parallel import one_blas_thread, stream
from senone.phonology import Lexicon
from senone.progress import SILENT, Progress
from senone.recipes.speech import Failure, Speech, read_speech, tolerant
from senone.search.aligner import Aligner, Alignment
from senone.search.decoder import Decoder
from senone.search.two_pass import Listener, Recording, Voice, listen

Result = TypeVar("Result")


def align_corpus(
    aligner: Aligner, corpus: Corpus, jobs: int | None = None, progress: Progress = SILENT
) -> Iterator[tuple[str, Alignment | Failure]]:
    """Each utterance's id, with its alignment or the reason that it has none."""
    return process(
        "Aligning", aligner.align_recording, aligner, aligner.model.words, corpus, jobs, progress
    )


def decode_corpus(
    decoder: Decoder, corpus: Corpus, jobs: int | None = None, progress: Progress = SILENT
) -> Iterator[tuple[str, list[Interval] | Failure]]:
    """Each utterance's id, with its words or the reason that it has none."""
    return process("Decoding", decoder.decode_recording, decoder, None, corpus, jobs, progress)


def process(
    task: str,
    work: Callable[[Recording, Voice], Result],
    listener: Listener,
    lexicon: Lexicon | None,
    corpus: Corpus,
    jobs: int | None,
    progress: Progress,
) -> Iterator[tuple[str, Result | Failure]]:
    """Run the second pass, `work`, on each recording. A lexicon means that there are
    transcripts.
    """
    with one_blas_thread():
        speech = read_speech(corpus, listener.model.front_end, lexicon, jobs, progress)
        yield from speech.failures.items()
        # Eigenvoices place each utterance by itself.
        voices = (
            {} if listener.method == "eigenvoice" else _voices(listener, speech, jobs, progress)
        )

        def run(recording: Recording) -> Result:
            name = recording.speaker
            return work(
                recording, voices.get(name) or listen(listener, [recording], speech.means[name])
            )

        recordings = speech.recordings
        results = progress.track(task, stream(tolerant(run), recordings, jobs), len(recordings))
        for result, recording in zip(results, recordings, strict=True):
            yield recording.id, result


def _voices(
    listener: Listener, speech: Speech, jobs: int | None, progress: Progress
) -> dict[str, Voice]:
    speakers = speech.by_speaker()
    found = stream(
        lambda name: listen(listener, speakers[name], speech.means[name]), list(speakers), jobs
    )
    if listener.method == "none" and not listener.model.vtln:
        return dict(zip(speakers, found, strict=True))
    voices = list(progress.track("Adapting", found, len(speakers)))
    if listener.method == "fmllr":
        report_back_offs([voice.speaker.adaptation for voice in voices], progress)
    return dict(zip(speakers, voices, strict=True))


def report_back_offs(kinds: list[str], progress: Progress) -> None:
    if short := Counter(kind for kind in kinds if kind != "full"):
        listed = ", ".join(f"{kind} for {count}" for kind, count in sorted(short.items()))
        progress.note(
            f"{short.total()} of {len(kinds)} speakers have too little speech for a full "
            f"transform, so adaptation backs off: {listed}"
        )
