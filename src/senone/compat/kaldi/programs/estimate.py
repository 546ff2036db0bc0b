"""gmm-sum-accs, gmm-est and gmm-mixup"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from senone.arrays import Floats, owners, sum_by
from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.options import require_default
from senone.compat.kaldi.programs.running import Context
from senone.emissions import DiagonalGmms, GmmStats
from senone.emissions.mixing import apportion, prune, split
from senone.errors import require
from senone.formats.kaldi.gmms import read_accumulators, write_accumulators
from senone.formats.kaldi.transitions import TransitionModel
from senone.formats.kaldi.values import VECTORS


def gmm_sum_accs(
    context: Context, stats_out: str, stats_in: str, *more: str, binary: bool = True
) -> int:
    """Sum accumulators for GMM training."""
    total = context.read(stats_in, read_accumulators)
    for name in more:
        total = total.plus(context.read(name, read_accumulators))
    context.write(stats_out, lambda writer: write_accumulators(writer, total), binary)
    average = total.log_likelihood / max(total.frames, 1)
    context.log(
        f"Summed {1 + len(more)} stats, total count {total.frames:g}, avg like/frame {average:g}"
    )
    return 0


def update_transitions(
    context: Context, model: TransitionModel, counts: Floats, floor: float, min_count: float
) -> TransitionModel:
    """Relative frequencies, floored, for each state that was seen often enough."""
    require(len(counts) == len(model.transitions), "the statistics are of another transition model")
    row, size = model.transitions["row"] + 1, len(model.tuples) + 1
    seen = (sum_by(row, counts, size)[row] >= max(min_count, 1e-9)) & (row > 0)
    shares = np.where(seen, counts, 1)
    for _ in range(3):
        shares = np.maximum(shares / sum_by(row, shares, size)[row], max(floor, 1e-30))
    updated = np.where(seen, np.log(shares), model.log_probabilities)
    gain = counts @ (updated - model.log_probabilities) / max(counts.sum(), 1)
    context.log(
        f"Transition model update: Overall {gain:g} log-like improvement per frame over "
        f"{counts.sum():g} frames."
    )
    return replace(model, log_probabilities=updated)


def _mix_up(
    context: Context,
    gmms: DiagonalGmms,
    occupancy: Floats,
    target: int,
    power: float,
    min_count: float,
    distance: float,
) -> DiagonalGmms:
    if not target:
        return gmms
    require(len(occupancy) == gmms.states, "the occupancies are of another model")
    require(
        0 < target < 2**24 and occupancy.min() >= 0, "the target or an occupancy is out of range"
    )
    sizes = apportion(occupancy, target, power, min_count)
    grown = split(gmms, sizes, np.random.default_rng(0), distance)
    context.log(
        f"Split {gmms.states} states with target = {target}, power = {power:g}, perturb_factor = "
        f"{distance:g} and min_count = {min_count:g}, split #Gauss from {len(gmms.weights)} to "
        f"{len(grown.weights)}"
    )
    return grown


def gmm_est(
    context: Context,
    model_in: str,
    stats_in: str,
    model_out: str,
    *,
    binary: bool = True,
    update_flags: str = "mvwt",
    mix_up: int = 0,
    mix_down: int = 0,
    power: float = 0.2,
    min_count: float = 20.0,
    perturb_factor: float = 0.01,
    write_occs: str = "",
    min_gaussian_weight: float = 1e-5,
    min_gaussian_occupancy: float = 10.0,
    min_variance: float = 0.001,
    remove_low_count_gaussians: bool = True,
    transition_floor: float = 0.01,
    transition_min_count: float = 5.0,
    share_for_pdfs: bool = False,
) -> int:
    """Re-estimate a GMM acoustic model by maximum likelihood."""
    require_default("--mix-down", not mix_down)
    require_default("--share-for-pdfs", not share_for_pdfs)
    require(
        set(flags := update_flags.replace("a", "mvwt")) <= set("mvwt"),
        "the update flags are m, v, w and t",
    )
    transitions, old = context.read(model_in, GmmModel.read)
    totals = context.read(stats_in, read_accumulators)
    require(
        np.array_equal(totals.offsets, old.offsets),
        f"{stats_in} is of another model than {model_in}",
    )
    if "t" in flags:
        transitions = update_transitions(
            context, transitions, totals.transitions, transition_floor, transition_min_count
        )
    stats = GmmStats(totals.occupancy, totals.sums, totals.squares, totals.log_likelihood)
    occupancy = old.per_state(stats.occupancy)
    least = np.nextafter(
        np.maximum(min_gaussian_occupancy, min_gaussian_weight * occupancy[owners(old.offsets)]),
        np.inf,
    )
    fitted = old.update(stats, min_variance, least, move_means="m" in flags)
    gmms = replace(
        fitted,
        weights=(fitted if "w" in flags else old).weights,
        variances=(fitted if "v" in flags else old).variances,
    )
    floored, frames = gmms.variances <= min_variance, max(totals.frames, 1)
    context.log(
        f"{floored.sum()} variance elements floored in {floored.any(1).sum()} Gaussians, out of "
        f"{len(floored)}"
    )
    gain = (gmms.auxiliary(stats) - old.auxiliary(stats)) / frames
    context.log(
        f"GMM update: Overall {gain:g} objective function improvement per frame over {frames:g} "
        f"frames"
    )
    context.log(
        f"GMM update: Overall avg like per frame = {totals.log_likelihood / frames:g} over "
        f"{frames:g} frames."
    )
    if remove_low_count_gaussians:
        gmms = prune(gmms, stats.occupancy, least)
    gmms = _mix_up(context, gmms, occupancy, mix_up, power, min_count, perturb_factor)
    if write_occs:
        context.write(write_occs, lambda writer: writer.vector(occupancy), binary=False)
    context.write(model_out, GmmModel(transitions, gmms).write, binary)
    context.log(f"Written model to {model_out}")
    return 0


def gmm_mixup(
    context: Context,
    model_in: str,
    occupancies: str,
    model_out: str,
    *,
    binary: bool = True,
    mix_up: int = 0,
    mix_down: int = 0,
    power: float = 0.2,
    min_count: float = 20.0,
    perturb_factor: float = 0.01,
) -> int:
    """Split the Gaussians of an acoustic model."""
    require_default("--mix-down", not mix_down)
    transitions, gmms = context.read(model_in, GmmModel.read)
    occupancy = context.read(occupancies, VECTORS.read).astype(float)
    gmms = _mix_up(context, gmms, occupancy, mix_up, power, min_count, perturb_factor)
    context.write(model_out, GmmModel(transitions, gmms).write, binary)
    context.log(f"Written model to {model_out}")
    return 0
