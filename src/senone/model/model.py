"""Everything that aligning and recognising need."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from senone.adaptation import Eigenvoices, Fmllr
from senone.arrays import Ints
from senone.emissions import DiagonalGmms, Emissions
from senone.errors import InputError, require
from senone.features import FrontEnd
from senone.formats.files import PathLike
from senone.hmm import GraphCompiler, Hmms, Pauses, StateMap, Window
from senone.hmm.graphs import Pronunciations
from senone.model.letters import LetterRules
from senone.model.record import TrainingRecord
from senone.phonology import Lexicon, PhoneSet
from senone.phonology.phones import ALONE, POSITIONS
from senone.progress import SILENT, Progress


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`stage` is the last stage of training, and `tying` names how `state_map` was made.

    With `fmllr`, `emissions` expect each speaker's features to be transformed, and `first_pass`,
    if it is there, serves until they are. Transforms are fitted to `fmllr_gmms` if the emissions
    are of another kind.
    With `vtln`, each speaker's spectrum is warped. `letter_rules` were learned from the lexicon.
    `lm_weight` replaces the usual one for its kind of emissions. An `imported` model was trained by
    another toolkit.
    """

    stage: str
    tying: str
    front_end: FrontEnd
    phones: PhoneSet
    hmms: Hmms
    window: Window
    state_map: StateMap
    emissions: Emissions
    lexicon: Lexicon | None = None
    pauses: Pauses = field(default_factory=Pauses)
    vtln: bool = False
    fmllr: Fmllr | None = None
    first_pass: Emissions | None = None
    fmllr_gmms: DiagonalGmms | None = None
    eigenvoices: Eigenvoices | None = None
    lm_weight: float | None = None
    imported: bool = False
    letter_rules: LetterRules | None = None
    training: TrainingRecord | None = None

    def __post_init__(self) -> None:
        voices = self.eigenvoices.gmms if self.eigenvoices else None
        for emissions in filter(None, (self.emissions, self.first_pass, self.fmllr_gmms, voices)):
            require(
                emissions.dim == self.front_end.dim,
                f"the features have dimension {self.front_end.dim}, the states {emissions.dim}",
            )
            require(
                emissions.states == self.state_map.states,
                f"the tree has {self.state_map.states} states, the emissions {emissions.states}",
            )
        require(self.phones.numbers.max() < len(self.hmms.classes), "a phone has no HMM")

    def __repr__(self) -> str:
        return f"<senone.Model: {self.stage}, {self.emissions.states} states>"

    @property
    def words(self) -> Lexicon:
        """The lexicon, for work that cannot do without one."""
        if self.lexicon is None:
            raise InputError("this model holds no lexicon; give one with --lexicon")
        return self.lexicon

    @cached_property
    def compiler(self) -> GraphCompiler:
        pronunciations = Pronunciations(self.words, self.phones, self.pauses)
        return GraphCompiler(pronunciations, self.phones, self.hmms, self.state_map, self.window)

    @cached_property
    def filler_states(self) -> Ints:
        """The tied state of each of the filler's HMM states."""
        number, *tags = self.phones.units()[POSITIONS + ALONE].tolist()
        classes = self.hmms.classes[number]
        contexts = np.tile([0] * (self.window.width + 1) + tags, ((classes >= 0).sum(), 1))
        contexts[:, self.window.centre], contexts[:, self.window.width] = (
            number,
            classes[classes >= 0],
        )
        return self.state_map(contexts)

    def with_words(self, lexicon: Lexicon) -> Model:
        """With a lexicon in the same phones, sharing what was compiled from the rest."""
        if lexicon is self.lexicon:
            return self
        model = replace(self, lexicon=lexicon)
        pronunciations = Pronunciations(lexicon, self.phones, self.pauses)
        vars(model)["compiler"] = self.compiler.speaking(pronunciations)
        return model

    def with_lexicon(
        self,
        lexicon: Lexicon | None,
        language: str | None = None,
        phone_map: Mapping[str, str] | None = None,
        progress: Progress = SILENT,
    ) -> Model:
        """The model with another lexicon in place of its own, or for one of its languages.

        The nearest phones stand in for any that it lacks, or those of the `phone_map`, and
        `progress` hears which.
        """
        languages = self.phones.languages
        if lexicon is None:
            if language and languages and self.words.languages != (language,):
                listed = ", ".join(self.words.languages)
                require(language in self.words.languages, f"the model has {listed}, not {language}")
                lexicon = self.words.only(language)
            elif not phone_map:
                return self
        lexicon = lexicon or self.words
        if language in languages and not lexicon.languages:
            lexicon = replace(lexicon, symbol_languages=(language,) * len(lexicon.symbols))
        places = self.phones.index(lexicon.symbols, lexicon.symbol_languages)
        rules = self.letter_rules if lexicon is self.lexicon else None
        if places.min() >= 0 and not phone_map:
            return replace(self, lexicon=lexicon, letter_rules=rules)
        from senone.phonology.mapping import map_phones

        frames = self.training.phone_frames if self.training else None
        chosen = map_phones(lexicon, self.phones, frames, phone_map)
        changed = {
            s: self.phones.name(own.place) for s, own in chosen.items() if own.reason != "same"
        }
        if changed:
            pairs = ", ".join(f"{symbol} as {name}" for symbol, name in changed.items())
            progress.note(
                f"The model's phones stand in for {len(changed)} of the lexicon's (the first is "
                f"in {lexicon.source_of(next(iter(changed)))}; --phone-map changes them): {pairs}"
            )
        phones = self.phones.standing_in(
            {s: own.place for s, own in chosen.items()}, lexicon.writing
        )
        lexicon = replace(lexicon, symbol_languages=())
        return replace(self, phones=phones, lexicon=lexicon, letter_rules=rules, training=None)

    def save(self, path: PathLike) -> None:
        from senone.model.file import save

        save(self, path)

    def info(self) -> dict[str, object]:
        """Its kind and sizes, as plain values."""
        facts: dict[str, object] = {
            "stage": self.stage,
            "tying": self.tying,
            "emissions": self.emissions.kind,
            "context_width": self.window.width,
            "states": self.emissions.states,
            **self.emissions.summary(),
            "eigenvoices": len(self.eigenvoices.directions) if self.eigenvoices else 0,
            "dimension": self.front_end.dim,
            "sample_rate": self.front_end.mfcc.sample_rate,
            "words": len(self.lexicon.words) if self.lexicon else 0,
            "phones": list(dict.fromkeys(self.phones.symbols)),
        }
        if self.phones.languages:
            facts["languages"], facts["sharing"] = list(self.phones.languages), self.phones.sharing
            facts["inventory"] = self.phones.inventory()
        if record := self.training:
            facts["training_utterances"] = record.utterances
            facts["training_speakers"] = record.speakers
            facts["training_seconds"] = record.frames * self.front_end.mfcc.frame_shift / 1000
        return facts
