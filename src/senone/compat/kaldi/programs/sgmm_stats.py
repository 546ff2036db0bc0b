"""Our subspace statistics as sgmm2's accumulators, and back."""

from __future__ import annotations

import numpy as np

from senone.arrays import Floats
from senone.emissions import SubspaceGmm
from senone.emissions.subspace.statistics import SubspaceStats
from senone.errors import require
from senone.formats.kaldi.subspace import SgmmAccumulators

# Each of Kaldi's sections: our name for it, and the update flags that call for it.
_SECTIONS = {
    "gamma": ("occupancy", "vwSMNuct"),
    "gamma_c": ("weight_counts", "vwSMNuct"),
    "y": ("pulls", "v"),
    "Y": ("cross", "MS"),
    "S": ("scatter", "S"),
    "Z": ("speaker_cross", "N"),
    "R": ("speaker_scatter", "N"),
    "a": ("boosts", "vw"),
    "t": ("weight_slopes", "u"),
    "U": ("weight_curvatures", "u"),
}


def update_flags(text: str) -> str:
    flags = text.replace("a", "vMNwucSt")
    require(
        set(flags) <= set("vMNwucSt"),
        f"the update flags are v, M, N, w, u, c, S and t, not {text!r}",
    )
    return flags


def _sizes(model: SubspaceGmm) -> list[int]:
    return [
        model.states,
        len(model.group_offsets) - 1,
        *model.projections.shape,
        model.speaker_size,
    ]


def as_accumulators(
    model: SubspaceGmm, stats: SubspaceStats, transitions: Floats, flags: str, has_speakers: bool
) -> SgmmAccumulators:
    sections = {
        name: array
        for name, (ours, needed_by) in _SECTIONS.items()
        if set(flags) & set(needed_by)
        and (array := getattr(stats, ours)).size
        and (name != "a" or has_speakers)
    }
    frames = float(stats.weight_counts.sum())
    return SgmmAccumulators(
        transitions,
        _sizes(model),
        model.group_offsets,
        model.weight_offsets,
        sections,
        stats.log_likelihood,
        frames,
    )


def as_stats(model: SubspaceGmm, accumulators: SgmmAccumulators) -> SubspaceStats:
    (count, dim, size), speakers = model.projections.shape, model.speaker_size
    substates = len(model.vectors)
    shapes = {
        **dict.fromkeys(("gamma", "a"), (substates, count)),
        **dict.fromkeys(("R", "U"), (count, speakers, speakers)),
        "gamma_c": model.substate_weights.shape,
        "y": (substates, size),
        "Y": (count, dim, size),
        "S": (count, dim, dim),
        "Z": (count, dim, speakers),
        "t": (count, speakers),
    }
    sections = accumulators.sections
    require(
        all(array.shape == shapes[name] for name, array in sections.items()),
        "the statistics are of another model",
    )
    arrays = {ours: sections.get(name, np.zeros(0)) for name, (ours, _) in _SECTIONS.items()}
    return SubspaceStats(**arrays, log_likelihood=accumulators.log_likelihood)


def added(one: SgmmAccumulators, other: SgmmAccumulators) -> SgmmAccumulators:
    shapes = [
        [stats.transitions.shape, {k: v.shape for k, v in stats.sections.items()}]
        for stats in (one, other)
    ]
    require(
        shapes[0] == shapes[1], "the statistics are of different models, or for different updates"
    )
    return one._replace(
        transitions=one.transitions + other.transitions,
        sections={name: array + other.sections[name] for name, array in one.sections.items()},
        log_likelihood=one.log_likelihood + other.log_likelihood,
        frames=one.frames + other.frames,
    )
