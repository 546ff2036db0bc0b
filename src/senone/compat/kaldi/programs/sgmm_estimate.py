"""sgmm2-init, sgmm2-sum-accs, sgmm2-est and sgmm2-info"""

from __future__ import annotations

from functools import reduce

import numpy as np

from senone.compat.kaldi.acoustic import SgmmModel, read_full_gmm
from senone.compat.kaldi.options import require_default
from senone.compat.kaldi.programs import sgmm_stats
from senone.compat.kaldi.programs.estimate import update_transitions
from senone.compat.kaldi.programs.running import Context
from senone.compat.kaldi.trees import read_state_map, transition_model
from senone.emissions import SubspaceGmm
from senone.emissions.background import Background
from senone.emissions.subspace import splitting
from senone.emissions.subspace.update import Update
from senone.errors import require
from senone.formats.kaldi.subspace import read_sgmm_accumulators, write_sgmm_accumulators
from senone.formats.kaldi.transitions import read_topologies
from senone.parallel import one_blas_thread


def sgmm2_init(
    context: Context,
    topology: str,
    tree: str,
    ubm: str,
    model_out: str,
    *,
    binary: bool = True,
    phn_space_dim: int = 0,
    spk_space_dim: int = 0,
    spk_dep_weights: bool = False,
    self_weight: float = 1.0,
    pdf_map: str = "",
) -> int:
    """Start a subspace model from a tree and a background model."""
    window, state_map = context.read(tree, read_state_map)
    transitions = transition_model(context.read(topology, read_topologies), window, state_map)
    gmm, states = context.read(ubm, read_full_gmm), state_map.states
    groups = (
        context.read(pdf_map, lambda reader: reader.integer_vector())
        if pdf_map
        else np.arange(states)
    )
    require(
        len(groups) == states and 0 <= groups.min() <= groups.max() < states,
        f"{pdf_map} is of another tree",
    )
    require(0 < self_weight <= 1, "--self-weight must be above 0 and at most 1")
    size = phn_space_dim or gmm.means.shape[1] + 1
    model = SubspaceGmm.initial(
        Background(gmm), groups, size, spk_space_dim, self_weight, spk_dep_weights
    )
    context.write(model_out, SgmmModel(transitions, model).write, binary)
    context.log(f"Written model to {model_out}")
    return 0


def sgmm2_sum_accs(
    context: Context, stats_out: str, stats_in: str, *more: str, binary: bool = True
) -> int:
    """Sum statistics for a subspace model."""
    total = reduce(
        sgmm_stats.added, (context.read(name, read_sgmm_accumulators) for name in (stats_in, *more))
    )
    context.write(stats_out, lambda writer: write_sgmm_accumulators(writer, total), binary)
    return 0


def sgmm2_est(
    context: Context,
    model_in: str,
    stats_in: str,
    model_out: str,
    *,
    binary: bool = True,
    update_flags: str = "vMNwucSt",
    write_occs: str = "",
    remove_speaker_space: bool = False,
    increase_phn_dim: int = 0,
    increase_spk_dim: int = 0,
    num_threads: int = 0,
    tau_c: float = 2.0,
    cov_floor: float = 0.025,
    cov_diag_ratio: float = 2.0,
    max_cond: float = 1e5,
    weight_projections_iters: int = 3,
    renormalize_v: bool = True,
    max_impr_u: float = 0.25,
    split_substates: int = 0,
    max_cond_split: float = 100.0,
    perturb_factor: float = 0.01,
    power: float = 0.2,
    min_count: float = 40.0,
    transition_floor: float = 0.01,
    transition_min_count: float = 5.0,
) -> int:
    """Re-estimate a subspace model, on all cores unless --num-threads says otherwise."""
    transitions, model = context.read(model_in, SgmmModel.read)
    require_default("--increase-phn-dim", increase_phn_dim <= model.vectors.shape[1])
    require_default("--increase-spk-dim", increase_spk_dim <= model.speaker_size)
    require(
        min(cov_floor, max_cond, max_cond_split, max_impr_u) > 0 <= tau_c,
        "an option is out of range",
    )
    totals, flags = (
        context.read(stats_in, read_sgmm_accumulators),
        sgmm_stats.update_flags(update_flags),
    )
    stats = sgmm_stats.as_stats(model, totals)
    if "t" in flags:
        transitions = update_transitions(
            context, transitions, totals.transitions, transition_floor, transition_min_count
        )
    update = Update(
        flags,
        tau_c,
        cov_floor,
        cov_diag_ratio,
        max_cond,
        weight_projections_iters,
        max_impr_u,
        renormalize_v,
    )
    with one_blas_thread():
        updated = update(model, stats, num_threads or None)
    context.log(f"***Overall data likelihood is {stats.per_frame:g} over {totals.frames:g} frames.")
    occupancy = np.add.reduceat(stats.weight_counts, model.weight_offsets[:-1])
    if split_substates > 0:
        random = np.random.default_rng(0)
        updated = splitting.split_substates(
            updated,
            occupancy,
            split_substates,
            random,
            power,
            min_count,
            perturb_factor,
            max_cond_split,
        )
        context.log(f"Split {len(model.vectors)} substates to {len(updated.vectors)}")
    if write_occs:
        context.write(write_occs, lambda writer: writer.vector(occupancy), binary=False)
    context.write(
        model_out,
        SgmmModel(
            transitions, updated.without_speakers() if remove_speaker_space else updated
        ).write,
        binary,
    )
    context.log(f"Written model to {model_out}")
    return 0


def sgmm2_info(context: Context, model_in: str) -> int:
    """Print a subspace model's sizes."""
    model = context.read(model_in, SgmmModel.read).sgmm
    facts = {"pdfs": model.states, "groups": len(model.group_offsets) - 1, "dimension": model.dim}
    for name, value in (facts | model.summary()).items():
        print(name.replace("_", " "), value)
    return 0
