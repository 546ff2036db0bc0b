"""Training from recordings, transcripts and a lexicon."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from senone._kernels import isa
from senone.corpus import Corpus
from senone.corpus.audio import Audio
from senone.errors import InputError, require
from senone.features import FrontEnd, Mfcc, deltas
from senone.features.sphinx import sphinx_front_end
from senone.formats.files import PathLike
from senone.model import Model
from senone.model.file import fingerprint
from senone.phonology import Lexicon, PhoneSet
from senone.progress import SILENT, Progress
from senone.recipes.checkpoint import Checkpoint
from senone.recipes.flat_start import blank_model
from senone.recipes.long_start import seed_model
from senone.recipes.sgmm import SubspaceOptions
from senone.recipes.speech import cut_long, read_speech
from senone.recipes.stages import Plan, run_stages
from senone.recipes.state_tying import Tying
from senone.recipes.training_set import TrainingSet, usable
from senone.recipes.workers import working
from senone.search.guessing import Guess, Guesser
from senone.search.two_pass import LONG
from senone.version import VERSION


def train(
    corpus: Corpus | Mapping[str, Corpus],
    lexicon: Lexicon | Mapping[str, Lexicon],
    *,
    until: str | None = None,
    states: int | None = None,
    gaussians: int | None = None,
    context_width: int = 3,
    tying: Tying | str = "tree",
    emissions: str = "gmm",
    sharing: str | None = None,
    front_end: str = "kaldi",
    hlda: bool = False,
    vtln: bool = False,
    eigenvoices: int = 0,
    speaker_adaptation: bool = True,
    subspace_options: SubspaceOptions | None = None,
    guess: Guess = "letters",
    seed: int = 0,
    output: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Model:
    """Train the stages up to `until`: by default "sat", or "tri" with Sphinx's front end.

    For several languages, give the corpora and the lexicons by their codes; `sharing` is then
    "separate", "mixed" or, by default, "tagged". `states` and `gaussians` limit the last stage's
    size, which otherwise follows from the amount of speech. `guess` is as for `Guesser`.

    An utterance that cannot be used is left out, and reported to `progress`. The model is also
    saved at `output`. With that or SENONE_CACHE, a run that was killed resumes. The result does not
    depend on that, on `jobs`, or on the Dask `scheduler`.
    """
    plan = Plan(
        until or ("tri" if front_end == "sphinx" else "sat"),
        states,
        gaussians,
        context_width,
        Tying(tying) if isinstance(tying, str) else tying,
        emissions,
        hlda,
        vtln,
        eigenvoices,
        speaker_adaptation,
        subspace_options,
        seed,
    )
    corpus, lexicon, phones = _joined(corpus, lexicon, sharing)
    classes = plan.tying.classes(phones, plan.window, progress)
    features = _front_end(front_end, _common_rate(corpus), "lda" in plan.stages)
    with working(jobs, scheduler) as workers:
        guesser = Guesser(lexicon, guess)
        speech = read_speech(corpus, features, guesser, workers, progress)
        model = blank_model(features, speech.lexicon or lexicon, phones)
        if any(recording.duration > LONG for recording in speech.recordings):
            cut_long(speech, seed_model(speech, model, workers.jobs, progress), workers, progress)
        data = TrainingSet(usable(speech, model, len(lexicon.words), progress), workers)
        # A user's own criterion could change under the same name.
        named = not callable(plan.tying.distance)
        settings = (
            VERSION,
            isa.current(),
            repr(plan),
            speech.digest,
            tuple(classes),
            model,
        )
        checkpoint = Checkpoint(fingerprint(settings), output) if named else Checkpoint()
        model = run_stages(plan, classes, data, model, speech.means, progress, checkpoint)
        rules = None if lexicon.languages else guesser.rules()
    model = replace(model, lexicon=model.words.take(range(len(lexicon.words))), letter_rules=rules)
    if output:
        model.save(output)
    checkpoint.discard()
    return model


def _joined(
    corpus: Corpus | Mapping[str, Corpus],
    lexicon: Lexicon | Mapping[str, Lexicon],
    sharing: str | None,
) -> tuple[Corpus, Lexicon, PhoneSet]:
    if isinstance(corpus, Corpus) and isinstance(lexicon, Lexicon):
        require(not sharing, "sharing needs several languages")
        return corpus, lexicon, PhoneSet.of(lexicon.symbols, lexicon.alphabet)
    if (
        isinstance(corpus, Corpus)
        or isinstance(lexicon, Lexicon)
        or not corpus
        or set(corpus) != set(lexicon)
    ):
        raise InputError("give a corpus and a lexicon for each language")
    for code in corpus:
        require(re.fullmatch(r"\w[\w.-]*", code), f"{code!r} cannot be a language's code")
    lexicons = {code: lexicon[code] for code in sorted(corpus)}
    phones = PhoneSet.universal(lexicons, sharing or "tagged")
    return (
        Corpus.joined({code: corpus[code] for code in lexicons}),
        Lexicon.joined(lexicons),
        phones,
    )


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
        with suppress(InputError, OSError), Audio(utterance.audio) as audio:
            rates[8000 if audio.rate < 16000 else 16000] += 1
    return 8000 if rates[8000] > rates[16000] else 16000
