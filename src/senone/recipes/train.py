"""Training from recordings, transcripts and a lexicon."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from senone.adaptation import Fmllr
from senone.corpus import Corpus
from senone.corpus.audio import sample_rate
from senone.errors import InputError, require
from senone.features import FrontEnd, Mfcc, deltas
from senone.features.sphinx import sphinx_front_end
from senone.hmm import Pauses, Window
from senone.hmm.graphs import Pronunciations
from senone.model import Model
from senone.parallel import one_blas_thread
from senone.phonology import Lexicon, PhoneSet
from senone.progress import SILENT, Progress
from senone.recipes import normalisation, sgmm
from senone.recipes.flat_start import frames_needed
from senone.recipes.sgmm import SubspaceOptions
from senone.recipes.shards import TrainingSet
from senone.recipes.sizes import Size, size_for
from senone.recipes.speech import read_speech
from senone.recipes.trainer import Schedule, Trainer
from senone.search.viterbi import too_long

STAGES = ("mono", "tri", "lda", "sat", "sgmm")
MOST_CONTEXT = 5

# The early stages only have to align well, and these many frames are enough for that.
_MONOPHONE_FRAMES = 150_000
_INTERIM_FRAMES = 500_000
# With less than a minute, LDA would fit the noise.
_LEAST_FOR_LDA = 6_000

_MONOPHONES = Schedule(passes=14, growing=11, realign=tuple(range(1, 14)))
_WARPS = Schedule(passes=4, growing=0, realign=(2,), refine=(0, 2))
_INTERIM = Schedule(passes=8, growing=5, realign=(3, 6), refine=(1, 3, 5, 7))
_FINAL = Schedule(passes=20, growing=12, realign=(7, 14), refine=(2, 5, 9, 15))


def train(
    corpus: Corpus,
    lexicon: Lexicon,
    *,
    until: str | None = None,
    states: int | None = None,
    gaussians: int | None = None,
    context_width: int = 3,
    front_end: str = "kaldi",
    hlda: bool = False,
    vtln: bool = False,
    eigenvoices: int = 0,
    speaker_adaptation: bool = True,
    subspace_options: SubspaceOptions | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = SILENT,
) -> Model:
    """Train the stages up to `until`: by default "sat", or "tri" with Sphinx's front end.

    `states` and `gaussians` limit the last stage's size, which otherwise follows from the amount
    of speech. An utterance that cannot be used is left out, and reported to `progress`. The result
    does not depend on `jobs`.
    """
    until = until or ("tri" if front_end == "sphinx" else "sat")
    require(until in STAGES, f"the stages are {', '.join(STAGES)}; {until!r} is not one")
    require(1 <= context_width <= MOST_CONTEXT, f"the context width can be 1 to {MOST_CONTEXT}")
    require(min(seed, eigenvoices) >= 0, "the seed and the eigenvoices cannot be negative")
    require(all(n is None or n > 0 for n in (states, gaussians)), "sizes must be positive")
    stages = [s for s in STAGES[: STAGES.index(until) + 1] if speaker_adaptation or s != "sat"]
    require(until == "sgmm" or not subspace_options, "the subspace options need --until sgmm")
    require("lda" in stages or not hlda, f"HLDA is part of the lda stage, which is after {until}")
    features = _front_end(front_end, _common_rate(corpus), "lda" in stages)
    with one_blas_thread():
        everything = _usable_speech(corpus, features, lexicon, jobs, progress)
        size = size_for(everything.frames, states, gaussians)
        data = everything.subset(_MONOPHONE_FRAMES, prefer_short=True)
        trainer = Trainer(data, features, lexicon, seed, progress)
        first_size = min(size_for(data.frames).gaussians // 4, size.gaussians)
        trainer.estimate("Monophones", first_size, _MONOPHONES)
        if vtln:
            trainer.move_to(everything)
            trainer.estimate("Warps", 0, _WARPS, normalisation.warp_speakers)
        _interim_stages(trainer, everything, stages, hlda)

        if until == "sgmm" and everything.frames < sgmm.LEAST_FRAMES:
            progress.note("There is under a minute of speech, so the subspace stage is skipped")
            stages.remove("sgmm")

        trainer.move_to(everything)
        adaptive = _final_mixtures(trainer, stages, context_width, states, size)
        subspace = None
        if "sgmm" in stages:
            subspace = sgmm.train(trainer, subspace_options or SubspaceOptions(), adaptive)
        if adaptive:
            normalisation.add_first_pass(trainer)
        if eigenvoices:
            normalisation.add_eigenvoices(trainer, eigenvoices)
    if unheard := trainer.unheard_phones():
        progress.note(f"No training speech has these phones: {' '.join(unheard)}")
    model = replace(trainer.finish(), fmllr=Fmllr() if "sat" in stages else None)
    if subspace and model.fmllr:
        model = replace(model, fmllr_gmms=trainer.gmms, first_pass=model.first_pass or trainer.gmms)
    return replace(model, stage="sgmm", emissions=subspace) if subspace else model


def _final_mixtures(
    trainer: Trainer, stages: Sequence[str], context_width: int, states: int | None, size: Size
) -> bool:
    """The last tree and its mixtures. Returns whether the speakers have transforms."""
    trainer.update_lexicon()
    adaptive = "sat" in stages and len(trainer.data.speech.means) > 1
    if adaptive:
        normalisation.transform_speakers(trainer)
    elif "sat" in stages:
        trainer.progress.note("There is one speaker, so training needs no speakers' transforms")
    if "tri" in stages:
        stage = "sat" if "sat" in stages else trainer.model.stage
        eagerness = sgmm.EAGERNESS if "sgmm" in stages else 1.0
        window = Window(context_width, context_width // 2)
        trainer.tie_states(stage, window, states or round(size.states * eagerness), eagerness)
    refine = normalisation.transform_speakers if adaptive else None
    trainer.estimate("Mixtures", size.gaussians, _FINAL, refine)
    trainer.update_lexicon()
    return adaptive


def _interim_stages(
    trainer: Trainer, everything: TrainingSet, stages: Sequence[str], hlda: bool
) -> None:
    """Small triphone models on part of the speech, for their alignments and their features."""
    if "tri" not in stages:
        return
    trainer.move_to(everything.subset(_INTERIM_FRAMES))
    states, gaussians = size_for(trainer.data.frames)
    trainer.tie_states("tri", Window(), states)
    trainer.estimate("First triphones", gaussians // 2, _INTERIM)
    if "lda" in stages and everything.frames < _LEAST_FOR_LDA:
        trainer.progress.note("There is under a minute of speech, so LDA is skipped")
    elif "lda" in stages and normalisation.discriminate(trainer, hlda):
        trainer.tie_states("lda", Window(), states)
        task = "HLDA and MLLT" if hlda else "LDA and MLLT"
        trainer.estimate(task, gaussians // 2, _INTERIM, normalisation.decorrelate)


def _front_end(name: str, rate: int, has_lda: bool) -> FrontEnd:
    require(name in ("kaldi", "sphinx"), f"the front ends are kaldi and sphinx, not {name!r}")
    if name == "sphinx":
        return sphinx_front_end(rate)
    # LDA can use finer spectra than deltas can, since it keeps only what tells states apart.
    mfcc = Mfcc(rate, bands=30, cepstra=16) if has_lda and rate > 8000 else Mfcc(rate)
    return FrontEnd(mfcc, deltas(mfcc.cepstra))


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
