"""Training from recordings, transcripts and a lexicon."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from senone.corpus import Corpus
from senone.corpus.audio import sample_rate
from senone.errors import InputError, require
from senone.features import FrontEnd, Mfcc
from senone.features.sphinx import sphinx_front_end
from senone.hmm import Pauses, Window
from senone.hmm.graphs import Pronunciations
from senone.model import Model
from senone.parallel import one_blas_thread
from senone.phonology import Lexicon, PhoneSet
from senone.progress import SILENT, Progress
from senone.recipes.flat_start import frames_needed
from senone.recipes.shards import TrainingSet
from senone.recipes.sizes import size_for
from senone.recipes.speech import read_speech
from senone.recipes.trainer import Schedule, Trainer
from senone.search.viterbi import too_long

STAGES = ("mono", "tri")
MOST_CONTEXT = 5

# The early stages only have to align well, and these many frames are enough for that.
_MONOPHONE_FRAMES = 150_000
_FIRST_TREE_FRAMES = 500_000
_MONOPHONES = Schedule(passes=14, growing=11, realign=tuple(range(1, 14)))
_INTERIM = Schedule(passes=8, growing=5, realign=(3, 6))
_FINAL = Schedule(passes=20, growing=12, realign=(7, 14))


def train(
    corpus: Corpus,
    lexicon: Lexicon,
    *,
    until: str = "tri",
    states: int | None = None,
    gaussians: int | None = None,
    context_width: int = 3,
    front_end: str = "kaldi",
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> Model:
    """Train the stages up to `until`. The result does not depend on `jobs`.

    `states` and `gaussians` limit the last stage's size, which otherwise follows from the amount
    of speech. An utterance that cannot be used is left out, and reported to `progress`.
    """
    require(until in STAGES, f"the stages are {', '.join(STAGES)}; {until!r} is not one")
    require(1 <= context_width <= MOST_CONTEXT, f"the context width can be 1 to {MOST_CONTEXT}")
    require(seed >= 0, "the seed cannot be negative")
    require(all(n is None or n > 0 for n in (states, gaussians)), "sizes must be positive")
    window = Window(context_width, context_width // 2)
    features = _front_end(front_end, _common_rate(corpus))
    with one_blas_thread():
        everything = _usable_speech(corpus, features, lexicon, jobs, progress)
        size = size_for(everything.frames, states, gaussians)

        data = everything.subset(_MONOPHONE_FRAMES, prefer_short=True)
        trainer = Trainer(data, features, lexicon, seed, progress)
        trainer.estimate(
            "Monophones", min(size_for(data.frames).gaussians // 4, size.gaussians), _MONOPHONES
        )
        if until == "tri":
            trainer.move_to(everything.subset(_FIRST_TREE_FRAMES))
            interim = size_for(trainer.data.frames)
            trainer.tie_states("tri", Window(), interim.states)
            trainer.estimate("First triphones", interim.gaussians // 2, _INTERIM)

        trainer.move_to(everything)
        trainer.update_lexicon()
        if until == "tri":
            trainer.tie_states("tri", window, size.states)
        trainer.estimate("Final model", size.gaussians, _FINAL)
        trainer.update_lexicon()
    if unheard := trainer.unheard_phones():
        progress.note(f"No training speech has these phones: {' '.join(unheard)}")
    return trainer.finish()


def _front_end(name: str, rate: int) -> FrontEnd:
    require(name in ("kaldi", "sphinx"), f"the front ends are kaldi and sphinx, not {name!r}")
    return sphinx_front_end(rate) if name == "sphinx" else FrontEnd(Mfcc(rate))


def _common_rate(corpus: Corpus) -> int:
    """16 kHz, unless most recordings have less: their missing top bands would hold only noise."""
    rates: Counter[int] = Counter()
    for utterance in corpus.utterances[:: len(corpus) // 64 + 1]:
        with suppress(InputError, OSError):
            rates[8000 if sample_rate(utterance.audio) < 16000 else 16000] += 1
    return 8000 if rates[8000] > rates[16000] else 16000


def _usable_speech(
    corpus: Corpus, front_end: FrontEnd, lexicon: Lexicon, jobs: int | None, progress: Progress
) -> TrainingSet:
    pronunciations = Pronunciations(lexicon, PhoneSet.of(lexicon.symbols), Pauses())
    speech = read_speech(corpus, front_end, lexicon, jobs, progress)
    reasons = {name: failure.reason for name, failure in speech.failures.items()}
    needs = frames_needed(speech.recordings, pronunciations)
    for recording, needed in zip(speech.recordings, needs, strict=True):
        if needed > len(recording.cepstra):
            reasons[recording.id] = too_long(needed, len(recording.cepstra))
    for name, reason in reasons.items():
        progress.failed(name, reason)
    usable = [recording for recording in speech.recordings if recording.id not in reasons]
    if not usable:
        name, reason = next(iter(reasons.items()), ("the corpus", "it is empty"))
        raise InputError(f"no utterance can be trained on ({name}: {reason})")
    require(
        any(token.word is not None for recording in usable for token in recording.tokens),
        "none of the transcripts' words is in the lexicon",
    )
    return TrainingSet(usable, speech, jobs)
