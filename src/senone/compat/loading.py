"""Opening whatever serves as a model."""

from __future__ import annotations

from pathlib import Path

from senone.formats.files import PathLike
from senone.model import Model, file


def load(path: PathLike) -> Model:
    """A senone model file, a Kaldi model folder, or an MFA acoustic model, zipped or not."""
    place = Path(path)
    if place.is_dir():
        if not any(place.glob("meta.*")) and not (place / "acoustic").is_dir():
            from senone.compat.kaldi.folders import load_folder

            return load_folder(place)
    elif not _is_zip(place):
        return file.load(place)
    from senone.compat.mfa import load_mfa

    return load_mfa(place)


def _is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(4) in (b"PK\3\4", b"PK\5\6")
