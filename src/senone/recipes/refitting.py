"""The steps of porting that learn from the target's speech."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.adaptation import mllr_update
from senone.adaptation.means import structural_update
from senone.arrays import Floats, Ints, owners, sum_by
from senone.emissions import DiagonalGmms, SubspaceGmm
from senone.emissions.subspace.update import Update
from senone.model import Model, Pass, TyingRecord
from senone.model.transplant import roots_of, with_states
from senone.progress import Progress
from senone.recipes import normalisation, sgmm
from senone.recipes.questions import questions_for
from senone.recipes.stages import finished
from senone.recipes.state_tying import context_stats
from senone.recipes.trainer import Trainer
from senone.recipes.training_set import TrainingSet
from senone.search.speakers import mixtures, unadapted
from senone.tying import Criterion, grow_tree, prune_tree

K = dict(prune=20, gain=5.0, count=50, root=10, state=10, gauss=10, var=30, weight=10, passes=4, boot=3, mllr=500, vp=20.0, spasses=6, flags="vc")


class Refitter:
    """A mapped model on the target's speech, which starts aligned and with its speakers' transforms.

    `prior` holds the copied mixtures, which every update is held to.
    """

    def __init__(self, data: TrainingSet, model: Model, means: dict[str, Floats], progress: Progress) -> None:
        self.source, self.prior = model, mixtures(model.fmllr_gmms or model.emissions)
        self.subspace = model.emissions if isinstance(model.emissions, SubspaceGmm) else None
        plain = replace(model, emissions=unadapted(model).emissions, first_pass=None, fmllr_gmms=None)
        self.trainer = trainer = Trainer(data, plain, means, 0, progress)
        trainer.do(trainer.align)
        trainer.set_features(model.front_end.projection, self.prior)
        trainer.occupancy = trainer.moments()[0]
        if model.vtln:
            normalisation.warp_speakers(trainer)
        self._normalise()
        self.heard = trainer.record().phone_frames > 0

    def _normalise(self) -> None:
        if self.source.fmllr:
            normalisation.transform_speakers(self.trainer)

    def _roots(self) -> Ints:
        """Each state's root."""
        model = self.trainer.model
        window, roots = model.window, np.zeros(model.state_map.states, int)
        number = 0
        for numbers in model.phones.families():
            for kind in range(model.hmms.classes.max() + 1):
                for own in numbers:
                    walk = model.state_map.reachable({window.centre: own, window.width: kind})
                    roots[[~at for at in walk if at < 0]] = number
                number += 1
        return roots

    def _fit(self, prior: DiagonalGmms, roots: Ints, in_detail: bool, gmms: DiagonalGmms | None = None) -> DiagonalGmms:
        trainer = self.trainer
        stats = trainer.accumulate(gmms or trainer.gmms)
        trainer.occupancy = prior.per_state(stats.occupancy)
        trainer.curve += (Pass("port", len(stats.occupancy), stats.per_frame),)
        moved = mllr_update(prior, stats, K["mllr"]) if K["mllr"] else prior
        unheard = (sum_by(roots, trainer.occupancy, roots.max() + 1) == 0)[roots][owners(prior.offsets)]
        moved = replace(moved, means=np.where(unheard[:, None], prior.means, moved.means))
        if not in_detail:
            return structural_update(moved, stats, roots, K["root"], np.inf, np.inf, np.inf, np.inf)
        return structural_update(moved, stats, roots, K["root"], K["state"], K["gauss"], K["var"], K["weight"])

    def bootstrap(self) -> None:
        trainer, roots = self.trainer, self._roots()
        for _ in range(K["boot"]):
            trainer.align()
            trainer.model = replace(trainer.model, emissions=self._fit(self.prior, roots, False))
            self._normalise()
        trainer.align()

    def specialise(self) -> None:
        trainer, model = self.trainer, self.trainer.model
        phones, window = model.phones, model.window
        stats, criterion = context_stats(trainer, window), Criterion.gaussian(trainer.floor)
        roots, examples = roots_of(phones, model.hmms, window, by_family=False)
        same = [np.arange(model.state_map.partitions.shape[1] - 1)] * stats.contexts.shape[1]
        pruned, origins = prune_tree(model.state_map, same, roots, examples, stats.contexts, stats.counts, K["prune"])
        asked = questions_for(K.get("q", "auto") if K.get("q") != "ph" else __import__("senone.recipes.questions").recipes.questions.phonetic_classes(phones, window), stats, criterion, phones, window, trainer.random)
        tree = grow_tree(
            stats,
            [own.members for own in asked],
            criterion,
            2 * len(stats.counts),
            roots=pruned,
            min_gain=K["gain"] * trainer.gmms.dim,
            min_count=K["count"],
            merge=False,
            jobs=trainer.data.jobs,
        )
        origins = origins[tree.roots]
        trainer.progress.note(
            f"The tree is pruned from {model.state_map.states:,} states to {pruned.states:,}, and regrown to {len(origins):,}"
        )
        self.prior = self.prior.take(origins)
        self.source = with_states(self.source, tree.state_map, origins)
        self.subspace = self.subspace and self.subspace.take(origins)
        trainer.tying = TyingRecord(stats.contexts, stats.counts, pruned.states, tree.gains / stats.counts.sum(), np.zeros(0))
        trainer.retie(with_states(model, tree.state_map, origins))
        trainer.occupancy = trainer.moments()[0]

    def adapt(self) -> None:
        trainer, roots = self.trainer, self._roots()
        for number in range(K["passes"]):
            trainer.model = replace(trainer.model, emissions=self._fit(self.prior, roots, True))
            if number % 2 == 0:
                self._normalise()
                trainer.align()
        trainer.update_transitions()
        trainer.update_lexicon()
        if self.subspace:
            self._adapt_vectors(self.subspace, roots)

    def _adapt_vectors(self, source: SubspaceGmm, roots: Ints) -> None:
        trainer = self.trainer
        trainer.final, root = source, roots[owners(source.group_offsets)]
        for number in range(K["spasses"]):
            if source.speaker_size and number == 2:
                sgmm.locate_speakers(trainer)
            if number == 3:
                trainer.align()

            def update(model: SubspaceGmm, stats, jobs: int) -> SubspaceGmm:
                counts = stats.occupancy.sum(1)
                trust = counts / (counts + K["vp"])
                shifts = sum_by(root, (model.vectors - source.vectors) * (counts > 0)[:, None] * trust[:, None], roots.max() + 1)
                shifts /= sum_by(root, trust, roots.max() + 1)[:, None] + 0.1
                anchors = source.vectors + shifts[root]
                return Update(K["flags"], vector_prior=K["vp"], renormalise=False, anchors=anchors, weight_prior=K.get("wp", 10))(model, stats, jobs)

            sgmm.improve(trainer, update)

    def finish(self) -> Model:
        trainer = self.trainer
        trainer.final = trainer.final or self.subspace
        if trainer.transforms:
            normalisation.drop_transforms(trainer)
            first = mixtures(self.source.first_pass or self.prior)
            trainer.model = replace(trainer.model, first_pass=self._fit(first, self._roots(), True))
        return finished(trainer, self.source.fmllr)
