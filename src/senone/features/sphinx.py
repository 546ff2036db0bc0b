"""The features that PocketSphinx computes, and the options that make it compute them."""

from __future__ import annotations

import numpy as np

from senone.errors import require
from senone.features.front_end import FrontEnd, Projection
from senone.features.mfcc import Mfcc

# Sphinx's `1s_c_d_dd`, over frames t - 3 to t + 3: the frame, and two plain differences.
_TAPS = np.array([[0, 0, 0, 1, 0, 0, 0], [0, -1, 0, 0, 0, 1, 0], [1, 0, -1, 0, -1, 0, 1]])


def sphinx_front_end(sample_rate: int = 16000) -> FrontEnd:
    """39 features a frame, from the bands that Sphinx's wideband or telephone models use."""
    bands, low, high = (25, 130.0, 6800.0) if sample_rate >= 16000 else (15, 200.0, 3500.0)
    mfcc = Mfcc(
        sample_rate,
        bands=bands,
        low=low,
        high=high,
        # A lifter changes no score, and PocketSphinx rounds large variances coarsely.
        lifter=0.0,
        window="hamming",
        remove_offset=False,
        dither=0.0,
        snip_edges=True,
        dialect="sphinx",
    )
    return FrontEnd(mfcc, _differences(mfcc.cepstra))


def _differences(dim: int) -> Projection:
    return Projection(3, 3, np.pad(np.kron(_TAPS, np.eye(dim)), ((0, 0), (0, 1))))


def sphinx_options(front_end: FrontEnd) -> dict[str, object]:
    """The contents of feat.params for a front end, which is refused if Sphinx has none like it."""
    mfcc, projection = front_end.mfcc, front_end.projection
    rate = round(mfcc.sample_rate / mfcc.shift)
    require(
        (mfcc.dialect, mfcc.window, mfcc.dither, mfcc.snip_edges) == ("sphinx", "hamming", 0, True)
        # Sphinx counts whole frames a second, and halves the lifter as an integer.
        and int(mfcc.sample_rate / rate + 0.5) == mfcc.shift
        and mfcc.lifter % 2 == 0,
        "PocketSphinx cannot compute this model's cepstra; "
        "train with --front-end sphinx --until tri",
    )
    require(
        projection.left == projection.right
        and np.array_equal(projection.matrix, _differences(mfcc.cepstra).matrix),
        "PocketSphinx cannot apply this model's feature transform (LDA, or other deltas); "
        "train with --front-end sphinx --until tri",
    )
    return {
        "samprate": mfcc.sample_rate,
        "frate": rate,
        "wlen": mfcc.length / mfcc.sample_rate,
        "alpha": mfcc.preemphasis,
        "remove_dc": "yes" if mfcc.remove_offset else "no",
        "nfilt": mfcc.bands,
        "lowerf": mfcc.low,
        "upperf": mfcc.top,
        "round_filters": "no",
        "unit_area": "no",
        "remove_noise": "no",
        "dither": "no",
        "transform": "dct",
        "ncep": mfcc.cepstra,
        "ceplen": mfcc.cepstra,
        "lifter": int(mfcc.lifter),
        "feat": "1s_c_d_dd",
        "cmn": "batch",
        "varnorm": "no",
        "agc": "none",
    }
