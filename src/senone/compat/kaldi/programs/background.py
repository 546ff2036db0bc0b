"""init-ubm, gmm-gselect and fgmm-global-*"""

from __future__ import annotations

import numpy as np

from senone.arrays import Frames, Ints, float32
from senone.compat.kaldi.acoustic import GmmModel, as_full_mixture, read_full_gmm
from senone.compat.kaldi.options import require_default
from senone.compat.kaldi.programs.features import Features
from senone.compat.kaldi.programs.running import Context
from senone.emissions import DiagonalGmms
from senone.emissions.background import CHUNK, Background, DiagonalSelector, from_hmm, narrowed
from senone.emissions.full import FullGmm, FullStats
from senone.errors import require
from senone.formats.kaldi.full_gmms import (
    read_full_accumulator,
    write_full_accumulator,
    write_full_mixture,
)
from senone.formats.kaldi.gmms import Mixtures, read_mixtures, write_mixtures
from senone.formats.kaldi.tables import Table
from senone.formats.kaldi.values import SELECTIONS, VECTORS


def selection_of(context: Context, table: Table[Ints], key: str, frames: Frames) -> Ints | None:
    if (selection := table.get(key)) is None or len(selection) != len(frames):
        context.warn(f"No Gaussian selection, or one of the wrong size, for utterance {key}")
        return None
    return selection


def _write_gmm(context: Context, name: str, gmm: FullGmm, full: bool, binary: bool) -> None:
    if full:
        context.write(name, lambda writer: write_full_mixture(writer, as_full_mixture(gmm)), binary)
    else:
        diagonal = Mixtures(np.array([0, len(gmm.means)]), gmm.weights, gmm.means, gmm.variances)
        context.write(name, lambda writer: write_mixtures(writer, diagonal, single=True), binary)
    context.log(f"Written model to {name}")


def init_ubm(
    context: Context,
    model: str,
    occupancies: str,
    gmm_out: str,
    *,
    binary: bool = True,
    fullcov_ubm: bool = True,
    ubm_num_gauss: int = 400,
    intermediate_num_gauss: int = 4000,
) -> int:
    """Cluster an acoustic model's Gaussians into one mixture, in one step: no intermediate size
    is needed.
    """
    gmms, occupancy = (
        context.read(model, GmmModel.read).gmms,
        context.read(occupancies, VECTORS.read),
    )
    _write_gmm(
        context,
        gmm_out,
        from_hmm(gmms, occupancy.astype(float), min(ubm_num_gauss, len(gmms.weights))),
        fullcov_ubm,
        binary,
    )
    return 0


def fgmm_global_to_gmm(
    context: Context, model_in: str, model_out: str, *, binary: bool = True
) -> int:
    """Keep only the diagonals of a mixture's covariances."""
    _write_gmm(context, model_out, context.read(model_in, read_full_gmm), False, binary)
    return 0


def gmm_gselect(
    context: Context, model: str, features: str, selections: str, *, n: int = 50, gselect: str = ""
) -> int:
    """Write each frame's best Gaussians, from among all or those of an earlier selection."""
    require(n > 0, "--n must be positive")
    gmm = context.read(model, lambda reader: DiagonalGmms(*read_mixtures(reader, single=True)))
    selector, write = (
        DiagonalSelector(gmm.weights, gmm.means, gmm.variances),
        context.writer(selections, SELECTIONS),
    )
    earlier, done, errors = gselect and context.table(gselect, SELECTIONS), 0, 0
    for key, frames in Features(context, features):
        if not earlier:
            write(key, selector.best(frames, n))
        elif (among := selection_of(context, earlier, key, frames)) is None:
            errors += 1
            continue
        else:
            require(
                0 <= among.min(initial=0) <= among.max(initial=0) < len(gmm.weights),
                "the selection is another model's",
            )
            write(key, narrowed(among, np.take_along_axis(selector.scores(frames), among, 1), n))
        done += 1
    context.log(f"Done {done} files, {errors} with errors.")
    return int(not done)


def fgmm_global_acc_stats(
    context: Context,
    model: str,
    features: str,
    stats_out: str,
    *,
    binary: bool = True,
    gselect: str = "",
    weights: str = "",
    update_flags: str = "mvw",
) -> int:
    """Accumulate statistics for a mixture with full covariances."""
    require_default("--update-flags", set(update_flags) == set("mvw"))
    gmm = context.read(model, read_full_gmm)
    selections, shares = (
        gselect and context.table(gselect, SELECTIONS),
        weights and context.table(weights, VECTORS),
    )
    background, (count, dim) = Background(gmm), gmm.means.shape
    total, done, errors = FullStats(np.zeros((count, dim + 1, dim + 1))), 0, 0
    waiting: list[tuple[Frames, Ints, Frames]] = []

    def flush() -> FullStats:
        stats = background.accumulate(*map(np.concatenate, zip(*waiting, strict=True)))
        waiting.clear()
        return stats

    for key, frames in Features(context, features):
        own = shares.get(key) if shares else np.ones(len(frames))
        everything = np.broadcast_to(np.arange(count, dtype=np.int32), (len(frames), count))
        selection = selection_of(context, selections, key, frames) if selections else everything
        if selection is None or own is None or len(own) != len(frames):
            errors += 1
            continue
        done += 1
        waiting += [(frames, selection, float32(own))] if len(frames) else []
        if sum(len(part[0]) for part in waiting) > 16 * CHUNK:
            total += flush()
    if waiting:
        total += flush()
    context.close()
    frames_seen = total.occupancy.sum()
    context.log(f"Done {done} files; {errors} with errors.")
    context.log(
        f"Overall likelihood per frame = {total.log_likelihood / max(frames_seen, 1):g} over "
        f"{frames_seen:g} (weighted) frames."
    )
    context.write(stats_out, lambda writer: write_full_accumulator(writer, total.moments), binary)
    return int(not done)


def fgmm_global_sum_accs(
    context: Context, stats_out: str, stats_in: str, *more: str, binary: bool = True
) -> int:
    """Sum statistics for a mixture with full covariances."""
    parts = (FullStats(context.read(name, read_full_accumulator)) for name in (stats_in, *more))
    total = sum(parts, next(parts))
    context.write(stats_out, lambda writer: write_full_accumulator(writer, total.moments), binary)
    return 0


def fgmm_global_est(
    context: Context,
    model_in: str,
    stats_in: str,
    model_out: str,
    *,
    binary: bool = True,
    min_gaussian_occupancy: float = 100.0,
    variance_floor: float = 0.001,
    max_condition: float = 1e4,
    remove_low_count_gaussians: bool = True,
) -> int:
    """Re-estimate a mixture with full covariances."""
    require(variance_floor > 0 and max_condition >= 1, "the floor or the condition is out of range")
    gmm, stats = (
        context.read(model_in, read_full_gmm),
        FullStats(context.read(stats_in, read_full_accumulator)),
    )
    updated = gmm.update(
        stats, min_gaussian_occupancy, variance_floor, max_condition, remove_low_count_gaussians
    )
    _write_gmm(context, model_out, updated, True, binary)
    return 0
