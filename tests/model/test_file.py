import contextlib
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import senone
from senone.model import file
from support import corruptions, spoken


def test_a_loaded_model_saves_and_aligns_the_same(model, model_file, tmp_path):
    loaded = senone.load(model_file)
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model_file.read_bytes()
    assert senone.Aligner(loaded).align(*spoken()) == senone.Aligner(model).align(*spoken())
    assert loaded.training.phone_frames.sum() == loaded.training.frames


def test_a_damaged_file_is_never_loaded_as_another_model(model, model_file, tmp_path, rng):
    for data in corruptions(model_file.read_bytes(), rng, 60):
        (tmp_path / "bad").write_bytes(data)
        with contextlib.suppress(senone.InputError):
            senone.load(tmp_path / "bad").save(tmp_path / "bad")
            assert (tmp_path / "bad").read_bytes() == model_file.read_bytes()


def test_other_files_are_named(model, tmp_path, monkeypatch):
    safetensors.numpy.save_file({"a": np.zeros(1)}, tmp_path / "other")
    with pytest.raises(senone.InputError, match=r"other: .* no senone header"):
        senone.load(tmp_path / "other")
    with monkeypatch.context() as patch:
        patch.setattr(file, "FORMAT_VERSION", 99)
        model.save(tmp_path / "future")
    with pytest.raises(senone.InputError, match="version 99; upgrade"):
        senone.load(tmp_path / "future")


# Tiny models of the demo's speech, with the start of "you" as each found it when it was made.
KEPT = {"1-subspace": 0.48, "1-ported": 0.47, "1-semi-continuous": 0.47, "1-discrete": 0.48}
FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize(("name", "start"), KEPT.items())
def test_a_file_of_each_format_version_opens_whole(name, start, tmp_path):
    model = senone.load(FORMATS / f"{name}.senone")
    aligner = senone.Aligner(model, timing=senone.Timing(refine=False))
    assert aligner.align(*spoken("auth-thankyou")).words[1].start == pytest.approx(start, abs=0.021)
    model.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (FORMATS / f"{name}.senone").read_bytes()


def test_the_kept_files_have_every_type_of_the_format():
    kept = b"".join(path.read_bytes() for path in FORMATS.glob(f"{file.FORMAT_VERSION}-*"))
    assert not [kind for kind in file.TYPES if f'"type": "{kind.__name__}"'.encode() not in kept]
