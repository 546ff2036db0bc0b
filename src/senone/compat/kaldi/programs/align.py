"""gmm-align-compiled and gmm-compute-likes"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from senone._kernels.search import beam_search
from senone.arrays import Frames, sum_by
from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.options import require_default
from senone.compat.kaldi.programs.features import Features
from senone.compat.kaldi.programs.running import Context
from senone.emissions import Scorer
from senone.errors import require
from senone.formats.kaldi.fsts import FSTS, Fst
from senone.formats.kaldi.transitions import TransitionModel
from senone.formats.kaldi.values import FRAMES, INTEGERS, REALS
from senone.hmm import Graph
from senone.hmm.topology import scaled_costs


class GraphReader:
    """Training graphs leave out the transition probabilities, which change as training goes on."""

    def __init__(
        self, model: TransitionModel, transition_scale: float, self_loop_scale: float
    ) -> None:
        table, probabilities = model.transitions, np.exp(model.log_probabilities)
        staying = sum_by(table["row"] + 1, probabilities * table["is_loop"], len(table))
        leaving = 1 - staying[table["row"] + 1]
        self._costs = scaled_costs(
            probabilities, table["is_loop"], leaving, self_loop_scale, transition_scale
        ).astype(np.float32)
        self._pdfs = np.ascontiguousarray(table["pdf"])

    def graph(self, key: str, fst: Fst) -> Graph:
        numbers = fst.arcs["input"]
        known = numbers.min(initial=0) >= 0 and numbers.max(initial=0) < len(self._pdfs)
        require(known, f"the graph of {key} was compiled with another tree or model")
        sources, targets, finals = fst.sources, fst.arcs["target"], fst.finals
        costs = fst.arcs["cost"] + self._costs[numbers]
        labels = np.where(numbers, numbers, -1)
        if fst.start:
            # Our graphs start at node 0, so the start trades numbers with it.
            sources, targets = (
                x + fst.start * ((x == 0).astype(int) - (x == fst.start))
                for x in (sources, targets)
            )
            finals[[0, fst.start]] = finals[[fst.start, 0]]
        return Graph.from_arrays(sources, targets, self._pdfs[numbers], labels, costs, finals)


def align_all(
    context: Context,
    reader: GraphReader,
    prepare: Callable[[str, Frames], Scorer | None],
    specifiers: tuple[str, str, str, str],
    acoustic_scale: float,
    beams: tuple[float, float],
) -> int:
    """The specifiers are of the graphs, the features, the alignments and their scores."""
    require(
        beams[0] > 0 and (beams[1] == 0 or beams[1] > beams[0]), f"Beams do not make sense: {beams}"
    )
    require(acoustic_scale > 0, "the acoustic scale must be positive")
    graphs, features = context.table(specifiers[0], FSTS), Features(context, specifiers[1])
    write, write_score = (
        context.writer(specifiers[2], INTEGERS),
        context.writer(specifiers[3], REALS),
    )
    done = errors = retried = total_frames = 0
    total_cost = 0.0
    for key, fst in graphs:
        if (frames := features.get(key)) is None or not len(frames) or fst.start < 0:
            context.warn(f"No features, no frames or an empty graph for utterance {key}")
            errors += 1
            continue
        if (scorer := prepare(key, frames)) is None:
            errors += 1
            continue
        graph = reader.graph(key, fst)
        complete, cost, steps, _ = beam_search(graph, scorer, acoustic_scale, beams[0])
        if not complete and beams[1]:
            context.warn(f"Retrying utterance {key} with beam {beams[1]:g}")
            retried += 1
            complete, cost, steps, _ = beam_search(graph, scorer, acoustic_scale, beams[1])
        if not complete:
            context.warn(f"Did not successfully decode file {key}, len = {len(frames)}")
            errors += 1
            continue
        write(key, steps["label"])
        write_score(key, -cost)
        done, total_cost, total_frames = done + 1, total_cost + cost, total_frames + len(frames)
    average = -total_cost / acoustic_scale / max(total_frames, 1)
    context.log(f"Overall log-likelihood per frame is {average:g} over {total_frames} frames.")
    context.log(f"Retried {retried} out of {done + errors} utterances.")
    context.log(f"Done {done}, errors on {errors}")
    return int(not done)


def gmm_align_compiled(
    context: Context,
    model: str,
    graphs: str,
    features: str,
    alignments: str,
    scores: str = "",
    *,
    beam: float = 200.0,
    retry_beam: float = 0.0,
    careful: bool = False,
    acoustic_scale: float = 1.0,
    transition_scale: float = 1.0,
    self_loop_scale: float = 1.0,
) -> int:
    """Align features to training graphs with a GMM acoustic model."""
    require_default("--careful", not careful)
    transitions, gmms = context.read(model, GmmModel.read)
    return align_all(
        context,
        GraphReader(transitions, transition_scale, self_loop_scale),
        lambda key, frames: gmms.prepare(frames),
        (graphs, features, alignments, scores),
        acoustic_scale,
        (beam, retry_beam),
    )


def gmm_compute_likes(context: Context, model: str, features: str, likelihoods: str) -> int:
    """Write every frame's log-likelihood in every state of a GMM acoustic model."""
    gmms, write, done = (
        context.read(model, GmmModel.read).gmms,
        context.writer(likelihoods, FRAMES),
        0,
    )
    for key, frames in Features(context, features):
        write(key, gmms.log_likelihoods(frames, jobs=1) if len(frames) else frames)
        done += 1
    context.log(f"gmm-compute-likes: computed likelihoods for {done} utterances.")
    return 0
