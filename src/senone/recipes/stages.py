"""The stages of training, in order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from senone.adaptation import Fmllr
from senone.arrays import Floats, Mask
from senone.errors import require
from senone.hmm import Window
from senone.model import Model
from senone.progress import Progress
from senone.recipes import codebooks, normalisation, sgmm
from senone.recipes.checkpoint import Checkpoint
from senone.recipes.sgmm import SubspaceOptions
from senone.recipes.sizes import size_for
from senone.recipes.state_tying import Tying, tie_states
from senone.recipes.trainer import Schedule, Trainer
from senone.recipes.training_set import TrainingSet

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


@dataclass(frozen=True)
class Plan:
    """The options of `train` that shape the model."""

    until: str
    states: int | None = None
    gaussians: int | None = None
    context_width: int = 3
    tying: Tying = field(default_factory=Tying)
    emissions: str = "gmm"
    hlda: bool = False
    vtln: bool = False
    eigenvoices: int = 0
    speaker_adaptation: bool = True
    subspace: SubspaceOptions | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        until, kinds = self.until, ("gmm", *codebooks.KINDS)
        require(until in STAGES, f"the stages are {', '.join(STAGES)}; {until!r} is not one")
        require(
            self.emissions in kinds, f"the emissions are {', '.join(kinds)}, not {self.emissions!r}"
        )
        require(
            1 <= self.context_width <= MOST_CONTEXT, f"the context width can be 1 to {MOST_CONTEXT}"
        )
        require(
            min(self.seed, self.eigenvoices) >= 0, "the seed and the eigenvoices cannot be negative"
        )
        require(
            all(n is None or n > 0 for n in (self.states, self.gaussians)), "sizes must be positive"
        )
        require(until == "sgmm" or not self.subspace, "the subspace options need --until sgmm")
        require(
            until != "sgmm" or self.emissions == "gmm", "the subspace model has its own emissions"
        )
        require(
            "lda" in self.stages or not self.hlda, f"HLDA is part of the lda stage, after {until}"
        )

    @property
    def stages(self) -> list[str]:
        stages = STAGES[: STAGES.index(self.until) + 1]
        return [stage for stage in stages if self.speaker_adaptation or stage != "sat"]

    @property
    def window(self) -> Window:
        return Window(self.context_width, self.context_width // 2)


def run_stages(
    plan: Plan,
    classes: Sequence[dict[str, Mask]] | str,
    everything: TrainingSet,
    blank: Model,
    means: dict[str, Floats],
    progress: Progress,
    checkpoint: Checkpoint | None = None,
) -> Model:
    stages, size = plan.stages, size_for(everything.frames, plan.states, plan.gaussians)
    if "sgmm" in stages and everything.frames < sgmm.LEAST_FRAMES:
        progress.note("There is under a minute of speech, so the subspace stage is skipped")
        stages.remove("sgmm")
    languages = max(1, len(blank.phones.languages)) ** 0.5
    data = everything.subset(round(_MONOPHONE_FRAMES * languages), prefer_short=True)
    trainer = Trainer(data, blank, means, plan.seed, progress, checkpoint)
    trainer.do(trainer.set_features, blank.front_end.projection, prior_count=5)
    trainer.estimate(
        "Monophones", min(size_for(data.frames).gaussians // 4, size.gaussians), _MONOPHONES
    )
    if plan.vtln:
        trainer.move_to(everything)
        trainer.estimate("Warps", 0, _WARPS, normalisation.warp_speakers)
    if "tri" in stages:
        trainer.move_to(everything.subset(round(_INTERIM_FRAMES * languages)))
        _interim_stages(trainer, "lda" in stages, plan.hlda)

    trainer.move_to(everything)
    trainer.do(trainer.update_lexicon)
    adaptive = "sat" in stages and everything.speakers > 1
    if adaptive:
        trainer.do(normalisation.transform_speakers, trainer)
    elif "sat" in stages:
        progress.note("There is one speaker, so training needs no speakers' transforms")
    if "tri" in stages:
        eagerness = sgmm.EAGERNESS if "sgmm" in stages else 1.0
        trainer.do(
            tie_states,
            trainer,
            "sat" if "sat" in stages else trainer.model.stage,
            plan.window,
            round(size.states * eagerness),
            most=plan.states,
            tying=plan.tying,
            classes=classes,
            eagerness=eagerness,
        )
    trainer.estimate(
        "Mixtures", size.gaussians, _FINAL, normalisation.transform_speakers if adaptive else None
    )
    trainer.do(trainer.update_lexicon)
    if "sgmm" in stages:
        sgmm.train(trainer, plan.subspace or SubspaceOptions(), adaptive)
    elif plan.emissions != "gmm":
        codebooks.train(trainer, plan.emissions)
    if adaptive:
        trainer.do(normalisation.add_first_pass, trainer)
    if plan.eigenvoices:
        trainer.do(normalisation.add_eigenvoices, trainer, plan.eigenvoices)
    return finished(trainer, Fmllr.after(everything.voices) if "sat" in stages else None)


def _interim_stages(trainer: Trainer, with_lda: bool, hlda: bool) -> None:
    """Small triphone models on part of the speech, for their alignments and their features."""
    states, gaussians = size_for(trainer.data.frames)
    trainer.do(tie_states, trainer, "tri", Window(), states)
    trainer.estimate("First triphones", gaussians // 2, _INTERIM)
    if with_lda and trainer.data.frames < _LEAST_FOR_LDA:
        trainer.progress.note("There is under a minute of speech, so LDA is skipped")
    elif with_lda:
        trainer.do(normalisation.discriminate, trainer, hlda)
        if "lda" not in trainer.skipped:
            trainer.do(tie_states, trainer, "lda", Window(), states)
            task = "HLDA and MLLT" if hlda else "LDA and MLLT"
            trainer.estimate(task, gaussians // 2, _INTERIM, normalisation.decorrelate)


def finished(trainer: Trainer, fmllr: Fmllr | None) -> Model:
    """The model with its final emissions and the record of its training."""
    record, phones = trainer.record(), trainer.model.phones
    if unheard := [
        phones.name(place)
        for place in range(2, len(phones.symbols))
        if not record.phone_frames[place]
    ]:
        trainer.progress.note(f"No training speech has these phones: {' '.join(unheard)}")
    model, final = replace(trainer.model, training=record, fmllr=fmllr), trainer.final
    if final is None:
        return model
    if fmllr or model.vtln or model.eigenvoices:
        model = replace(model, fmllr_gmms=trainer.gmms, first_pass=model.first_pass or trainer.gmms)
    return replace(
        model, emissions=final, stage="sgmm" if final.kind == "subspace" else model.stage
    )
