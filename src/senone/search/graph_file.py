"""Keeping a compiled decoding graph, with a fingerprint of all that it was compiled from."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from senone.errors import InputError
from senone.formats.files import PathLike, replacing
from senone.hmm import Graph
from senone.model import Model
from senone.model.file import checksum, fingerprint

_NAMES = ("sources", "targets", "symbols", "labels", "costs", "finals")
_VERSION = 1


class Origin(NamedTuple):
    """`language_model` is a digest of its file."""

    model: str
    language_model: str
    word_cost: float

    @staticmethod
    def of(model: Model, language_model: PathLike | None, word_cost: float) -> Origin:
        """Emissions play no part, so a graph also serves the models adapted from this one."""
        parts = model.phones, model.hmms, model.window, model.state_map, model.words, model.pauses
        digest = (
            hashlib.sha256(Path(language_model).read_bytes()).hexdigest() if language_model else ""
        )
        return Origin(f"{_VERSION}:{fingerprint(parts)}", digest, word_cost)


def save_graph(path: PathLike, graph: Graph, origin: Origin) -> None:
    arrays: dict[str, np.ndarray] = dict(zip(_NAMES, graph.arrays(), strict=True))
    header = {"senone_graph": json.dumps([checksum(arrays), *origin])}
    with replacing(path, durable=True) as stream:
        stream.write(safetensors.numpy.save(arrays, header))


def load_graph(path: PathLike) -> tuple[Graph, Origin]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            expected, *origin = json.loads((file.metadata() or {})["senone_graph"])
            arrays = {name: file.get_tensor(name) for name in _NAMES}
        if checksum(arrays) != expected:
            raise ValueError("its contents do not match its checksum")
        return Graph.from_arrays(*arrays.values()), Origin(*origin)
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{path}: not a usable decoding graph ({error})") from None
