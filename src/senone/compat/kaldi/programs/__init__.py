"""Stand-ins for Kaldi's programs.

Each is a function whose first argument is a `Context`, whose other positional arguments are the
program's, and whose keyword arguments are its options. It returns the exit status.
"""

from __future__ import annotations

from typing import NamedTuple


class Program(NamedTuple):
    """`worth_replacing`: it beats Kaldi's own in a recipe, for all the time Python takes to
    start, or the packaged Kaldi lacks it.
    """

    module: str
    worth_replacing: bool


PROGRAMS = {
    "acc-tree-stats": Program("tree_stats", True),
    "sum-tree-stats": Program("tree_stats", True),
    "cluster-phones": Program("trees", False),
    "compile-questions": Program("trees", False),
    "build-tree": Program("trees", True),
    "gmm-init-model": Program("trees", False),
    "gmm-acc-stats-ali": Program("accumulate", True),
    "gmm-sum-accs": Program("estimate", False),
    "gmm-est": Program("estimate", False),
    "gmm-mixup": Program("estimate", False),
    "gmm-align-compiled": Program("align", True),
    "gmm-compute-likes": Program("align", True),
    "init-ubm": Program("background", True),
    "gmm-gselect": Program("background", True),
    "fgmm-global-to-gmm": Program("background", True),
    "fgmm-global-acc-stats": Program("background", True),
    "fgmm-global-sum-accs": Program("background", True),
    "fgmm-global-est": Program("background", True),
    "sgmm2-init": Program("sgmm_estimate", True),
    "sgmm2-sum-accs": Program("sgmm_estimate", True),
    "sgmm2-est": Program("sgmm_estimate", True),
    "sgmm2-info": Program("sgmm_estimate", True),
    "sgmm2-gselect": Program("sgmm_frames", True),
    "sgmm2-align-compiled": Program("sgmm_frames", True),
    "sgmm2-acc-stats": Program("sgmm_frames", True),
    "sgmm2-est-spkvecs": Program("sgmm_frames", True),
    "sgmm2-post-to-gpost": Program("sgmm_frames", True),
    "sgmm2-acc-stats-gpost": Program("sgmm_frames", True),
    "acc-lda": Program("transforms", True),
    "gmm-acc-mllt": Program("transforms", True),
}
