"""Tying a trainer's states, by any of the methods."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from senone.arrays import Floats, Ints, Mask, int32, unique_rows
from senone.emissions import Codebook, DiagonalGmms, Posteriors
from senone.errors import require
from senone.formats.files import PathLike
from senone.hmm import StateMap, Window
from senone.model import TyingRecord
from senone.phonology import PhoneSet
from senone.progress import Progress
from senone.recipes import questions as asking
from senone.recipes.flat_start import STATES, monophone_map
from senone.recipes.shard import Shard
from senone.recipes.trainer import Trainer
from senone.recipes.training_set import FOLDS
from senone.tying import (
    ContextStats,
    Criterion,
    Forest,
    Tree,
    cluster_contexts,
    cross_validate,
    custom_criterion,
    grow_tree,
    tabulate,
)
from senone.tying.compiled import RowScore
from senone.tying.distances import METRICS, Metric
from senone.tying.exhaustive import divide
from senone.tying.tree import MOST_CHOICES

METHODS = ("tree", "senones", "triphones", "exhaustive")
STOPS = ("size", "gain", "count", "cross-validation")
BACK_OFFS = ("nearest", "monophone")

# In nats a dimension. Smaller gains come from the speakers' quirks more than from the context.
_LEAST_GAIN = 10.0
# In frames: a state's in a context, for the context to be clustered.
_LEAST_CONTEXT = 20.0
_CODEBOOK = {"size": 32, "streams": 8, "best": 4}
# Cross-validation tries up to this many times the usual size.
_REACH = 3


@dataclass(frozen=True)
class Tying:
    """How states are tied. `method` is "tree"; "senones" or "triphones", for bottom-up clustering
    of single states or of whole phones; or "exhaustive", for top-down splits with no questions.

    distance: a name as for `senone.tying.pairwise`, or a function score(count, row) of frames'
    sums and sums of squares. Only senones can use one that is not the loss of a likelihood.
    questions: "auto", "phonetic", "random" or a file, in `encoding`.
    stop: at the "size" alone, the "gain" alone, the "count" alone, or by "cross-validation". By
    default it is at the size or the gain, whichever comes first. The count always holds.
    min_gain, min_count: in nats, and in frames for each state.
    randomize: each node of a tree takes one of this many of its best splits.
    back_off: what a context in no class gets: the "nearest" class, or its "monophone".
    """

    method: str = "tree"
    distance: str | RowScore | None = None
    questions: PathLike = "auto"
    stop: str | None = None
    min_gain: float | None = None
    min_count: float = 50.0
    randomize: int = 1
    back_off: str = "nearest"
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for what, value, known in (
            ("ways of tying", self.method, METHODS),
            ("ways to stop", self.stop or "size", STOPS),
            ("back-offs", self.back_off, BACK_OFFS),
            ("distances", "gaussian" if callable(self.distance) else self.metric, METRICS),
        ):
            require(value in known, f"the {what} are {', '.join(known)}, not {value!r}")
        require(
            self.method == "senones" or self.is_loss,
            f"tying by {self.method} needs the gaussian or the weighted-entropy distance",
        )
        require(
            self.is_loss or self.stop != "gain" or self.min_gain,
            f"give a least gain for {self.metric}",
        )
        require(
            self.min_count >= 0 <= (self.min_gain or 0), "a least gain or count is negative or NaN"
        )
        require(1 <= self.randomize <= MOST_CHOICES, f"a node can choose among 1 to {MOST_CHOICES}")
        require(self.method == "tree" or self.randomize == 1, "only a tree can be randomised")
        require(self.method != "tree" or self.back_off == "nearest", "a tree needs no back-off")

    @property
    def metric(self) -> str | RowScore:
        return self.distance or ("weighted-entropy" if self.method == "triphones" else "gaussian")

    @property
    def is_loss(self) -> bool:
        return self.metric not in ("entropy", "kullback-leibler", "overlap")

    def classes(
        self, phones: PhoneSet, window: Window, progress: Progress
    ) -> Sequence[dict[str, Mask]] | str:
        """What `questions_for` takes. Faults in the questions are found here."""
        if self.questions in ("auto", "random"):
            return str(self.questions)
        if self.questions == "phonetic":
            return asking.phonetic_classes(phones, window)
        from senone.formats.questions import read_questions

        require(
            os.path.exists(self.questions),
            f"the questions are auto, phonetic, random or a file, and there is no {self.questions}",
        )
        return asking.listed_classes(
            read_questions(self.questions, self.encoding), phones, window, progress
        )


def context_stats(
    trainer: Trainer, window: Window, folds: int = 0, codebook: Codebook | None = None
) -> ContextStats:
    """Moments or, with a codebook, histograms. With `folds`, a last column has each of the first
    that many folds apart, and the others together.
    """
    phones, hmms = trainer.model.phones, trainer.model.hmms

    def accumulate(shard: Shard) -> ContextStats:
        paths = shard.paths
        contexts = paths.contexts(phones, hmms, window)
        if folds:
            contexts = np.column_stack(
                [contexts, shard.of_stays(int32(shard.folds.clip(0, folds)))]
            )
        distinct, places = unique_rows(contexts)
        groups = Posteriors(len(distinct), places, paths.starts, shard.stay_weights, paths.lengths)
        if not codebook:
            return ContextStats(distinct, *groups.moments(shard.frames, shard.jobs))
        rows = codebook.histograms(shard.selection(codebook), groups, shard.jobs)
        return ContextStats(distinct, rows.sum(1) / codebook.streams, rows)

    return trainer.total(accumulate)


def tie_states(
    trainer: Trainer,
    stage: str,
    window: Window,
    usual: int,
    *,
    most: int | None = None,
    tying: Tying | None = None,
    classes: Sequence[dict[str, Mask]] | str = "auto",
    eagerness: float = 1.0,
) -> None:
    """Tie the states anew on the current alignment, and start each as one Gaussian.

    `usual` is the size for this much speech, and `most` one that the user set. `eagerness` divides
    the least gain, for models whose states need less speech each. With `tying`, this is the last
    time, and the result is also tried on held-out speakers.
    """
    method, codebook = tying or Tying(), None
    folds = 0 if not tying else FOLDS if tying.stop == "cross-validation" else 1
    if isinstance(method.metric, str) and method.metric != "gaussian":
        codebook = Codebook.train(trainer.sample(50_000), **_CODEBOOK, jobs=trainer.data.jobs)
    by_fold = context_stats(trainer, window, folds, codebook)
    columns = list(range(by_fold.contexts.shape[1] - bool(folds)))
    stats = by_fold.narrowed(columns) if folds else by_fold
    tier = _Tier(trainer, window, method, stats, classes, eagerness)

    fold = by_fold.contexts[:, -1]
    held = [k for k in range(folds) if 0 < (fold == k).sum() < len(fold)]
    pairs = (
        (by_fold.narrowed(columns, fold != k), by_fold.narrowed(columns, fold == k)) for k in held
    )
    reach = most or round(usual * (_REACH if folds > 1 else 1.5))
    held_out = tier.validate(pairs, reach) if held else np.zeros(0)
    size = most or (usual if method.stop in (None, "size") else len(stats.counts) * STATES)
    if method.stop == "cross-validation":
        require(held, "cross-validation needs at least two utterances")
        # The best number of splits grows about as the speech does, of which each fold lacked some.
        splits = round(held_out.argmax() * len(held) / max(len(held) - 1, 1))
        size = min(tier.roots.states + splits * tier.parts, reach)
    state_map, gains, names, fallbacks = tier.tie(stats, size)

    total = stats.counts.sum()
    trainer.tying = TyingRecord(
        stats.contexts, stats.counts, tier.roots.states, gains / total, held_out, names
    )
    trainer.progress.note(
        f"{state_map.states:,} tied states from {len(stats.counts):,} seen contexts; {tier.stopped}"
    )
    gmms = DiagonalGmms.standard(state_map.states, trainer.gmms.dim)
    changes = {"stage": stage, "tying": method.method, "window": window, "state_map": state_map}
    trainer.retie(replace(trainer.model, **changes, emissions=gmms), fallbacks)  # type: ignore[arg-type]
    gmms = DiagonalGmms.from_moments(*trainer.moments(), trainer.floor, 1)
    trainer.model = replace(trainer.model, emissions=gmms)


class _Tier:
    """One method, set up for one model's phones and statistics.

    Lee's method clusters whole phones, so there a unit has `parts` states and a root is a family.
    """

    def __init__(
        self,
        trainer: Trainer,
        window: Window,
        tying: Tying,
        stats: ContextStats,
        classes: Sequence[dict[str, Mask]] | str,
        eagerness: float,
    ) -> None:
        phones, width = trainer.model.phones, stats.rows.shape[1]
        if callable(tying.metric):
            self.criterion = custom_criterion(tying.metric, width)
        elif tying.metric == "gaussian":
            self.criterion = Criterion.gaussian(trainer.floor)
        else:
            self.criterion = Criterion.entropy(width)
        self.tying, self.window, self.jobs, self.stopped = tying, window, trainer.data.jobs, ""
        self.seed = int(trainer.random.integers(2**63))
        self.asked = asking.questions_for(
            classes, stats, self.criterion, phones, window, trainer.random
        )
        self.roots = self.unit_roots = monophone_map(phones, window)
        self.parts = STATES if tying.method == "triphones" else 1
        if self.parts > 1:
            self.unit_roots = self.roots.renumbered(np.arange(self.roots.states) // STATES)
            self.criterion = self.criterion.summed(STATES)
        usual = _LEAST_GAIN * trainer.gmms.dim / eagerness if tying.metric == "gaussian" else 0
        usual = usual or _LEAST_GAIN * 15 * tying.is_loss / eagerness
        self.min_gain = (
            usual * (tying.stop in (None, "gain")) if tying.min_gain is None else tying.min_gain
        )
        self.min_count = tying.min_count * self.parts
        self.columns = [window.centre, *[window.width] * (self.parts == 1), *window.neighbours]
        self.columns += [window.width + 2] * (phones.sharing == "tagged")

    def _units(self, stats: ContextStats) -> ContextStats:
        """What is tied as one. A table does not tell the positions in a word apart."""
        if self.tying.method == "tree":
            return stats
        asked = np.isin(np.arange(stats.contexts.shape[1]), [*self.columns, self.window.width])
        pooled = replace(stats, contexts=stats.contexts * asked).narrowed(list(range(len(asked))))
        return pooled.side_by_side(self.window.width, STATES) if self.parts > 1 else pooled

    def _tree(self, units: ContextStats, size: int, min_gain: float, merge: bool) -> Tree:
        return grow_tree(
            units,
            [own.members for own in self.asked],
            self.criterion,
            size,
            roots=self.unit_roots,
            min_gain=min_gain,
            min_count=self.min_count,
            merge=merge,
            randomize=self.tying.randomize,
            seed=self.seed,
            jobs=self.jobs,
        )

    def _measured(self, units: ContextStats) -> tuple[ContextStats, Metric]:
        """With rows that the metric can take: a divergence needs a trace in every bin."""
        if self.tying.is_loss:
            return units, self.criterion
        trace = units.rows.sum(0) / units.counts.sum() + 1e-6
        return replace(units, rows=units.rows + trace), self.tying.metric  # type: ignore[return-value]

    def _forest(self, units: ContextStats, size: int) -> Forest:
        if self.tying.method == "tree":
            return self._tree(units, size, 0.0, merge=False).forest()
        least = min(
            _LEAST_CONTEXT * self.parts, units.counts[(units.contexts >= 0).all(1)].max(initial=0)
        )
        merged = cluster_contexts(
            *self._measured(units), self.unit_roots, self.columns, least, self.jobs
        )
        if self.tying.method != "exhaustive":
            return merged
        return divide(merged, merged.table(units), self.criterion, size, self.min_count)

    def validate(self, folds: Iterable[tuple[ContextStats, ContextStats]], size: int) -> Floats:
        pairs = ((self._units(train), self._units(test)) for train, test in folds)
        gains = cross_validate(
            pairs, partial(self._forest, size=size // self.parts), self.criterion
        )
        return gains[: max(size - self.roots.states, 0) // self.parts + 1]

    def tie(
        self, stats: ContextStats, size: int
    ) -> tuple[StateMap, Floats, tuple[str, ...], Ints | None]:
        """The map, its splits' gains and questions' names, and any states' fallbacks."""
        units, size, tying = self._units(stats), size // self.parts, self.tying
        if tying.method == "tree":
            tree = self._tree(units, size, self.min_gain, merge=tying.stop in (None, "gain"))
            columns = tree.state_map.nodes[len(tree.state_map.nodes) - len(tree.gains) :, 0]
            names = tuple(
                self.asked[c].names[q] for c, q in zip(columns, tree.questions, strict=True)
            )
            self.stopped = f"growth stopped because {tree.stopped}"
            return tree.state_map, tree.gains, names, None
        forest = self._forest(units, size)
        similar = (
            self._tree(units, 2 * size, 0.0, merge=False) if tying.back_off == "nearest" else None
        )
        state_map, roots = tabulate(
            forest,
            *self._measured(units),
            self.unit_roots,
            size,
            min_gain=self.min_gain,
            min_count=self.min_count,
            mover=self.criterion if tying.is_loss and tying.method != "exhaustive" else None,
            similar=similar,
            jobs=self.jobs,
        )
        self.stopped = f"{forest.leaves:,} were seen often enough to cluster, and the rest back off"
        fallbacks = state_map.states - self.unit_roots.states + roots
        if self.parts > 1:
            state_map = state_map.branched(self.window.width, STATES)
            fallbacks = (STATES * fallbacks[:, None] + np.arange(STATES)).ravel()
        gains = np.minimum(forest.gains[: 2 * size], np.finfo(np.float32).max)
        return state_map, gains, (), None if similar else fallbacks
