"""Everything that aligning and recognising need."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

from senone.adaptation import Eigenvoices, Fmllr
from senone.emissions import DiagonalGmms, Emissions
from senone.errors import InputError, require
from senone.features import FrontEnd
from senone.formats.files import PathLike
from senone.hmm import GraphCompiler, Hmms, Pauses, StateMap, Window
from senone.hmm.graphs import Pronunciations
from senone.model.record import TrainingRecord
from senone.phonology import Lexicon, PhoneSet


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """`stage` is the last stage of training, and `tying` names how `state_map` was made.

    With `fmllr`, `emissions` expect each speaker's features to be transformed, and `first_pass`,
    if it is there, serves until they are. Transforms are fitted to `fmllr_gmms` if the emissions
    are of another kind.
    With `vtln`, each speaker's spectrum is warped.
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

    def with_lexicon(self, lexicon: Lexicon | None) -> Model:
        """The model with another lexicon in place of its own, or as it is for None."""
        return self if lexicon is None else replace(self, lexicon=lexicon)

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
            "phones": list(self.phones.symbols),
        }
        if record := self.training:
            facts["training_utterances"] = record.utterances
            facts["training_speakers"] = record.speakers
            facts["training_seconds"] = record.frames * self.front_end.mfcc.frame_shift / 1000
        return facts
