"""gmm-acc-stats-ali"""

from __future__ import annotations

import numpy as np

from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.programs.batches import Batches, checked, runs
from senone.compat.kaldi.programs.running import Context
from senone.emissions import Posteriors
from senone.formats.kaldi.gmms import Accumulators, write_accumulators
from senone.formats.kaldi.values import INTEGERS


def gmm_acc_stats_ali(
    context: Context,
    model: str,
    features: str,
    alignments: str,
    stats_out: str,
    *,
    binary: bool = True,
) -> int:
    """Accumulate statistics for GMM training from alignments."""
    transitions, gmms = context.read(model, GmmModel.read)
    batches = Batches(context, features, alignments, INTEGERS, gmms.dim)
    pdf_of = np.ascontiguousarray(transitions.transitions["pdf"])
    counts, stats = np.zeros(len(pdf_of)), gmms.no_stats()
    for batch in batches:
        numbers = checked(np.concatenate(batch.labels), transitions)
        counts += np.bincount(numbers, minlength=len(counts))
        starts, lengths = runs(pdfs := pdf_of[numbers])
        posteriors = Posteriors(gmms.states, pdfs[starts], starts, lengths=lengths)
        stats = gmms.accumulate(batch.frames, posteriors, jobs=1, onto=stats)
    context.log(f"Done {batches.done} files, {batches.missing + batches.mismatched} with errors.")
    context.log(
        f"Overall avg like per frame (Gaussian only) = {stats.per_frame:g} over {counts.sum():g} "
        f"frames."
    )
    result = Accumulators(
        counts,
        gmms.offsets,
        stats.occupancy,
        stats.sums,
        stats.squares,
        stats.log_likelihood,
        counts.sum(),
    )
    context.write(stats_out, lambda writer: write_accumulators(writer, result), binary)
    context.log("Written accs.")
    return int(not batches.done)
