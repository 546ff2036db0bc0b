"""Topologies and transition models."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senone.arrays import Floats, Ints, offsets_of, owners, ranges
from senone.errors import require
from senone.formats.kaldi.streams import Reader, Writer

MOST_PHONES = 65535
_MOST_STATES = 1000

TRANSITION = np.dtype(
    [
        *((name, "i4") for name in ("row", "phone", "state", "target", "pdf", "pdf_class")),
        ("is_loop", "?"),
        ("is_exit", "?"),
        ("prior", "f8"),
    ]
)


class HmmState(NamedTuple):
    """The classes are -1 if the state does not emit. Transitions are (target, probability)."""

    forward_class: int
    loop_class: int
    transitions: tuple[tuple[int, float], ...]


Hmm = tuple[HmmState, ...]
Topologies = dict[int, Hmm]  # by phone


def class_count(hmm: Hmm) -> int:
    return 1 + max(max(state.forward_class, state.loop_class) for state in hmm)


def _has_loop_classes(topologies: Topologies) -> bool:
    return any(s.forward_class != s.loop_class for hmm in topologies.values() for s in hmm)


def read_topologies(reader: Reader) -> Topologies:
    reader.expect("<Topology>")
    topologies = (_binary_topologies if reader.binary else _text_topologies)(reader)
    reader.check(topologies and 0 < min(topologies) <= max(topologies) <= MOST_PHONES, "bad phones")
    for hmm in set(topologies.values()):
        reader.check(
            len(hmm) > 1
            and not hmm[-1].transitions
            and all(-1 <= number < _MOST_STATES for state in hmm for number in state[:2])
            and all(0 <= to < len(hmm) and 0 < p < 2 for s in hmm for to, p in s.transitions),
            "an HMM has a class, a transition or a last state that is out of range",
        )
    return topologies


def _binary_topologies(reader: Reader) -> Topologies:
    phones, places = reader.integer_vector(), reader.integer_vector()
    count = reader.integer()
    if two_classes := count == -1:
        count = reader.size(MOST_PHONES)

    def state() -> HmmState:
        forward = reader.integer()
        loop = reader.integer() if two_classes else forward
        moves = range(reader.size(_MOST_STATES))
        return HmmState(forward, loop, tuple((reader.integer(), reader.real()) for _ in moves))

    hmms = [tuple(state() for _ in range(reader.size(_MOST_STATES))) for _ in range(count)]
    reader.expect("</Topology>")
    known = all(0 <= p < len(places) and 0 <= places[p] < count for p in phones)
    reader.check(known, "a phone has no topology")
    return {phone: hmms[places[phone]] for phone in phones.tolist()}


def _text_topologies(reader: Reader) -> Topologies:
    topologies: Topologies = {}
    while (token := reader.token()) == "<TopologyEntry>":
        reader.expect("<ForPhones>")
        phones = []
        while (token := reader.token()).isdecimal():
            phones.append(int(token[:20]))
        reader.check(token == "</ForPhones>", f"expected a phone's number, found {token[:30]!r}")
        states: list[HmmState] = []
        while (token := reader.token()) == "<State>":
            reader.check(reader.integer() == len(states), "states must be numbered in order")
            states.append(_text_state(reader))
        reader.check(token == "</TopologyEntry>", f"expected <State>, found {token[:30]!r}")
        reader.check(not topologies.keys() & phones, "a phone has two topologies")
        topologies |= dict.fromkeys(phones, tuple(states))
    reader.check(token == "</Topology>", f"expected <TopologyEntry>, found {token[:30]!r}")
    return topologies


def _text_state(reader: Reader) -> HmmState:
    forward, loop, moves = -1, -1, []
    while (token := reader.token()) != "</State>":
        if token == "<Transition>":
            moves.append((reader.integer(), reader.real()))
        elif token == "<SelfLoopPdfClass>":
            loop = reader.integer()
        else:
            known = token in ("<PdfClass>", "<ForwardPdfClass>")
            reader.check(known, f"expected </State>, found {token[:30]!r}")
            forward = loop = reader.integer()
    return HmmState(forward, loop, tuple(moves))


def write_topologies(writer: Writer, topologies: Topologies) -> None:
    hmms, two_classes = list(dict.fromkeys(topologies.values())), _has_loop_classes(topologies)
    places = np.full(max(topologies) + 1, -1)
    places[list(topologies)] = [hmms.index(hmm) for hmm in topologies.values()]
    writer.token("<Topology>")
    if writer.binary:
        writer.integer_vector(sorted(topologies))
        writer.integer_vector(places)
        writer.integers([-1, len(hmms)][not two_classes :])
        for hmm in hmms:
            writer.integer(len(hmm))
            for state in hmm:
                writer.integers([*state[: 1 + two_classes], len(state.transitions)])
                for target, probability in state.transitions:
                    writer.integer(target)
                    writer.real(probability)
    else:
        classes = "<ForwardPdfClass> {} <SelfLoopPdfClass> {}" if two_classes else "<PdfClass> {}"
        for place, hmm in enumerate(hmms):
            # validate_lang.pl takes every line that does not start with a tag for a list of phones.
            phones = " ".join(map(str, np.flatnonzero(places == place)))
            writer.token(f"\n<TopologyEntry>\n<ForPhones>\n{phones}\n</ForPhones>")
            for number, state in enumerate(hmm):
                emits = classes.format(*state) if state.forward_class >= 0 else ""
                moves = (f"<Transition> {to} {p:.9g}" for to, p in state.transitions)
                writer.token(f"\n<State> {number} {emits}", *moves, "</State>")
            writer.token("\n</TopologyEntry>")
    writer.newline()
    writer.token("</Topology>")
    writer.newline()


@dataclass(frozen=True, eq=False)
class TransitionModel:
    """tuples (n, 4: phone, HMM state, forward pdf, self-loop pdf), in order. Their transitions are
    numbered in turn from 1, and those numbers index `log_probabilities` and `transitions`.
    """

    topologies: Topologies
    tuples: Ints
    log_probabilities: Floats

    def __post_init__(self) -> None:
        require(
            len(self.log_probabilities) == len(self.transitions)
            and (self.log_probabilities <= 1e-3).all(),
            "the transition probabilities do not fit the topology",
        )

    @staticmethod
    def untrained(topologies: Topologies, tuples: Ints) -> TransitionModel:
        return TransitionModel(
            topologies, tuples, np.log(_transitions(topologies, tuples)["prior"])
        )

    @cached_property
    def transitions(self) -> NDArray[np.void]:
        """A TRANSITION record for each number. `row` is in `tuples`; number 0 has pdf -1."""
        return _transitions(self.topologies, self.tuples)

    @property
    def pdfs(self) -> int:
        return int(self.tuples[:, 2:].max()) + 1


def _transitions(topologies: Topologies, tuples: Ints) -> NDArray[np.void]:
    states = [(p, k, s, len(hmm)) for p, hmm in topologies.items() for k, s in enumerate(hmm)]
    places = {(phone, number): place for place, (phone, number, *_) in enumerate(states)}
    own = np.array([places.get(pair, -1) for pair in zip(*tuples[:, :2].T.tolist(), strict=True)])
    require(len(own) and min(own.min(), tuples.min()) >= 0, "a phone or state has no topology")
    templates = np.array(
        [
            (0, phone, k, to, 0, state[1] if to == k else state[0], to == k, to == size - 1, prior)
            for phone, k, state, size in states
            for to, prior in state.transitions
        ],
        TRANSITION,
    )
    counts = np.array([len(state.transitions) for _, _, state, _ in states])
    table = templates[ranges(offsets_of(counts)[own], counts[own])]
    table["row"] = owners(offsets_of(counts[own]))
    table["pdf"] = tuples[table["row"], 2 + table["is_loop"]]
    return np.append(np.array((-1, 0, 0, 0, -1, -1, False, False, 1), TRANSITION), table)


def read_transition_model(reader: Reader) -> TransitionModel:
    reader.expect("<TransitionModel>")
    topologies, kind = read_topologies(reader), reader.token()
    reader.check(kind in ("<Triples>", "<Tuples>"), f"expected <Triples>, found {kind[:30]!r}")
    width = 3 if kind == "<Triples>" else 4
    tuples = reader.integers(width * reader.size()).reshape(-1, width)[:, [0, 1, 2, -1]]
    reader.expect(kind.replace("<", "</"), "<LogProbs>")
    log_probabilities = reader.vector().astype(float)
    reader.expect("</LogProbs>", "</TransitionModel>")
    return TransitionModel(topologies, tuples, log_probabilities)


def write_transition_model(writer: Writer, model: TransitionModel) -> None:
    kind, width = ("Tuples", 4) if _has_loop_classes(model.topologies) else ("Triples", 3)
    writer.token("<TransitionModel>")
    write_topologies(writer, model.topologies)
    writer.token(f"<{kind}>")
    writer.integer(len(model.tuples))
    writer.integers(model.tuples[:, :width])
    writer.token(f"</{kind}>", "<LogProbs>")
    writer.vector(model.log_probabilities)
    writer.token("</LogProbs>", "</TransitionModel>")
    writer.newline()
