"""An HTK model set as our arrays."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from senone.arrays import Floats, Ints, int32, offsets_of, ranges, sum_by, unique_rows
from senone.emissions import DiagonalGmms
from senone.errors import InputError, require
from senone.formats import htk
from senone.formats.files import PathLike
from senone.formats.questions import from_patterns
from senone.hmm import Hmms, StateMap, Topology, Window
from senone.hmm.state_map import NO_STATE
from senone.phonology.phones import MOST_SYMBOLS, POSITIONS

_TRIPHONE = re.compile(r"(?:([^-]+)-)?(.+?)(?:\+([^+]+))?", re.DOTALL)
_WINDOW = Window(3, 1)


@dataclass(frozen=True, eq=False)
class HtkModel:
    """A context is the numbers of the left, spoken and right phones, then the HMM state, from 0.
    phones[i] has the number i + 1, and 0 is a missing neighbour.

    `kind` names the features. `optional` are the phones, such as sp, that HTK can pass through in
    no time; `hmms` has them as they are when they do take time.
    """

    kind: str
    phones: tuple[str, ...]
    hmms: Hmms
    state_map: StateMap
    emissions: DiagonalGmms
    optional: tuple[str, ...] = ()
    window: Window = _WINDOW

    def states(self, name: str) -> Ints:
        """The tied states of an HMM such as `k-ae+t`, with -1 where it has none."""
        numbers = {phone: number for number, phone in enumerate(("", *self.phones))}
        parts = _parts(name)
        require(set(parts) <= set(numbers), f"{name!r} has a phone that the model lacks")
        context = [numbers[part] for part in parts]
        classes = self.hmms.classes[context[1]]
        return self.state_map(int32([[*context, k] for k in classes[classes >= 0]]).reshape(-1, 4))


def load(folder: PathLike) -> HtkModel:
    """From a folder with hmmdefs and, if the set has them, macros, tiedlist and trees."""
    macros, hmmdefs, tied, trees = (
        Path(folder, n) for n in ("macros", "hmmdefs", "tiedlist", "trees")
    )
    require(hmmdefs.is_file(), f"{folder}: has no file named hmmdefs")
    records = (
        htk.read_models(*([macros] if macros.exists() else []), hmmdefs),
        htk.read_tied_list(tied) if tied.exists() else None,
        htk.read_trees(trees) if trees.exists() else None,
    )
    try:
        return from_records(*records)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from None


def from_records(
    models: htk.ModelSet, tied: Mapping[str, str] | None = None, forest: htk.Forest | None = None
) -> HtkModel:
    """A listed HMM has the states that it is defined with, and any other goes through the trees.

    A phone that is only ever listed alone, and has no tree, is the same in every context. Tied
    states are numbered in the order of their ~s macros, and the unnamed ones follow.
    """
    require(models.hmms, "there are no HMMs")
    tied = {name: name for name in models.hmms} | dict(tied or {})
    if missing := set(tied.values()) - set(models.hmms):
        raise InputError(f"the list has the HMM {min(missing)!r}, which is not defined")
    parts = list(map(_parts, tied))
    phones = sorted({phone for triphone in parts for phone in triphone} - {""})
    require(len(phones) <= MOST_SYMBOLS * POSITIONS, f"{len(phones):,} phones are too many")
    numbers = {phone: number for number, phone in enumerate(("", *phones))}
    triphones = int32([numbers[phone] for triphone in parts for phone in triphone]).reshape(-1, 3)

    hmms, named = list(models.hmms.values()), models.macros.get("s", {})
    in_order = dict.fromkeys([*named.values(), *(state for hmm in hmms for state in hmm.states)])
    states = {state: number for number, state in enumerate(in_order)}
    offsets = offsets_of([len(hmm.states) for hmm in hmms])
    used = int32([states[state] for hmm in hmms for state in hmm.states])
    places = {name: place for place, name in enumerate(models.hmms)}
    physical = int32([places[name] for name in tied.values()])

    pairs = unique_rows(np.stack([triphones[:, 1], physical], 1))[0]
    optional = sorted({phones[p - 1] for p, h in pairs.tolist() if hmms[h].transitions[0, -1]})
    transitions = _transitions(models.hmms, pairs, states, phones)

    lengths = np.diff(offsets)[physical]
    cells = ranges(offsets[physical], lengths)
    contexts = np.column_stack(
        [triphones.repeat(lengths, 0), cells - offsets[physical].repeat(lengths)]
    )
    trees = _Trees(
        phones, transitions, {name: states[state] for name, state in named.items()}, forest
    )
    state_map = trees.state_map(contexts, used[cells])
    # A state that nothing leads to, at the end, would make the two disagree about the count.
    emissions = _gmms(list(states)[: state_map.states])
    return HtkModel(models.kind, tuple(phones), transitions, state_map, emissions, tuple(optional))


def _parts(name: str) -> tuple[str, ...]:
    """The left, spoken and right phones, with "" for a missing one."""
    if not (match := _TRIPHONE.fullmatch(name)):
        raise InputError("an HMM has no name")
    return match.groups("")


def _gmms(states: Sequence[htk.State]) -> DiagonalGmms:
    gaussians = [gaussian for state in states for gaussian in state.gaussians]
    return DiagonalGmms(
        offsets_of([len(state.weights) for state in states]),
        np.concatenate([state.weights for state in states]),
        np.array([gaussian.mean for gaussian in gaussians]),
        np.array([gaussian.variance for gaussian in gaussians]),
    )


def _transitions(
    named: Mapping[str, htk.Hmm], pairs: Ints, states: Mapping[htk.State, int], phones: list[str]
) -> Hmms:
    """From the pairs (n, 2) of a phone and an HMM that it uses.

    Ours depend on the tied state and not the whole triphone, so HMMs that share one are averaged.
    """
    hmms = list(named.items())
    longest = max(len(hmm.states) for hmm in named.values())
    matrices: dict[int, list[Floats]] = {}
    keys, rows = [], []
    for phone, place in pairs.tolist():
        name, hmm = hmms[place]
        entry, matrix, length = hmm.transitions[0], hmm.transitions[1:-1, 1:], len(hmm.states)
        require(entry[1] and not entry[2:-1].any(), f"{name!r} can start past its first state")
        matrix = matrix / matrix.sum(1, keepdims=True)
        alike = matrices.setdefault(phone, [])
        alike.append(matrix)
        require(len(alike[0]) == length, f"the HMMs of {phones[phone - 1]!r} differ in length")
        keys += [(states[state], phone, k) for k, state in enumerate(hmm.states)]
        rows.append(np.zeros((length, longest + 1)))
        rows[-1][:, [*range(length), longest]] = matrix
    topologies: list[Topology | None] = [None] * (len(phones) + 1)
    for phone, alike in matrices.items():
        topologies[phone] = Topology(np.arange(len(alike[0])), np.mean(alike, 0))
    distinct, places = unique_rows(int32(keys))
    totals = sum_by(places, np.vstack(rows), len(distinct))
    probabilities = totals / totals.sum(1, keepdims=True)
    return replace(Hmms.of(topologies), keys=distinct, probabilities=probabilities)


class _Trees:
    """HTK's trees as nodes to graft, each with a column, a row of `masks` and two branches."""

    def __init__(
        self, phones: list[str], hmms: Hmms, states: dict[str, int], forest: htk.Forest | None
    ) -> None:
        self.phones, self.states = phones, states
        self.masks = [np.zeros(len(phones) + 2, bool)]
        self.nodes: list[tuple[int, int, int, int]] = []
        self.roots: dict[tuple[int, int], int] = {}
        self._patterns = forest.questions if forest else {}
        self._tests: dict[str, list[tuple[int, int]]] = {}
        for tree in forest.trees if forest else ():
            key = (phones.index(tree.phone) + 1 if tree.phone in phones else 0, tree.state - 2)
            require(
                0 <= key[1] < (hmms.classes[key[0]] >= 0).sum(),
                f"there is a tree for state {tree.state} of {tree.phone!r}, but no such HMM state",
            )
            self.roots[key] = self._add(tree)

    def _add(self, tree: htk.Tree) -> int:
        """A question about both neighbours becomes a node for each, the second after a no."""
        tests = [self._tests_of(node.question) for node in tree.nodes]
        firsts = (len(self.nodes) + offsets_of([len(listed) for listed in tests])).tolist()

        def target(answer: int | str) -> int:
            if isinstance(answer, int):
                return int(firsts[answer])
            require(answer in self.states, f"a tree has the state {answer!r}, which is not defined")
            return ~self.states[answer]

        for node, listed in zip(tree.nodes, tests, strict=True):
            for count, test in enumerate(listed, 1):
                no = target(node.no) if count == len(listed) else len(self.nodes) + 1
                self.nodes.append((*test, no, target(node.yes)))
        return target(tree.root)

    def _tests_of(self, name: str) -> list[tuple[int, int]]:
        if name not in self._tests:
            question = from_patterns(name, self._patterns[name])
            require(
                not question.patterns,
                f"the question {name!r} has patterns that are not each about one phone",
            )
            self._tests[name] = []
            for offset in (offset for offset in (-1, 0, 1) if offset in question.phones):
                self._tests[name].append((_WINDOW.centre + offset, len(self.masks)))
                self.masks.append(np.pad(question.members(offset, self.phones), 1))
        return self._tests[name]

    def state_map(self, contexts: Ints, states: Ints) -> StateMap:
        """Contexts (n, 4) have states (n); others have what the trees give."""
        roots, pairs = dict(self.roots), contexts[:, 1::2]
        in_context = np.isin(contexts[:, 1], contexts[contexts[:, ::2].any(1), 1])
        for (phone, k), state in zip(
            pairs[~in_context].tolist(), states[~in_context].tolist(), strict=True
        ):
            roots.setdefault((phone, k), ~state)
        if not roots:
            return _table(contexts, states)
        nodes = int32(self.nodes).reshape(-1, 4)
        general = StateMap.from_table(int32(list(roots)), np.arange(len(roots)), [1, 3]).graft(
            int32(list(roots.values())), nodes[:, :2], int32(self.masks), nodes[:, 2:]
        )
        differs = general(contexts) != states
        return (
            _or_else(_table(contexts[differs], states[differs]), general)
            if differs.any()
            else general
        )


def _table(contexts: Ints, states: Ints) -> StateMap:
    columns = [1, 3, 0, 2]  # the spoken phone and the HMM state first, for the fewest nodes
    return StateMap.from_table(contexts[:, columns], states, columns)


def _or_else(first: StateMap, second: StateMap) -> StateMap:
    """The state from `first`, and where it has none, from `second`."""
    values = max(first.partitions.shape[1], second.partitions.shape[1]) - 1
    later = np.where(second.children >= 0, second.children + len(first.nodes), second.children)
    nodes = second.nodes + np.array([0, len(first.partitions), len(first.children)])
    return StateMap(
        int32(np.concatenate([first.nodes, nodes])),
        int32(np.concatenate([first.widened(values), second.widened(values)])),
        int32(
            np.concatenate([np.where(first.children == NO_STATE, later[0], first.children), later])
        ),
    )
