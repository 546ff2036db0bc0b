"""Porting a model to a new language, from minutes of its speech."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from senone.corpus import Corpus
from senone.errors import require
from senone.model import Model
from senone.model.record import Mapped
from senone.model.transplant import transplant
from senone.phonology import Lexicon
from senone.phonology.mapping import StandIn, map_phones
from senone.progress import SILENT, Progress
from senone.recipes.confusion import confusions, mapped_by_ear
from senone.recipes.coverage import source_coverage
from senone.recipes.refitting import Refitter
from senone.recipes.speech import cut_long, read_speech
from senone.recipes.training_set import TrainingSet, usable
from senone.recipes.workers import working
from senone.search.guessing import Guess, Guesser
from senone.search.speakers import mixtures

STEPS = ("map", "align", "specialise", "adapt")
MAPPINGS = ("features", "acoustics")


def port(
    source: Model,
    corpus: Corpus | None,
    lexicon: Lexicon,
    *,
    steps: Sequence[str] = STEPS,
    mapping: str = "features",
    phone_map: Mapping[str, str] | None = None,
    guess: Guess = "letters",
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Model:
    """A model of the lexicon's phones, by these of the STEPS.

    "map" gives each phone a copy of the source's nearest, by its "features" or, from the speech, by
    its "acoustics"; the `phone_map` overrides either. That always happens, and needs no corpus.
    "align" moves each phone's copy as a whole towards the speech, for a better alignment.
    "specialise" prunes the tree to the speech's polyphones and regrows it on them.
    "adapt" fits each state, held to where it came from.
    """
    for step in steps:
        require(step in STEPS, f"the steps are {', '.join(STEPS)}, not {step!r}")
    require(mapping in MAPPINGS, f"phones are mapped by features or acoustics, not {mapping!r}")
    require(
        source.emissions.kind in ("gmm", "subspace"),
        f"a {source.emissions.kind} model cannot be ported",
    )
    heard = source.training.phone_frames if source.training else None
    chosen, guesser = map_phones(lexicon, source.phones, heard, phone_map), Guesser(lexicon, guess)
    if corpus is None:
        require(
            set(steps) <= {"map"} and mapping == "features",
            "only mapping by features needs no speech",
        )
        return _copied(source, lexicon, chosen)
    with working(jobs, scheduler) as workers:
        speech = read_speech(corpus, source.front_end, guesser, workers, progress)
        model = _copied(source, speech.lexicon or lexicon, chosen)
        cut_long(speech, model, workers, progress)
        data = TrainingSet(usable(speech, model, len(lexicon.words), progress), workers)
        refitter = Refitter(data, model, speech.means, progress)
        if mapping == "acoustics":
            symbols = model.phones.symbols
            places = np.array([0, 1, *(chosen[symbol].place for symbol in symbols[2:])])
            table = confusions(
                refitter.trainer, source, mixtures(source.fmllr_gmms or source.emissions), places
            )
            chosen = mapped_by_ear(chosen, symbols, table)
            model = _copied(source, model.words, chosen)
            refitter = Refitter(data, model, speech.means, progress)
        actions = {
            "align": refitter.bootstrap,
            "specialise": refitter.specialise,
            "adapt": refitter.adapt,
        }
        chosen_steps = [step for step in actions if step in steps]
        for step in progress.track("Porting", chosen_steps, len(chosen_steps)):
            actions[step]()
        ported = (
            refitter.finish()
            if chosen_steps
            else replace(model, training=refitter.trainer.record())
        )
    record = ported.training
    assert record
    frames = dict(zip(ported.phones.symbols, record.phone_frames.tolist(), strict=True))
    listed = [
        Mapped(s, source.phones.name(at), why, round(frames.get(s, 0)))
        for s, (at, why) in chosen.items()
    ]
    return replace(
        ported,
        lexicon=ported.words.take(range(len(lexicon.words))),
        training=replace(record, mapping=tuple(listed), coverage=source_coverage(ported, source)),
    )


def _copied(source: Model, lexicon: Lexicon, chosen: Mapping[str, StandIn]) -> Model:
    return transplant(source, lexicon, {symbol: own.place for symbol, own in chosen.items()})
