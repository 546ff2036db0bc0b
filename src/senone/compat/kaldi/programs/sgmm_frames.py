"""The sgmm2 programs that read features."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from senone.arrays import Floats, Frames, Ints, int32, offsets_of
from senone.compat.kaldi.acoustic import SgmmModel
from senone.compat.kaldi.options import require_default
from senone.compat.kaldi.programs import sgmm_stats
from senone.compat.kaldi.programs.align import GraphReader, align_all
from senone.compat.kaldi.programs.background import selection_of
from senone.compat.kaldi.programs.batches import checked
from senone.compat.kaldi.programs.features import Features
from senone.compat.kaldi.programs.running import Context
from senone.emissions import Scorer
from senone.emissions.background import CHUNK, Background
from senone.emissions.subspace.speakers import locate_speaker
from senone.emissions.subspace.statistics import PRUNE, Accumulator, Labelled, posteriors
from senone.errors import require
from senone.formats.kaldi.subspace import write_sgmm_accumulators
from senone.formats.kaldi.tables import Table
from senone.formats.kaldi.values import (
    GAUSSIAN_POSTERIORS,
    POSTERIORS,
    SELECTIONS,
    VECTORS,
    WORD_LISTS,
    WORDS,
    GaussianPosterior,
)


class _Utterance(NamedTuple):
    """`labels` are the entries' transition numbers; `given`, their Gaussian posteriors if read."""

    key: str
    speaker: str
    speech: Labelled
    labels: Ints
    given: Frames | None = None


class _Inputs:
    """A model, and the tables that go with each utterance. It counts those that lack something."""

    def __init__(
        self, context: Context, model: str, gselect: str | None, spk_vecs: str, utt2spk: str
    ) -> None:
        require(gselect != "", "--gselect is required")
        self.context, (self.transitions, self.sgmm) = context, context.read(model, SgmmModel.read)
        self._selections = context.table(gselect, SELECTIONS) if gselect else None
        self._positions = dict(context.table(spk_vecs, VECTORS)) if spk_vecs else None
        self._speakers = context.table(utt2spk, WORDS) if utt2spk else None
        self.has_positions, self.done, self.errors = bool(spk_vecs), 0, 0

    def speaker(self, key: str) -> str | None:
        """Without speaker vectors, everyone is the same speaker."""
        if self._positions is None:
            return ""
        speaker = self._speakers.get(key) if self._speakers else key
        if speaker not in self._positions:
            self.context.warn(f"Cannot find speaker vector for {key}")
            return None
        return speaker

    def position(self, speaker: str) -> Floats | None:
        known = (self._positions or {}).get(speaker)
        return None if known is None else known.astype(float)

    def selection(self, key: str, frames: Frames) -> Ints | None:
        assert self._selections
        return selection_of(self.context, self._selections, key, frames)

    def utterances(
        self, features: Iterable[tuple[str, Frames]], table: Table[Any], speaker: str | None = None
    ) -> Iterator[_Utterance]:
        for key, frames in features:
            posterior, name = table.get(key), self.speaker(key) if speaker is None else speaker
            if posterior is None or len(posterior.counts) != len(frames) or not len(frames):
                self.context.warn(f"No posteriors, or ones of the wrong size, for utterance {key}")
                self.errors += 1
                continue
            is_gaussian = isinstance(posterior, GaussianPosterior)
            selection = posterior.selection if is_gaussian else self.selection(key, frames)
            if selection is None or name is None:
                self.errors += 1
                continue
            states = int32(
                self.transitions.transitions["pdf"][checked(posterior.labels, self.transitions)]
            )
            weights = np.ones(len(states), np.float32) if is_gaussian else posterior.weights
            speech = Labelled(
                frames, selection, np.arange(len(frames)).repeat(posterior.counts), states, weights
            )
            self.done += 1
            yield _Utterance(
                key, name, speech, posterior.labels, posterior.values if is_gaussian else None
            )

    def label_table(self, specifier: str) -> Table[Any]:
        """Gaussian posteriors hold their own selections."""
        if self._selections:
            return self.context.table(specifier, POSTERIORS)
        return self.context.table(specifier, GAUSSIAN_POSTERIORS)

    def status(self) -> int:
        self.context.log(f"Done {self.done} files, {self.errors} with errors.")
        return int(not self.done)


def _add_all(accumulator: Accumulator, utterances: Iterable[_Utterance], counts: Floats) -> None:
    """Short utterances are joined, so that each Gaussian gets a dense block of frames."""
    waiting: list[_Utterance] = []

    def flush() -> None:
        firsts = offsets_of([len(u.speech.frames) for u in waiting])
        parts = [
            u.speech._replace(rows=u.speech.rows + first)
            for u, first in zip(waiting, firsts, strict=False)
        ]
        require(
            len({part.selection.shape[1] for part in parts}) == 1,
            "the number of selected Gaussians changes",
        )
        joined = Labelled(*map(np.concatenate, zip(*parts, strict=True)))
        given = [u.given for u in waiting if u.given is not None]
        accumulator.add(joined, np.concatenate(given) if given else None)
        counts[:] += np.bincount(
            np.concatenate([u.labels for u in waiting]), joined.weights, len(counts)
        )
        waiting.clear()

    for utterance in utterances:
        if waiting and sum(len(u.speech.frames) for u in [*waiting, utterance]) > 4 * CHUNK:
            flush()
        waiting.append(utterance)
    if waiting:
        flush()


def _pruning(rand_prune: float) -> float:
    """Kaldi rounds posteriors under --rand-prune at random. Dropping far smaller ones is
    as fast.
    """
    return min(rand_prune, PRUNE)


def _accumulate(
    inputs: _Inputs,
    features: str,
    labels: str,
    stats_out: str,
    flags: str,
    prune: float,
    binary: bool,
) -> int:
    context, model = inputs.context, inputs.sgmm
    flags = sgmm_stats.update_flags(flags)
    require(
        "N" not in flags or model.speaker_size,
        "the model has no speaker subspace; remove the update flag N",
    )
    require(
        "u" not in flags or model.speaker_weights.size,
        "the model has no speaker weights; remove the update flag u",
    )
    accumulator, counts = (
        Accumulator(model, _pruning(prune)),
        np.zeros(len(inputs.transitions.transitions)),
    )
    for speaker, utterances in groupby(
        inputs.utterances(Features(context, features), inputs.label_table(labels)),
        lambda u: u.speaker,
    ):
        accumulator.begin(inputs.position(speaker))
        _add_all(accumulator, utterances, counts)
        accumulator.end()
    context.close()
    stats = accumulator.total()
    context.log(
        f"Overall like per frame (Gaussian only) = {stats.per_frame:g} over {counts.sum():g} "
        f"frames."
    )
    result = sgmm_stats.as_accumulators(model, stats, counts, flags, inputs.has_positions)
    context.write(stats_out, lambda writer: write_sgmm_accumulators(writer, result), binary)
    return inputs.status()


def sgmm2_acc_stats(
    context: Context,
    model: str,
    features: str,
    posteriors: str,
    stats_out: str,
    *,
    binary: bool = True,
    gselect: str = "",
    spk_vecs: str = "",
    utt2spk: str = "",
    rand_prune: float = 1e-5,
    update_flags: str = "vMNwcSt",
) -> int:
    """Accumulate statistics for a subspace model."""
    inputs = _Inputs(context, model, gselect, spk_vecs, utt2spk)
    return _accumulate(inputs, features, posteriors, stats_out, update_flags, rand_prune, binary)


def sgmm2_acc_stats_gpost(
    context: Context,
    model: str,
    features: str,
    gaussian_posteriors: str,
    stats_out: str,
    *,
    binary: bool = True,
    spk_vecs: str = "",
    utt2spk: str = "",
    rand_prune: float = 1e-5,
    update_flags: str = "vMNwcSt",
) -> int:
    """Accumulate statistics for a subspace model, with another one's Gaussian posteriors."""
    inputs = _Inputs(context, model, None, spk_vecs, utt2spk)
    return _accumulate(
        inputs, features, gaussian_posteriors, stats_out, update_flags, rand_prune, binary
    )


def sgmm2_post_to_gpost(
    context: Context,
    model: str,
    features: str,
    posteriors_in: str,
    gaussian_posteriors: str,
    *,
    gselect: str = "",
    spk_vecs: str = "",
    utt2spk: str = "",
) -> int:
    """Share out the states' posteriors among their substates and Gaussians."""
    inputs, write = (
        _Inputs(context, model, gselect, spk_vecs, utt2spk),
        context.writer(gaussian_posteriors, GAUSSIAN_POSTERIORS),
    )
    widths = np.diff(inputs.sgmm.weight_offsets)
    for key, speaker, speech, labels, _ in inputs.utterances(
        Features(context, features), inputs.label_table(posteriors_in)
    ):
        values = posteriors(inputs.sgmm, speech, inputs.position(speaker))
        counts = np.bincount(speech.rows, minlength=len(speech.frames))
        write(
            key, GaussianPosterior(speech.selection, counts, labels, widths[speech.states], values)
        )
    return inputs.status()


def sgmm2_est_spkvecs(
    context: Context,
    model: str,
    features: str,
    posteriors: str,
    vectors: str,
    *,
    gselect: str = "",
    spk2utt: str = "",
    spk_vecs: str = "",
    spkvec_min_count: float = 100.0,
    rand_prune: float = 1e-5,
) -> int:
    """Estimate each speaker's vector or, without --spk2utt, each utterance's."""
    inputs, table = _Inputs(context, model, gselect, spk_vecs, ""), Features(context, features)
    require(inputs.sgmm.speaker_size, "the model has no speaker subspace")
    write, accumulator = (
        context.writer(vectors, VECTORS),
        Accumulator(inputs.sgmm, _pruning(rand_prune), second_order=False),
    )
    speakers: Iterable[tuple[str, Iterable[tuple[str, Frames]]]] = (
        (key, [(key, frames)]) for key, frames in table
    )
    if spk2utt:
        speakers = (
            (speaker, ((key, frames) for key in keys if (frames := table.get(key)) is not None))
            for speaker, keys in context.table(spk2utt, WORD_LISTS)
        )
    labels = inputs.label_table(posteriors)
    for speaker, own in speakers:
        accumulator.begin(position := inputs.position(speaker))
        _add_all(
            accumulator,
            inputs.utterances(own, labels, speaker),
            np.zeros(len(inputs.transitions.transitions)),
        )
        if (stats := accumulator.end()).counts.sum() >= spkvec_min_count:
            position = locate_speaker(inputs.sgmm, stats, position)
        write(speaker, np.zeros(inputs.sgmm.speaker_size) if position is None else position)
    return inputs.status()


def sgmm2_gselect(
    context: Context,
    model: str,
    features: str,
    selections: str,
    *,
    full_gmm_nbest: int = 15,
    diag_gmm_nbest: int = 50,
) -> int:
    """Write each frame's best Gaussians of a subspace model's background model."""
    background = Background(
        context.read(model, SgmmModel.read).sgmm.background.gmm, diag_gmm_nbest, full_gmm_nbest
    )
    write, done = context.writer(selections, SELECTIONS), 0
    for key, frames in Features(context, features):
        write(key, background.select(frames))
        done += 1
    context.log(f"Done {done} files, 0 with errors.")
    return int(not done)


def sgmm2_align_compiled(
    context: Context,
    model: str,
    graphs: str,
    features: str,
    alignments: str,
    *,
    gselect: str = "",
    spk_vecs: str = "",
    utt2spk: str = "",
    beam: float = 200.0,
    retry_beam: float = 0.0,
    careful: bool = False,
    acoustic_scale: float = 1.0,
    transition_scale: float = 1.0,
    self_loop_scale: float = 1.0,
) -> int:
    """Align features to training graphs with a subspace model."""
    require_default("--careful", not careful)
    inputs = _Inputs(context, model, gselect, spk_vecs, utt2spk)

    def prepare(key: str, frames: Frames) -> Scorer | None:
        speaker, selection = inputs.speaker(key), inputs.selection(key, frames)
        if speaker is None or selection is None:
            return None
        return inputs.sgmm.prepare(frames, inputs.position(speaker), selection)

    reader = GraphReader(inputs.transitions, transition_scale, self_loop_scale)
    return align_all(
        context,
        reader,
        prepare,
        (graphs, features, alignments, ""),
        acoustic_scale,
        (beam, retry_beam),
    )
