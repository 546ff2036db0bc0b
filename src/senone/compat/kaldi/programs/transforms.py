"""acc-lda and gmm-acc-mllt. Both use every frame, so --rand-prune has nothing to speed up."""

from __future__ import annotations

import numpy as np

from senone.adaptation import LdaStats, MlltStats
from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.programs.batches import Batches, joined, pdf_posteriors
from senone.compat.kaldi.programs.running import Context
from senone.formats.kaldi.streams import Writer
from senone.formats.kaldi.transitions import read_transition_model
from senone.formats.kaldi.values import POSTERIORS


def acc_lda(
    context: Context,
    model: str,
    features: str,
    posteriors: str,
    stats_out: str,
    *,
    binary: bool = True,
    rand_prune: float = 0.0,
) -> int:
    """Accumulate LDA statistics, with the pdfs as classes."""
    transitions = context.read(model, read_transition_model)
    batches, total = Batches(context, features, posteriors, POSTERIORS), None
    for batch in batches:
        classes = pdf_posteriors(joined(batch.labels), transitions, transitions.pdfs)
        stats = LdaStats.accumulate(batch.frames, classes, jobs=1)
        total = stats if total is None else total + stats
    context.log(f"Done {batches.done} files, failed for {batches.missing + batches.mismatched}")
    if total is None:
        return 1

    def write(writer: Writer) -> None:
        writer.token("<LDAACCS>")
        writer.named_sizes({"<VECSIZE>": total.sums.shape[1], "<NUMCLASSES>": len(total.counts)})
        writer.token("<ZERO_ACCS>")
        writer.vector(total.counts)
        writer.token("<FIRST_ACCS>")
        writer.matrix(total.sums)
        writer.token("<SECOND_ACCS>")
        writer.triangle(total.covariances()[0] * total.counts.sum())
        writer.token("</LDAACCS>")

    context.write(stats_out, write, binary)
    context.log("Written statistics.")
    return 0


def gmm_acc_mllt(
    context: Context,
    model: str,
    features: str,
    posteriors: str,
    stats_out: str,
    *,
    binary: bool = True,
    rand_prune: float = 0.25,
) -> int:
    """Accumulate MLLT statistics."""
    transitions, gmms = context.read(model, GmmModel.read)
    batches = Batches(context, features, posteriors, POSTERIORS, gmms.dim)
    total = MlltStats(0.0, np.zeros((gmms.dim,) * 3), 0.0)
    for batch in batches:
        states = pdf_posteriors(joined(batch.labels), transitions, gmms.states)
        total += MlltStats.accumulate(gmms, batch.frames, states, jobs=1)
    context.log(
        f"Done {batches.done} files, {batches.missing} with no posteriors, {batches.mismatched} "
        f"with other errors."
    )
    average = total.log_likelihood / max(total.count, 1)
    context.log(
        f"Overall avg like per frame (Gaussian only) = {average:g} over {total.count:g} frames."
    )

    def write(writer: Writer) -> None:
        writer.token("<MlltAccs>")
        writer.real(total.count, double=True)
        writer.integer(gmms.dim)
        writer.token("<G>")
        for matrix in total.quadratic:
            writer.triangle(matrix, double=True)
        writer.token("</MlltAccs>")

    context.write(stats_out, write, binary)
    context.log("Written accs.")
    return int(not batches.done)
