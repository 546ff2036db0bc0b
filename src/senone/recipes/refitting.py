"""The steps of porting that learn from the target's speech."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.adaptation import Fmllr, map_update
from senone.arrays import Floats, int32, sum_by, unique_rows
from senone.emissions import DiagonalGmms, GmmStats, SubspaceGmm
from senone.emissions.mixing import apportion, prune, split
from senone.emissions.shifted import ShiftedGmms
from senone.model import Model, Pass, TyingRecord
from senone.model.transplant import roots_of, state_roots
from senone.progress import Progress
from senone.recipes import normalisation, subspace_port
from senone.recipes.closeness import roots_that_fit
from senone.recipes.expected_contexts import expected_contexts
from senone.recipes.questions import questions_for
from senone.recipes.stages import finished
from senone.recipes.state_tying import context_stats
from senone.recipes.trainer import Trainer
from senone.recipes.training_set import TrainingSet
from senone.search.speakers import mixtures, unadapted
from senone.tying import ContextStats, Criterion, grow_tree, prune_tree
from senone.tying.smoothing import predict_means

# In frames: the least for a root to be estimated anew; the least for a branch of the source's tree
# to stay; and the weights of the source in a root's shift, of a root's variance in each of its
# Gaussians', of a shared Gaussian in a state's own copy, and of a close source's Gaussian.
_LEAST_ROOT, _LEAST_BRANCH = 15.0, 200.0
_SHIFT_PRIOR, _SMOOTHING, _OWN_PRIOR, _CLOSE_PRIOR = 10.0, 150.0, 7.0, 40.0
_BOOTSTRAPS, _GROWING, _ROUNDS, _PASSES, _RELEASES = 6, 5, 5, 3, 4
# A foreign subspace tells the states apart less sharply than a language's own.
_SUBSPACE_LM_WEIGHT = 7.0


class Refitter:
    """A mapped model on the target's speech, which starts aligned and normalised.

    `source` stays as it was mapped, and `origins` has the state there of each of the trainer's.
    """

    def __init__(
        self, data: TrainingSet, source: Model, means: dict[str, Floats], progress: Progress
    ) -> None:
        self.source, self._prior = source, mixtures(source.fmllr_gmms or source.emissions)
        self._origins, self._specialised = np.arange(source.state_map.states), False
        self._final = source.emissions if isinstance(source.emissions, SubspaceGmm) else None
        self._roots, self._examples = roots_of(source.phones, source.hmms, source.window)
        self._source_roots = state_roots(source, self._roots)
        # The filler learned from a sample of all the speech, so the source's always stays.
        self._staying = np.isin(
            np.arange(self._roots.states), self._source_roots[source.filler_states]
        )
        self._is_close = False
        self._expected = unique_rows(expected_contexts(source, data.recordings))
        plain = replace(
            source,
            emissions=self._vague(mixtures(unadapted(source).emissions)),
            first_pass=None,
            fmllr_gmms=None,
            eigenvoices=None,
        )
        self.trainer = trainer = Trainer(data, plain, means, 0, progress)
        trainer.do(trainer.align)
        trainer.set_features(source.front_end.projection, self._prior)
        if source.vtln:
            normalisation.warp_speakers(trainer)
        trainer.occupancy = trainer.moments()[0]
        self._normalise()

    def _vague(self, gmms: DiagonalGmms) -> DiagonalGmms:
        """Each state is one Gaussian of its whole root, since the detail is of other speakers."""
        moments = gmms.per_state(
            gmms.weights[:, None] * np.hstack([gmms.means, gmms.means**2 + gmms.variances])
        )
        roots, size = self._source_roots, self._roots.states
        return DiagonalGmms.from_moments(
            np.bincount(roots, None, size) / 1, sum_by(roots, moments, size), 1e-4
        ).take(roots)

    def _normalise(self) -> None:
        if self.source.fmllr:
            normalisation.transform_speakers(self.trainer)

    def _use(self, gmms: DiagonalGmms) -> None:
        self.trainer.model = replace(self.trainer.model, emissions=gmms)

    def bootstrap(self) -> None:
        """Move all the states of each root by one shift, and align again."""
        trainer, prior = self.trainer, self._prior.take(self._origins)
        roots, size = self._source_roots[self._origins], self._roots.states
        for _ in range(_BOOTSTRAPS):
            trainer.align()
            stats = trainer.accumulate(trainer.gmms)
            trainer.curve += (Pass("bootstrap", len(stats.occupancy), stats.per_frame),)
            errors = sum_by(
                roots, prior.per_state(stats.sums - stats.occupancy[:, None] * prior.means), size
            )
            counts = sum_by(roots, prior.per_state(stats.occupancy), size)
            shifts = errors / (counts[:, None] + _SHIFT_PRIOR)
            self._use(prior.moved(shifts[roots]))
            self._normalise()
        trainer.align()
        if (fitting := roots_that_fit(trainer, prior, roots, size)).any():
            self._staying, self._is_close = self._staying | fitting, True
            trainer.progress.note(
                f"The source is close to this speech, so {fitting.sum()} of {size} trees are kept"
            )
            self._use(prior.moved(shifts[roots] * ~fitting[roots, None]))
            self._normalise()
            trainer.align()

    def _smoothed(self) -> tuple[ContextStats, ContextStats]:
        """The seen contexts' statistics; and those that the language's contexts should have, for
        as many frames again, where their roots have speech.
        """
        window, (listed, places) = self.source.window, self._expected
        seen = context_stats(self.trainer, window)
        contexts, at = unique_rows(np.concatenate([seen.contexts, listed]))
        counts, rows = seen.pooled(at[: len(seen.counts)], len(contexts))
        weights = counts + np.bincount(
            at[len(seen.counts) + places], None, len(contexts)
        ) * counts.sum() / len(places)
        roots = self._roots(contexts)
        frames = np.bincount(roots, counts, len(self._staying)) * ~self._staying
        kept = (frames >= min(_LEAST_ROOT, frames.max()))[roots]
        contexts, weights = int32(contexts[kept]), weights[kept, None]
        sources = self.source.state_map(contexts), self._prior.state_means()
        stats = ContextStats(contexts, counts[kept], rows[kept])
        means, variance = predict_means(
            stats, roots[kept], *sources, window, self.trainer.data.jobs
        )
        return seen, ContextStats(
            contexts, weights[:, 0], weights * np.hstack([means, means**2 + variance])
        )

    def specialise(self) -> None:
        """Prune the source's tree to the language's polyphones, and regrow it on them."""
        self._specialised = True
        seen, stats = self._smoothed()
        pruned = self._regrow(seen, stats)
        gmms = self._prior.take(self._origins)
        counts, rows = stats.pooled(self.trainer.model.state_map(stats.contexts), gmms.states)
        errors = rows[:, : gmms.dim] - counts[:, None] * gmms.state_means()
        self._use(gmms.moved(errors / np.maximum(counts, 1e-9)[:, None]))
        self.trainer.progress.note(
            f"The tree is pruned from {self.source.state_map.states:,} states to {pruned:,}, "
            f"and regrown to {gmms.states:,}"
        )

    def _regrow(self, seen: ContextStats, stats: ContextStats) -> int:
        """Returns the size of the pruned tree."""
        trainer, source, criterion = (
            self.trainer,
            self.source,
            Criterion.gaussian(self.trainer.floor),
        )
        same = [np.arange(source.state_map.partitions.shape[1] - 1)] * stats.contexts.shape[1]
        pruned, origins = prune_tree(
            source.state_map,
            same,
            self._roots,
            self._examples,
            stats.contexts,
            stats.counts,
            _LEAST_BRANCH,
        )
        asked = questions_for(
            "auto", stats, criterion, source.phones, source.window, trainer.random
        )
        tree = grow_tree(
            stats,
            [own.members for own in asked],
            criterion,
            round(45 * trainer.data.frames ** (1 / 3)),
            roots=pruned,
            min_count=5,
            merge=False,
            jobs=trainer.data.jobs,
        )
        self._origins, gains = origins[tree.roots], tree.gains / stats.counts.sum()
        trainer.tying = TyingRecord(seen.contexts, seen.counts, pruned.states, gains, np.zeros(0))
        gmms = self._prior.take(self._origins)
        trainer.retie(replace(trainer.model, state_map=tree.state_map, emissions=gmms))
        return pruned.states

    def adapt(self) -> None:
        """Estimate a mixture for each root, which each of its states moves to its own mean."""
        trainer, shared = self.trainer, None
        for number in range(_ROUNDS):
            seen, stats = self._smoothed()
            if self._specialised and number == _ROUNDS - 2:
                self._regrow(seen, stats)
            model = self._shifted(stats, shared)
            for step in range(_PASSES + _GROWING * (number == 0)):
                model = self._improved(model, _GROWING - step if number == 0 else 0)
            shared = model.shared
            self._use(model.gmms)
            trainer.align()
            # A subspace, or many kept Gaussians, belong to the source's features.
            fixed = self._final or self._is_close
            if not fixed and (matrix := normalisation.decorrelate(trainer)) is not None:
                shared, self._prior = (
                    replace(g, means=g.means @ matrix.T) for g in (shared, self._prior)
                )
            if not self._final:
                self._normalise()
        self._release()
        trainer.update_transitions()
        trainer.update_lexicon()
        if self._final:
            heard = model.roots < self._roots.states
            trainer.final = self._final.take(self._origins)
            subspace_port.learn_vectors(trainer, np.where(heard, model.roots, -1), model.shifts)

    def _release(self) -> None:
        """Let each state's Gaussians go their own way, as far as its frames allow."""
        trainer, prior = self.trainer, self.trainer.gmms
        weight = _CLOSE_PRIOR if self._is_close else _OWN_PRIOR
        for number in range(_RELEASES):
            if number == _RELEASES // 2:
                trainer.align()
            self._use(map_update(prior, trainer.accumulate(trainer.gmms), weight))

    def _shifted(self, stats: ContextStats, shared: DiagonalGmms | None) -> ShiftedGmms:
        """After the roots' mixtures come the source's states, for the roots that have no speech."""
        size, dim, roots = self._roots.states, self._prior.dim, self._source_roots[self._origins]
        pooled = DiagonalGmms.from_moments(
            *stats.pooled(self._roots(stats.contexts), size), self.trainer.floor
        )
        counts, rows = stats.pooled(self.trainer.model.state_map(stats.contexts), len(roots))
        # A state that no context reaches keeps its place among its root's.
        places = self._prior.state_means()[self._origins]
        places -= (
            sum_by(roots, places, size) / np.maximum(np.bincount(roots, None, size), 1)[:, None]
        )[roots]
        shifts = np.where(
            counts[:, None] > 0,
            rows[:, :dim] / np.maximum(counts, 1e-9)[:, None] - pooled.means[roots],
            places,
        )
        if shared is None:
            self._heard = sum_by(roots, counts, size) > 0
        shared = (shared or pooled).take(np.arange(size)).followed_by(self._prior)
        heard = self._heard[roots]
        return ShiftedGmms(
            shared, np.where(heard, roots, size + self._origins), shifts * heard[:, None]
        )

    def _improved(self, model: ShiftedGmms, growing: int) -> ShiftedGmms:
        """One pass of EM. Then, with that many such passes to go, more Gaussians."""
        trainer, size = self.trainer, self._roots.states
        stats = model.pooled(trainer.accumulate(model.gmms))
        trainer.curve += (Pass("port", int(model.shared.offsets[size]), stats.per_frame),)
        own, last = model.shared.take(np.arange(size)), model.shared.offsets[size]
        stats = GmmStats(stats.occupancy[:last], stats.sums[:last], stats.squares[:last])
        shared = prune(own.update(stats, trainer.floor, smoothing=_SMOOTHING), stats.occupancy, 5)
        if growing > 0:
            now, goal = len(shared.weights), 0.5 * trainer.data.frames**0.63
            total = round(now * max(goal / now, 1) ** (1 / growing))
            shared = split(shared, apportion(own.per_state(stats.occupancy), total), trainer.random)
        return replace(model, shared=shared.followed_by(self._prior))

    def finish(self) -> Model:
        trainer = self.trainer
        trainer.final = trainer.final or (self._final and self._final.take(self._origins))
        trainer.occupancy = trainer.moments()[0]
        if trainer.transforms:
            self._add_first_pass()
        fmllr = self.source.fmllr
        if fmllr and not self._is_close:
            fmllr = Fmllr.after(trainer.data.voices)
        return replace(
            finished(trainer, fmllr),
            lm_weight=_SUBSPACE_LM_WEIGHT if self._final else None,
        )

    def _add_first_pass(self) -> None:
        """Until a speaker has a transform, the same Gaussians serve, only broader; or, where a
        close source's states have stayed, its own first pass.
        """
        trainer = self.trainer
        if self._is_close:
            trainer.project(transforms={})
        else:
            normalisation.drop_transforms(trainer)
        gmms, stats = trainer.gmms, trainer.accumulate(trainer.gmms)
        spread = gmms.scatter(stats).sum(0) / (stats.occupancy @ gmms.variances)
        first = replace(gmms, variances=gmms.variances * np.maximum(spread, 1))
        if self._is_close:
            stayed = self._staying[self._source_roots[self._origins]]
            first = first.followed_by(mixtures(unadapted(self.source).emissions)).take(
                np.where(stayed, gmms.states + self._origins, np.arange(gmms.states))
            )
            first = map_update(first, trainer.accumulate(first), _CLOSE_PRIOR)
        trainer.model = replace(trainer.model, first_pass=first)
