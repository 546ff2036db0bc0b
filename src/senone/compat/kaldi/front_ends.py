"""The options of Kaldi's feature programs, as our front end and back."""

from __future__ import annotations

from typing import Any

import numpy as np

from senone.compat.kaldi.options import parse_options, require_default
from senone.errors import require
from senone.features import FrontEnd, Mfcc, Projection, deltas, splice

CMVN_OPTIONS = {"norm_means": True, "norm_vars": False}
CONTEXT_OPTIONS = {
    "add-deltas": {"delta_order": 2, "delta_window": 2},
    "splice-feats": {"left_context": 4, "right_context": 4},
}

# Each of compute-mfcc-feats's options: our name for it, and its default.
_MFCC_OPTIONS: dict[str, tuple[str, Any]] = {
    "sample_frequency": ("sample_rate", 16000.0),
    "frame_length": ("frame_length", 25.0),
    "frame_shift": ("frame_shift", 10.0),
    "num_mel_bins": ("bands", 23),
    "num_ceps": ("cepstra", 13),
    "low_freq": ("low", 20.0),
    "high_freq": ("high", 0.0),
    "preemphasis_coefficient": ("preemphasis", 0.97),
    "cepstral_lifter": ("lifter", 22.0),
    "window_type": ("window", "povey"),
    "remove_dc_offset": ("remove_offset", True),
    "dither": ("dither", 1.0),
    "snip_edges": ("snip_edges", True),
    "use_energy": ("use_energy", True),
}
_FIXED = {
    "energy_floor": 0.0,
    "raw_energy": True,
    "htk_compat": False,
    "round_to_power_of_two": True,
}
_WITHOUT_EFFECT = {"allow_downsample": False, "allow_upsample": False, "min_duration": 0.0}


def read_mfcc(words: list[str]) -> Mfcc:
    defaults = {name: default for name, (_, default) in _MFCC_OPTIONS.items()}
    given = parse_options(words, defaults | _FIXED | _WITHOUT_EFFECT)
    for name, value in _FIXED.items():
        require_default(f"--{name.replace('_', '-')}", given[name] == value)
    require(1000 <= given["sample_frequency"] <= 1e6, "the sample frequency is out of range")
    given["sample_frequency"] = int(given["sample_frequency"])
    return Mfcc(**{ours: given[name] for name, (ours, _) in _MFCC_OPTIONS.items()})


def context_projection(program: str, words: list[str], dim: int) -> Projection:
    """What add-deltas or splice-feats does with these options."""
    first, second = parse_options(words, CONTEXT_OPTIONS[program]).values()
    require(0 <= first <= 50 >= second >= (program == "add-deltas"), f"{program}: out of range")
    return (deltas if program == "add-deltas" else splice)(dim, first, second)


def option_files(front_end: FrontEnd) -> tuple[dict[str, str], np.ndarray | None]:
    """The files of options that make these features, and the matrix that goes with them, if any."""
    mfcc, projection = front_end.mfcc, front_end.projection
    require(
        mfcc.dialect == "kaldi", "Kaldi cannot make Sphinx's features; train with --front-end kaldi"
    )
    lines = (
        f"--{name.replace('_', '-')}={getattr(mfcc, ours)}\n"
        for name, (ours, _) in _MFCC_OPTIONS.items()
    )
    files = {
        "mfcc.conf": "".join(lines).lower(),
        "cmvn_opts": "\n" if front_end.subtract_mean else "--norm-means=false\n",
    }
    if np.array_equal(projection.matrix, deltas(mfcc.cepstra).matrix):
        return files, None
    files["splice_opts"] = f"--left-context={projection.left} --right-context={projection.right}\n"
    return files, projection.matrix if projection.matrix[:, -1].any() else projection.matrix[:, :-1]
