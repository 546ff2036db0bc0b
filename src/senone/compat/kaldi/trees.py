"""Kaldi's trees as our state maps, and the transition model that a tree implies."""

from __future__ import annotations

from functools import cache
from itertools import product

import numpy as np

from senone.errors import require
from senone.formats.kaldi.streams import Reader
from senone.formats.kaldi.transitions import Topologies, TransitionModel
from senone.formats.kaldi.trees import KaldiTree, read_tree
from senone.hmm import StateMap, Window


def read_state_map(reader: Reader) -> tuple[Window, StateMap]:
    width, centre, *arrays = read_tree(reader)
    return Window(width, centre), StateMap(*arrays)


def as_kaldi_tree(window: Window, state_map: StateMap) -> KaldiTree:
    return KaldiTree(
        window.width, window.centre, state_map.nodes, state_map.partitions, state_map.children
    )


def transition_model(
    topologies: Topologies, window: Window, state_map: StateMap
) -> TransitionModel:
    """Untrained, with a tuple for each pdf that each state of each phone can have."""

    @cache
    def pdfs(phone: int, pdf_class: int) -> list[int]:
        reached = state_map.reachable({window.centre: phone, window.width: pdf_class})
        found = sorted(~at for at in reached if at < 0)
        require(found, f"the tree has no pdf for phone {phone}; is the topology another tree's?")
        return found

    tuples = []
    for phone, hmm in sorted(topologies.items()):
        for number, (forward, loop, _) in enumerate(hmm):
            if forward == loop >= 0:
                tuples += [(phone, number, pdf, pdf) for pdf in pdfs(phone, forward)]
            elif forward >= 0:
                # Some of these pairs may never meet in one context, which does no harm.
                tuples += [
                    (phone, number, *p) for p in product(pdfs(phone, forward), pdfs(phone, loop))
                ]
    return TransitionModel.untrained(topologies, np.array(tuples, np.int32))
