"""The steps that the stages of training are made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from senone.arrays import Floats, Mask
from senone.emissions import DiagonalGmms, GmmStats
from senone.emissions.mixing import apportion, prune, split
from senone.features import FrontEnd, Projection
from senone.hmm import StateMap, Window
from senone.model import Model, Pass, TrainingRecord
from senone.phonology import Lexicon, PhoneSet
from senone.phonology.phones import ALONE, BEGIN, END, POSITIONS
from senone.progress import Progress
from senone.recipes import lexicon_probabilities
from senone.recipes.flat_start import STATES, flat_model, monophone_map, overall_variance
from senone.recipes.lexicon_probabilities import Junctures
from senone.recipes.shards import Prepare, TrainingSet
from senone.tying import ContextStats, Criterion, grow_tree, learn_questions

# Of the variance of all the frames.
_VARIANCE_FLOOR = 0.01
_BEAM = 7.0
# In frames: the weight of a state's average variance in each Gaussian's, the least for a Gaussian
# to be kept, and the least for a tied state.
_SMOOTHING = 50.0
_LEAST_GAUSSIAN = 5.0
_LEAST_STATE = 50.0
# In nats a dimension. Smaller gains come from the speakers' quirks more than from the context.
_LEAST_GAIN = 10.0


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
    """A model in training, and the speech that it is being trained on."""

    def __init__(
        self,
        data: TrainingSet,
        front_end: FrontEnd,
        lexicon: Lexicon,
        seed: int,
        progress: Progress,
    ) -> None:
        self.model, variance = flat_model(data, front_end, lexicon)
        self.data, self.floor, self.progress = data, _VARIANCE_FLOOR * variance, progress
        self.transforms: dict[str, Floats] = {}
        self._lexicon = lexicon
        self.random = np.random.default_rng(seed)
        self.curve: list[Pass] = []
        self.occupancy = np.zeros(0)
        self._contexts, self._context_counts = np.zeros((0, 3), np.int32), np.zeros(0)
        self._gains = np.zeros(0)

    @property
    def gmms(self) -> DiagonalGmms:
        assert isinstance(self.model.emissions, DiagonalGmms)
        return self.model.emissions

    def move_to(self, data: TrainingSet) -> None:
        """Go on with other speech, aligned by the model as it stands."""
        if data is not self.data:
            self.data = data
            self.project()
        self.align()

    def project(self) -> None:
        self.data.project(self.model.front_end.projection, self.transforms)

    def set_features(self, projection: Projection, gmms: DiagonalGmms | None = None) -> None:
        """Change the features. Without mixtures for the new ones, each state gets one Gaussian."""
        self.data.project(projection, self.transforms)
        counts, rows = self.data.moments()
        self.floor = _VARIANCE_FLOOR * overall_variance(counts, rows)
        gmms = gmms or DiagonalGmms.from_moments(counts, rows, self.floor, 1)
        front_end = replace(self.model.front_end, projection=projection)
        self.model = replace(self.model, front_end=front_end, emissions=gmms)

    def align(self, prepare: Prepare | None = None) -> None:
        self.data.align(self.model, _BEAM, prepare)

    def estimate(
        self,
        task: str,
        gaussians: int,
        schedule: Schedule,
        refine: Callable[[Trainer], None] | None = None,
    ) -> None:
        """Viterbi training, growing geometrically to `gaussians`."""
        first = len(self.gmms.weights)
        sizes = np.geomspace(first, max(gaussians, first), schedule.growing + 1)[1:]
        for number in self.progress.track(task, range(schedule.passes), schedule.passes):
            if number in schedule.realign:
                self.align()
                self._update_transitions()
            if refine and number in schedule.refine:
                refine(self)
            self._em_pass(round(sizes[number]) if number < schedule.growing else 0)

    def improved(self, gmms: DiagonalGmms) -> tuple[DiagonalGmms, GmmStats]:
        """One pass of EM on the current frames and alignment."""
        jobs = self.data.jobs
        stats = self.data.total(lambda shard: gmms.accumulate(shard.frames, shard.posteriors, jobs))
        return gmms.update(stats, self.floor, smoothing=_SMOOTHING), stats

    def _em_pass(self, gaussians: int) -> None:
        gmms, stats = self.improved(self.gmms)
        gmms = prune(gmms, stats.occupancy, _LEAST_GAUSSIAN)
        self.curve.append(Pass(self.model.stage, len(stats.occupancy), stats.per_frame))
        self.occupancy = self.gmms.per_state(stats.occupancy)
        if gaussians:
            gmms = split(gmms, apportion(self.occupancy, gaussians), self.random)
        self.model = replace(self.model, emissions=gmms)

    def _update_transitions(self) -> None:
        model = self.model
        stats = self.data.total(lambda shard: shard.paths.transitions(model.phones, model.hmms))
        self.model = replace(model, hmms=model.hmms.update(stats))

    def update_lexicon(self) -> None:
        silence = self.model.compiler.pronunciations.silence
        stats = self.data.total(lambda shard: Junctures.accumulate(shard.paths, silence))
        lexicon, pauses = lexicon_probabilities.estimate(self._lexicon, stats)
        self.model = replace(self.model, lexicon=lexicon, pauses=pauses)

    def tie_states(self, stage: str, window: Window, states: int, eagerness: float = 1.0) -> None:
        """Grow a new tree on the current alignment, and start each leaf as one Gaussian.

        `eagerness` divides the least gain, for models whose states need less speech each.
        """
        phones, hmms, jobs = self.model.phones, self.model.hmms, self.data.jobs
        stats = self.data.total(
            lambda s: ContextStats.accumulate(
                s.frames,
                s.paths.contexts(phones, hmms, window),
                s.paths.starts,
                s.paths.lengths,
                jobs,
            )
        )
        criterion = Criterion.gaussian(self.floor)
        tree = grow_tree(
            stats,
            _questions(stats, phones, window, criterion),
            criterion,
            states,
            roots=monophone_map(phones, window),
            min_count=_LEAST_STATE,
            min_gain=_LEAST_GAIN * self.model.front_end.dim / eagerness,
            jobs=jobs,
        )
        self.progress.note(
            f"{tree.state_map.states:,} tied states from {len(stats.counts):,} seen contexts; "
            f"growth stopped because {tree.stopped}"
        )
        self._contexts, self._context_counts, self._gains = stats.contexts, stats.counts, tree.gains
        pooled = stats.pooled(tree.state_map(stats.contexts), tree.state_map.states)
        self._retie(
            stage, window, tree.state_map, DiagonalGmms.from_moments(*pooled, self.floor, 1)
        )

    def _retie(self, stage: str, window: Window, state_map: StateMap, gmms: DiagonalGmms) -> None:
        model = self.model
        for shard in self.data.shards:
            states = state_map(shard.paths.contexts(model.phones, model.hmms, window))
            shard.set_paths(replace(shard.paths, states=states), state_map.states)
        self.model = replace(
            model,
            stage=stage,
            tying="tree",
            window=window,
            state_map=state_map,
            emissions=gmms,
        )
        self._update_transitions()

    def finish(self) -> Model:
        """The model, with the record of its training."""
        record = TrainingRecord(
            len(self.data.recordings),
            len({recording.speaker for recording in self.data.recordings}),
            self.data.frames,
            self.occupancy,
            self._contexts,
            self._context_counts,
            self._gains,
            tuple(self.curve),
        )
        return replace(self.model, training=record)

    def unheard_phones(self) -> list[str]:
        """The phones that no aligned word has."""
        symbols = self.model.phones.symbols
        counts = self.data.total(
            lambda s: np.bincount(s.paths.units // POSITIONS, None, len(symbols))
        )
        return [symbol for symbol, count in zip(symbols[2:], counts[2:], strict=True) if not count]


def _questions(
    stats: ContextStats, phones: PhoneSet, window: Window, criterion: Criterion
) -> list[Mask]:
    """For each column: clusters of phones that sound alike at their start, middle or end."""
    families = phones.families()
    family_of = np.full(phones.numbers.max() + 1, 0)  # the outside of an utterance is like silence
    for family, numbers in enumerate(families):
        family_of[numbers] = family
    centres, classes = family_of[stats.contexts[:, window.centre]], stats.contexts[:, window.width]
    learned = [
        learn_questions(
            *stats.pooled(np.where(classes == k, centres, -1), len(families)), criterion
        )
        for k in range(STATES)
    ]
    alone = np.eye(len(family_of), dtype=bool)
    about_phones = np.unique(np.vstack([np.vstack(learned)[:, family_of], alone]), axis=0)
    positions = np.eye(POSITIONS, dtype=bool)
    edges = [positions[BEGIN] | positions[ALONE], positions[END] | positions[ALONE]]
    return [
        *[about_phones] * window.width,
        np.zeros((0, STATES), bool),
        np.vstack([positions, *edges]),
    ]
