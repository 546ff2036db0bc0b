"""acc-tree-stats and sum-tree-stats"""

from __future__ import annotations

from functools import partial

import numpy as np

from senone.arrays import Ints, Mask, offsets_of
from senone.compat.kaldi.programs.batches import Batches, checked, runs
from senone.compat.kaldi.programs.running import Context
from senone.errors import InputError, require
from senone.formats.kaldi.transitions import MOST_PHONES, TransitionModel, read_transition_model
from senone.formats.kaldi.tree_stats import TreeStats, read_tree_stats, write_tree_stats
from senone.formats.kaldi.trees import read_phone_sets
from senone.formats.kaldi.values import INTEGERS
from senone.hmm import Window
from senone.tying import ContextStats


def integer_list(flag: str, text: str) -> list[int]:
    try:
        return [int(field) for field in text.split(":") if field]
    except ValueError:
        raise InputError(f"{flag} takes numbers with colons between them, not {text!r}") from None


def read_stats(context: Context, name: str, width: int | None) -> tuple[ContextStats, float]:
    """The statistics, and their variance floor."""
    stats = context.read(name, partial(read_tree_stats, width=width))
    return ContextStats(stats.contexts, stats.counts, stats.rows), stats.variance_floor


def _write_stats(
    context: Context, name: str, stats: ContextStats, floor: float, binary: bool
) -> None:
    record = TreeStats(stats.contexts, stats.counts, stats.rows, floor)
    context.write(name, lambda writer: write_tree_stats(writer, record), binary)


def _phone_ends(numbers: Ints, model: TransitionModel) -> Mask | None:
    """Which frames end a phone; None if the alignment is malformed."""
    table = model.transitions
    rows, loops, ends = table["row"][numbers], table["is_loop"][numbers], table["is_exit"][numbers]
    changes = np.append(rows[1:] != rows[:-1], True)
    # Graphs usually put a state's self-loops after the transition out of it.
    if (loops & changes).any():
        is_last = np.append(~loops[1:], True)
        ends = np.zeros_like(ends) if loops[0] else is_last & ends[~loops][np.cumsum(~loops) - 1]
    phones = table["phone"][numbers]
    return ends if ends[-1] and (ends[:-1] | (phones[1:] == phones[:-1])).all() else None


def acc_tree_stats(
    context: Context,
    model: str,
    features: str,
    alignments: str,
    stats_out: str,
    *,
    binary: bool = True,
    var_floor: float = 0.01,
    ci_phones: str = "",
    context_width: int = 3,
    central_position: int = 1,
    phone_map: str = "",
) -> int:
    """Accumulate statistics for building a tree."""
    transitions, window = (
        context.read(model, read_transition_model),
        Window(context_width, central_position),
    )
    table, renamed = transitions.transitions, np.arange(MOST_PHONES + 1)
    for pair in read_phone_sets(phone_map, allow_commands=True) if phone_map else ():
        require(len(pair) == 2, f"{phone_map}: expected two phones on each line")
        renamed[pair[0]] = pair[1]
    batches, total = Batches(context, features, alignments, INTEGERS), None
    for batch in batches:
        found = [
            _phone_ends(checked(numbers, transitions), transitions) for numbers in batch.labels
        ]
        for key, ends in zip(batch.keys, found, strict=True):
            if ends is None:
                context.warn(f"The alignment of {key} appears to be bad, not using it")
        sizes = [len(numbers) for numbers in batch.labels]
        marks = [
            np.arange(1, n + 1) == n if e is None else e for n, e in zip(sizes, found, strict=True)
        ]
        numbers, last_frames = np.concatenate(batch.labels), np.flatnonzero(np.concatenate(marks))
        utterance = np.searchsorted(offsets_of(sizes), last_frames, "right") - 1
        phones = renamed[table["phone"][numbers[last_frames]]]
        around = window.around(
            phones, utterance, np.isin(phones, integer_list("--ci-phones", ci_phones))
        )
        classes = table["pdf_class"][numbers]
        starts, lengths = runs(classes, last_frames[:-1] + 1)
        phone = np.searchsorted(last_frames, starts)
        good = np.array([ends is not None for ends in found])[utterance[phone]]
        contexts = np.column_stack([around[phone], classes[starts]])
        stats = ContextStats.accumulate(
            batch.frames, contexts[good], starts[good], lengths[good], 1
        )
        total = stats if total is None else total + stats
    total = total or ContextStats(np.zeros((0, 1), int), np.zeros(0), np.zeros((0, 2)))
    _write_stats(context, stats_out, total, float(np.float32(var_floor)), binary)
    context.log(
        f"Accumulated stats for {batches.done} files, {batches.missing} failed due to no "
        f"alignment, {batches.mismatched} failed for other reasons."
    )
    context.log(f"Number of separate stats (context-dependent states) is {len(total.counts)}")
    return int(not batches.done)


def sum_tree_stats(
    context: Context, stats_out: str, stats_in: str, *more: str, binary: bool = True
) -> int:
    """Sum statistics for building a tree."""
    total, floor = read_stats(context, stats_in, None)
    for name in more:
        total += read_stats(context, name, total.contexts.shape[1] - 1)[0]
    _write_stats(context, stats_out, total, floor, binary)
    context.log(f"Wrote summed accs ( {len(total.counts)} individual stats)")
    return 0
