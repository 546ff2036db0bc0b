"""cluster-phones, compile-questions, build-tree and gmm-init-model"""

from __future__ import annotations

import numpy as np

from senone.arrays import Ints, Mask
from senone.compat.kaldi.acoustic import GmmModel
from senone.compat.kaldi.options import require_default
from senone.compat.kaldi.programs.running import Context
from senone.compat.kaldi.programs.tree_stats import integer_list, read_stats
from senone.compat.kaldi.trees import as_kaldi_tree, read_state_map, transition_model
from senone.emissions import DiagonalGmms
from senone.errors import require
from senone.formats.kaldi.transitions import MOST_PHONES, Topologies, class_count, read_topologies
from senone.formats.kaldi.trees import (
    PDF_CLASS,
    Questions,
    Root,
    read_phone_sets,
    read_questions,
    read_roots,
    write_questions,
    write_tree,
)
from senone.hmm import StateMap, Window
from senone.tying import ContextStats, Criterion, Tree, grow_tree, learn_questions


def _criterion(stats: ContextStats, floor: float) -> Criterion:
    return Criterion.gaussian(np.full(stats.rows.shape[1] // 2, floor))


def cluster_phones(
    context: Context,
    stats_in: str,
    sets_in: str,
    questions_out: str,
    *,
    context_width: int = 3,
    central_position: int = 1,
    pdf_class_list: str = "1",
    mode: str = "questions",
) -> int:
    """Cluster sets of phones bottom-up; every cluster on the way is a question."""
    require_default("--mode", mode == "questions")
    window = Window(context_width, central_position)
    (stats, floor), sets = (
        read_stats(context, stats_in, window.width),
        read_phone_sets(sets_in, True),
    )
    set_of = np.full(MOST_PHONES + 2, -1)
    for number, phones in enumerate(sets):
        require((set_of[phones] < 0).all(), f"{sets_in}: a phone is in two sets")
        set_of[phones] = number
    used = np.isin(stats.contexts[:, -1], integer_list("--pdf-class-list", pdf_class_list))
    counts, rows = stats.pooled(
        np.where(used, set_of[stats.contexts[:, window.centre]], -1), len(sets)
    )
    require(counts.any(), "no statistics are of these phones and pdf classes")
    masks = learn_questions(counts, rows, _criterion(stats, floor))[::-1]
    lines = [
        " ".join(map(str, np.flatnonzero(np.append(m, False)[set_of])))
        for m in masks
        if not m.all()
    ]
    context.write(
        questions_out,
        lambda writer: writer.parts.extend(f"{line}\n".encode() for line in lines),
        False,
    )
    context.log(f"Wrote questions to {questions_out}")
    return 0


def compile_questions(
    context: Context,
    topology: str,
    questions_in: str,
    questions_out: str,
    *,
    binary: bool = True,
    context_width: int = 3,
    central_position: int = 1,
    num_iters_refine: int = 0,
) -> int:
    """Compile questions about phones, for every position, and add those about pdf classes."""
    window, topologies = (
        Window(context_width, central_position),
        context.read(topology, read_topologies),
    )
    sets = sorted({tuple(sorted(phones)) for phones in read_phone_sets(questions_in, True)})
    require(
        all(len(set(s)) == len(s) for s in sets), f"{questions_in}: a question names a phone twice"
    )
    if {phone for phones in sets for phone in phones} != topologies.keys():
        context.warn("The phones seen in questions differ from those in topology")
    classes: list[Ints] = [
        np.arange(n) for n in range(1, max(map(class_count, topologies.values())))
    ]
    about_phones = {key: [np.array(phones) for phones in sets] for key in range(window.width)}
    questions = Questions({PDF_CLASS: classes, **about_phones}, num_iters_refine)
    context.write(questions_out, lambda writer: write_questions(writer, questions), binary)
    context.log(f"Wrote questions to {questions_out}")
    return 0


def _stub(roots: list[Root], topologies: Topologies, window: Window) -> tuple[StateMap, Mask]:
    """The map that growth starts from, and which of its leaves may be split."""
    rows, splitting = [], list[bool]()
    for root in roots:
        require(
            topologies.keys() >= set(root.phones),
            f"one of the phones {root.phones} has no topology",
        )
        classes = max(class_count(topologies[phone]) for phone in root.phones)
        rows += [
            (p, k, len(splitting) + (0 if root.shared else k))
            for p in root.phones
            for k in range(classes)
        ]
        splitting += [root.split] * (1 if root.shared else classes)
    table = np.array(rows)
    return StateMap.from_table(table[:, :2], table[:, 2], [window.centre, window.width]), np.array(
        splitting
    )


def _mask(sets: list[Ints]) -> Mask:
    mask = np.zeros((len(sets), np.concatenate([[0], *sets]).max() + 1), bool)
    for row, values in zip(mask, sets, strict=True):
        row[values] = True
    return mask


def build_tree(
    context: Context,
    stats_in: str,
    roots_in: str,
    questions_in: str,
    topology: str,
    tree_out: str,
    *,
    binary: bool = True,
    context_width: int = 3,
    central_position: int = 1,
    max_leaves: int = 0,
    thresh: float = 300.0,
    cluster_thresh: float = -1.0,
    round_num_leaves: bool = True,
) -> int:
    """Grow a decision tree, on all cores."""
    window, questions = (
        Window(context_width, central_position),
        context.read(questions_in, read_questions),
    )
    require(
        not questions.refining,
        "senone does not refine questions; compile them with --num-iters-refine=0",
    )
    require(max_leaves > 0 or thresh > 0, "give --max-leaves or a positive --thresh")
    stub, splittable = _stub(
        read_roots(roots_in, True), context.read(topology, read_topologies), window
    )
    stats, floor = read_stats(context, stats_in, window.width)
    context.log(f"Number of separate statistics is {len(stats.counts)}")
    tree = grow_tree(
        stats,
        [_mask(questions.sets.get(key, [])) for key in [*range(window.width), PDF_CLASS]],
        _criterion(stats, floor),
        max_leaves or 2**31,
        roots=stub,
        splittable=splittable,
        min_gain=thresh,
        merge=True if cluster_thresh < 0 else cluster_thresh or False,
        multiple_of=8 if round_num_leaves else 1,
    )
    _report(
        context,
        tree,
        stub.states,
        float(stats.counts.sum()),
        float(stats.counts[splittable[stub(stats.contexts)]].sum()),
    )
    context.write(
        tree_out, lambda writer: write_tree(writer, as_kaldi_tree(window, tree.state_map)), binary
    )
    context.log("Wrote tree")
    return 0


def _report(context: Context, tree: Tree, roots: int, frames: float, split_frames: float) -> None:
    gain, leaves = tree.gains.sum(), roots + len(tree.gains)
    context.log(f"Split {len(tree.gains)} times, #leaves now {leaves}; {tree.stopped}")
    context.detail(
        f"After decision tree split, num-leaves = {leaves}, like-impr = {gain / frames:g} per "
        f"frame over {frames:g} frames."
    )
    context.detail(
        f"Including just phones that were split, improvement is {gain / max(split_frames, 1):g} "
        f"per frame over {split_frames:g} frames."
    )
    context.detail(f"Objf change due to clustering {-tree.merge_loss / frames:g} per frame.")
    context.detail(f"Num-leaves is now {tree.state_map.states}")


def gmm_init_model(
    context: Context,
    tree_in: str,
    stats_in: str,
    topology: str,
    model_out: str,
    *,
    binary: bool = True,
    write_occs: str = "",
    var_floor: float = 0.01,
) -> int:
    """Give each leaf of a tree one Gaussian, from the statistics that the tree was grown on."""
    window, state_map = context.read(tree_in, read_state_map)
    stats = read_stats(context, stats_in, window.width)[0]
    transitions = transition_model(context.read(topology, read_topologies), window, state_map)
    leaves = state_map(stats.contexts)
    require((leaves >= 0).all(), f"{stats_in} has contexts that {tree_in} has no pdf for")
    counts, rows = stats.pooled(leaves, state_map.states)
    for pdf in np.flatnonzero(counts == 0):
        phones = np.unique(transitions.tuples[transitions.tuples[:, 2] == pdf, 0])
        context.warn(
            f"Tree has pdf-id {pdf} with no stats; corresponding phone list: "
            f"{' '.join(map(str, phones))}"
        )
    context.write(
        model_out,
        GmmModel(transitions, DiagonalGmms.from_moments(counts, rows, var_floor)).write,
        binary,
    )
    if write_occs:
        context.write(write_occs, lambda writer: writer.vector(counts), binary)
    context.log("Wrote model.")
    return 0
