"""The model file: safetensors arrays, with the structure that holds them as JSON."""

from __future__ import annotations

import dataclasses
import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from senone.adaptation import Eigenvoices, Fmllr
from senone.emissions import DiagonalGmms, SubspaceGmm
from senone.emissions.background import Background
from senone.emissions.codebook import Codebook, Discrete, SemiContinuous
from senone.emissions.full import FullGmm
from senone.errors import InputError, require
from senone.features import FrontEnd, Mfcc, Projection
from senone.formats.files import PathLike, replacing
from senone.hmm import Hmms, Pauses, StateMap, Window
from senone.model.letters import LetterRules
from senone.model.model import Model
from senone.model.record import Mapped, Pass, TrainingRecord, TyingRecord
from senone.phonology import Lexicon, PhoneSet
from senone.phonology.polyphones import Coverage, Polyphones

FORMAT_VERSION = 1

# The only types that a file can ask for. Their names and fields are part of the format.
TYPES: tuple[type, ...] = (
    *(Model, FrontEnd, Mfcc, Projection, Lexicon, PhoneSet, LetterRules),
    *(TrainingRecord, TyingRecord, Pass, Mapped, Polyphones, Coverage),
    *(Hmms, Pauses, StateMap, Window, DiagonalGmms, Fmllr, Eigenvoices),
    *(SubspaceGmm, Background, FullGmm, Codebook, SemiContinuous, Discrete),
)


def save(value: object, path: PathLike) -> None:
    """A model, or any other value made of arrays, dataclasses, tuples and dictionaries."""
    arrays = _arrays_of(value)
    # One key, because safetensors writes several in an order that changes from run to run.
    header = {"senone": json.dumps({"version": FORMAT_VERSION, "crc32": checksum(arrays)})}
    data = safetensors.numpy.save(arrays, header)
    with replacing(path, durable=True) as stream:
        stream.write(data)


def load(path: PathLike) -> Model:
    model = load_value(path, TYPES)
    require(
        isinstance(model, Model), f"{path}: not a usable senone model (it holds something else)"
    )
    return model  # type: ignore[no-any-return]


def load_value(path: PathLike, types: Iterable[type]) -> Any:
    require(Path(path).is_file(), f"{path}: no such model file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("senone", "null"))
            require(header, "it has no senone header")
            if header["version"] != FORMAT_VERSION:
                raise InputError(f"it has format version {header['version']}; upgrade senone")
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        require(header["crc32"] == checksum(arrays), "its contents do not match its checksum")
        structure = json.loads(arrays["structure"].tobytes())
        return _build(structure, arrays, {kind.__name__: kind for kind in types})
    except (
        *(safetensors.SafetensorError, ValueError, LookupError, TypeError),
        *(AttributeError, OverflowError, RecursionError),
    ) as error:
        raise InputError(f"{path}: not a usable senone model ({error})") from None


def checksum(arrays: dict[str, np.ndarray]) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), total)
        total = zlib.crc32(array.data, total)
    return total


def fingerprint(parts: tuple[object, ...]) -> str:
    """A digest of some of a model's parts."""
    import hashlib

    return hashlib.sha256(safetensors.numpy.save(_arrays_of(parts))).hexdigest()


def _arrays_of(value: object) -> dict[str, np.ndarray]:
    arrays: dict[str, np.ndarray] = {}
    structure = json.dumps(_flatten(value, "model", arrays), allow_nan=False)
    return arrays | {"structure": np.frombuffer(structure.encode(), np.uint8)}


def _flatten(value: object, name: str, arrays: dict[str, np.ndarray]) -> object:
    if isinstance(value, np.ndarray):
        require(np.isfinite(value).all(), f"{name} is not finite")
        arrays[name] = np.ascontiguousarray(value)
        return {"array": name}
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: _flatten(getattr(value, field.name), f"{name}.{field.name}", arrays)
            for field in dataclasses.fields(value)
            if field.metadata.get("saved", True)
        }
        return {"type": type(value).__name__, "fields": fields}
    if isinstance(value, dict):
        return {"keys": list(value), "values": _flatten(tuple(value.values()), name, arrays)}
    if isinstance(value, tuple) and not all(isinstance(item, str) for item in value):
        return {"items": [_flatten(item, f"{name}.{i}", arrays) for i, item in enumerate(value)]}
    return value


def _build(value: Any, arrays: dict[str, np.ndarray], types: dict[str, type]) -> Any:
    if not isinstance(value, dict):
        return tuple(value) if isinstance(value, list) else value
    if "array" in value:
        array = arrays[value["array"]]
        require(np.isfinite(array).all(), f"{value['array']} is not finite")
        array.flags.writeable = False
        return array
    if "items" in value:
        return tuple(_build(item, arrays, types) for item in value["items"])
    if "keys" in value:
        return dict(zip(value["keys"], _build(value["values"], arrays, types), strict=True))
    return types[value["type"]](**{k: _build(v, arrays, types) for k, v in value["fields"].items()})
