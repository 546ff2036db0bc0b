"""The model file: safetensors arrays, with the structure that holds them as JSON."""

from __future__ import annotations

import dataclasses
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from senone.adaptation import Eigenvoices, Fmllr
from senone.emissions import DiagonalGmms, SubspaceGmm
from senone.emissions.background import Background
from senone.emissions.full import FullGmm
from senone.errors import InputError, require
from senone.features import FrontEnd, Mfcc, Projection
from senone.formats.files import PathLike, replacing
from senone.hmm import Hmms, Pauses, StateMap, Window
from senone.model.model import Model
from senone.model.record import Pass, TrainingRecord
from senone.phonology import Lexicon, PhoneSet

FORMAT_VERSION = 1

# The only types that a file can ask for. Their names and fields are part of the format.
_TYPES = {
    kind.__name__: kind
    for kind in (
        *(Model, TrainingRecord, Pass, FrontEnd, Mfcc, Projection, Lexicon, PhoneSet),
        *(Hmms, Pauses, StateMap, Window, DiagonalGmms, Fmllr, Eigenvoices),
        *(SubspaceGmm, Background, FullGmm),
    )
}
_Arrays = dict[str, np.ndarray]


def save(model: Model, path: PathLike) -> None:
    arrays: _Arrays = {}
    structure = json.dumps(_flatten(model, "model", arrays), allow_nan=False)
    arrays["structure"] = np.frombuffer(structure.encode(), np.uint8)
    # One key, because safetensors writes several in an order that changes from run to run.
    header = {"senone": json.dumps({"version": FORMAT_VERSION, "crc32": checksum(arrays)})}
    data = safetensors.numpy.save(arrays, header)
    with replacing(path, durable=True) as stream:
        stream.write(data)


def load(path: PathLike) -> Model:
    require(Path(path).is_file(), f"{path}: no such model file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("senone", "null"))
            require(header, "it has no senone header")
            if header["version"] != FORMAT_VERSION:
                raise InputError(f"it has format version {header['version']}; upgrade senone")
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        require(header["crc32"] == checksum(arrays), "its contents do not match its checksum")
        model = _build(json.loads(arrays["structure"].tobytes()), arrays)
        require(isinstance(model, Model), "it holds something else")
    except (
        *(safetensors.SafetensorError, ValueError, LookupError, TypeError),
        *(AttributeError, OverflowError, RecursionError),
    ) as error:
        raise InputError(f"{path}: not a usable senone model ({error})") from None
    return model  # type: ignore[no-any-return]


def checksum(arrays: _Arrays) -> int:
    total = 0
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), total)
        total = zlib.crc32(array.data, total)
    return total


def fingerprint(parts: tuple[object, ...]) -> str:
    """A digest of some of a model's parts."""
    import hashlib

    arrays: _Arrays = {}
    structure = json.dumps(_flatten(parts, "parts", arrays)).encode()
    return hashlib.sha256(structure + safetensors.numpy.save(arrays)).hexdigest()


def _flatten(value: object, name: str, arrays: _Arrays) -> object:
    if isinstance(value, np.ndarray):
        require(np.isfinite(value).all(), f"{name} is not finite")
        arrays[name] = np.ascontiguousarray(value)
        return {"array": name}
    if dataclasses.is_dataclass(value):
        fields = {
            field.name: _flatten(getattr(value, field.name), f"{name}.{field.name}", arrays)
            for field in dataclasses.fields(value)
        }
        return {"type": type(value).__name__, "fields": fields}
    if isinstance(value, tuple) and value and not isinstance(value[0], str):
        return [_flatten(item, f"{name}.{i}", arrays) for i, item in enumerate(value)]
    return value


def _build(value: Any, arrays: _Arrays) -> Any:
    if isinstance(value, list):
        plain = value and isinstance(value[0], str)
        return tuple(value if plain else (_build(item, arrays) for item in value))
    if not isinstance(value, dict):
        return value
    if "array" in value:
        array = arrays[value["array"]]
        require(np.isfinite(array).all(), f"{value['array']} is not finite")
        array.flags.writeable = False
        return array
    return _TYPES[value["type"]](**{k: _build(v, arrays) for k, v in value["fields"].items()})
