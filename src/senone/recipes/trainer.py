"""The steps that the stages of training are made of."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ParamSpec, TypeVar

import numpy as np

from senone.arrays import Floats, Frames, Ints
from senone.emissions import DiagonalGmms, Emissions, GmmStats
from senone.emissions.mixing import apportion, prune, split
from senone.features import Projection
from senone.model import Model, Pass, TrainingRecord, TyingRecord
from senone.phonology.polyphones import Polyphones
from senone.progress import Progress
from senone.recipes import lexicon_probabilities
from senone.recipes.checkpoint import Checkpoint
from senone.recipes.lexicon_probabilities import Junctures
from senone.recipes.setup import Alignment, Features, Labels, Setup
from senone.recipes.shard import Heard, Shard
from senone.recipes.training_set import TrainingSet

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")

# Of the variance of all the frames.
_VARIANCE_FLOOR = 0.01
# In frames: the weight of a state's average variance in each Gaussian's, the least for a Gaussian
# to be kept, and about how many the filler learns from.
_SMOOTHING = 50.0
_LEAST_GAUSSIAN = 5.0
_FILLER_FRAMES = 40_000
# The record's polyphones come from no more than about a hundred hours.
_CENSUS_FRAMES = 1 << 25

_STATE = ("model", "setup", "floor", "final", "positions", "occupancy", "curve", "tying", "skipped")


@dataclass(frozen=True)
class Schedule:
    """`passes` of EM, the first `growing` of which add Gaussians.

    Before some passes the speech is aligned again, and before some the features are refined.
    """

    passes: int
    growing: int
    realign: tuple[int, ...]
    refine: tuple[int, ...] = ()


class Trainer:
    """A model in training, and the speech that it is being trained on.

    `final` are emissions of another kind, which are trained once the mixtures have been, and
    `positions` the speakers' in those. Whatever changes the trainer is a step, run through `do`.
    """

    def __init__(
        self,
        data: TrainingSet,
        model: Model,
        means: dict[str, Floats],
        seed: int,
        progress: Progress,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.data, self.model, self.progress = data, model, progress
        self.final: Emissions | None = None
        self.positions: dict[str, Floats] = {}
        self.floor, self.occupancy = np.zeros(0), np.zeros(0)
        self.curve: tuple[Pass, ...] = ()
        self.tying: TyingRecord | None = None
        self.skipped: tuple[str, ...] = ()
        features = Features(model.front_end, means, {}, {})
        self.setup = Setup(features, Labels(Alignment(model, features, {}, flat=True), 1))
        self._lexicon, self._seed, self._steps = model.words, seed, 0
        self._checkpoint = checkpoint or Checkpoint()
        kept = self._checkpoint.load()
        self._steps_kept = kept.pop("steps", 0)
        vars(self).update(kept)
        if kept:
            progress.note(f"Resuming after step {self._steps_kept}, from {self._checkpoint.path}")

    def do(
        self, step: Callable[Arguments, object], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Take the next step, unless the checkpoint has its result."""
        self._steps += 1
        if self._steps > self._steps_kept:
            self.random = np.random.default_rng([self._seed, self._steps])
            step(*args, **kwargs)
            self._checkpoint.offer({"steps": self._steps, **{n: getattr(self, n) for n in _STATE}})

    @property
    def gmms(self) -> DiagonalGmms:
        assert isinstance(self.model.emissions, DiagonalGmms)
        return self.model.emissions

    @property
    def transforms(self) -> dict[str, Floats]:
        return self.setup.features.transforms

    def total(self, accumulate: Callable[[Shard], Result]) -> Result:
        """`accumulate` may be sent to other machines, so it must not refer to the trainer."""
        return self.data.total(accumulate, self.setup)

    def chain(self, work: Callable[[Shard], Sequence[Result]]) -> Iterator[Result]:
        return self.data.chain(work, self.setup)

    def by_speaker(
        self, work: Callable[[Heard], Result], frames: int, wanted: Container[str] | None = None
    ) -> dict[str, Result]:
        return dict(self.chain(lambda shard: shard.by_speaker(work, frames, wanted)))

    def sample(self, frames: int) -> Frames:
        """About this many frames, evenly spread."""
        step = max(1, self.data.frames // frames)
        return np.concatenate(list(self.chain(lambda shard: [shard.frames[::step].copy()])))

    def moments(self) -> tuple[Floats, Floats]:
        """Each state's count, and its sums then sums of squares."""
        table = self.total(lambda s: np.column_stack(s.posteriors.moments(s.frames, s.jobs)))
        return table[:, 0], table[:, 1:]

    def move_to(self, data: TrainingSet) -> None:
        """Go on with other speech, aligned by the model as it stands."""
        self.data = data
        self.do(self.align)

    def project(
        self,
        projection: Projection | None = None,
        transforms: dict[str, Floats] | None = None,
        means: dict[str, Floats] | None = None,
        warps: dict[str, float] | None = None,
    ) -> None:
        """Change the frames, and nothing else. What is None stays as it is."""
        old, front_end = self.setup.features, self.model.front_end
        features = Features(
            replace(front_end, projection=projection) if projection else front_end,
            means or old.means,
            old.transforms if transforms is None else transforms,
            warps or old.warps,
        )
        self.setup = Setup(features, self.setup.labels)

    def set_features(
        self,
        projection: Projection,
        gmms: DiagonalGmms | None = None,
        transforms: dict[str, Floats] | None = None,
        prior_count: float = 1.0,
    ) -> None:
        """Change the features. Without mixtures for the new ones, each state gets one Gaussian."""
        self.project(projection, transforms)
        counts, rows = self.moments()
        overall = DiagonalGmms.from_moments(counts.sum(keepdims=True), rows.sum(0)[None], 1e-4)
        self.floor = _VARIANCE_FLOOR * overall.variances.ravel()
        gmms = gmms or DiagonalGmms.from_moments(counts, rows, self.floor, prior_count)
        self.model = replace(self.model, front_end=self.setup.features.front_end, emissions=gmms)

    def align(self) -> None:
        model = self.model
        if self.final:
            model = replace(model, emissions=self.final)
        alignment = Alignment(model, self.setup.features, self.positions)
        self.label(alignment, fallbacks=self.setup.labels.fallbacks)

    def label(
        self,
        alignment: Alignment,
        retied: Model | None = None,
        fallbacks: Ints | None = None,
        evened: bool = False,
    ) -> None:
        # An odd step that 3 does not divide takes from every HMM state alike.
        step = 6 * int(np.clip(self.data.frames / _FILLER_FRAMES / 6, 1, 1000)) + 1
        self.setup = Setup(self.setup.features, Labels(alignment, step, retied, fallbacks, evened))

    def estimate(
        self,
        task: str,
        gaussians: int,
        schedule: Schedule,
        refine: Callable[[Trainer], object] | None = None,
    ) -> None:
        """Viterbi training, growing geometrically to `gaussians`."""

        def one_pass(number: int) -> None:
            if number in schedule.realign:
                self.align()
                self.update_transitions()
            if refine and number in schedule.refine:
                refine(self)
            size, left = len(self.gmms.weights), schedule.growing - number
            self._em_pass(round(size * max(gaussians / size, 1) ** (1 / left)) if left > 0 else 0)

        for number in self.progress.track(task, range(schedule.passes), schedule.passes):
            self.do(one_pass, number)

    def accumulate(self, gmms: DiagonalGmms) -> GmmStats:
        return self.total(lambda shard: gmms.accumulate(shard.frames, shard.posteriors, shard.jobs))

    def improved(self, gmms: DiagonalGmms) -> tuple[DiagonalGmms, GmmStats]:
        """One pass of EM on the current frames and alignment."""
        stats = self.accumulate(gmms)
        return gmms.update(stats, self.floor, smoothing=_SMOOTHING), stats

    def _em_pass(self, gaussians: int) -> None:
        gmms, stats = self.improved(self.gmms)
        gmms = prune(gmms, stats.occupancy, _LEAST_GAUSSIAN)
        self.curve += (Pass(self.model.stage, len(stats.occupancy), stats.per_frame),)
        self.occupancy = self.gmms.per_state(stats.occupancy)
        if gaussians:
            gmms = split(gmms, apportion(self.occupancy, gaussians), self.random)
        self.model = replace(self.model, emissions=gmms)

    def update_transitions(self) -> None:
        phones, hmms = self.model.phones, self.model.hmms
        stats = self.total(lambda shard: shard.paths.transitions(phones, hmms))
        self.model = replace(self.model, hmms=hmms.update(stats))

    def update_lexicon(self) -> None:
        silence = len(self._lexicon.probabilities) + 1
        stats = self.total(lambda shard: Junctures.accumulate(shard.paths, silence))
        lexicon, pauses = lexicon_probabilities.estimate(self._lexicon, stats)
        self.model = replace(self.model, lexicon=lexicon, pauses=pauses)

    def retie(self, model: Model, fallbacks: Ints | None = None) -> None:
        """Go on with a model that ties the states another way, on the same alignment."""
        self.model = model
        self.label(self.setup.labels.alignment, model, fallbacks)
        self.update_transitions()

    def record(self) -> TrainingRecord:
        symbols, step = len(self.model.phones.symbols), self.data.frames // _CENSUS_FRAMES + 1
        frames = self.total(lambda shard: np.bincount(shard.paths.symbols(), None, symbols) / 1)
        polyphones = self.total(lambda shard: Polyphones.pooled(shard.paths.polyphones()[::step]))
        return TrainingRecord(
            len({recording.id for recording in self.data.recordings}),
            self.data.speakers,
            self.data.frames,
            self.occupancy,
            frames,
            polyphones,
            self.curve,
            self.tying,
        )
