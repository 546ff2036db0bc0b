import contextlib
import json
import zipfile

import numpy as np
import pytest
import soundfile

import senone
from senone.compat import mfa
from senone.formats.textgrids import read_textgrid
from senone.search.scoring import boundary_errors
from support import corruptions


@pytest.mark.parametrize(
    ("options", "least", "most"), [(["--adapt", "none"], 0.99, 1), ([], 0.9, 0.95)]
)
def test_alignments_agree_with_mfas_own(cli, shared, tmp_path, options, least, most):
    """MFA 3.3.9 made the reference in one pass. Its own second pass would keep 92% of it."""
    folder = shared / "formats/mfa/an4"
    command = ["align", folder / "model.zip", shared / "corpora/an4/test", "-o", tmp_path, *options]
    assert "--lexicon" in cli(*command)[2]
    assert cli(*command, "--lexicon", folder / "lexicon.txt")[0] == 0
    errors = []
    for path in folder.glob("aligned/*/*.TextGrid"):
        ours = read_textgrid(tmp_path / path.relative_to(folder / "aligned"))
        errors += boundary_errors(read_textgrid(path)["words"], ours["words"])
    assert len(errors) == 2 * 773
    assert least <= np.mean(np.array(errors) < 0.0101) <= most


@pytest.mark.parametrize(
    ("name", "lexicon"),
    [
        ("mono_model", "test_acoustic.txt"),
        ("acoustic_g2p_output_model", "english_us_mfa_reduced.dict"),
    ],
)
def test_older_models_align(shared, name, lexicon):
    folder = shared / "formats/mfa"
    model = senone.load(folder / f"{name}.zip")
    entries = senone.Lexicon.load(folder / lexicon).entries()
    known = senone.Lexicon.from_entries(
        e for e in entries if set(e.phones) <= set(model.phones.symbols)
    )
    text = (folder / "acoustic_corpus.lab").read_text()
    words = (
        senone.Aligner(model, known)
        .align(*soundfile.read(folder / "acoustic_corpus.wav"), text)
        .words
    )
    assert "".join(word.label for word in words) == "".join(text.split())
    assert model.phones.numbers.max() == len(model.hmms.classes) - 1


@pytest.fixture
def rezip(shared, tmp_path):
    def write(changes):
        with zipfile.ZipFile(shared / "formats/mfa/mono_model.zip") as old:
            files = {name: old.read(name) for name in old.namelist()} | changes
        with zipfile.ZipFile(tmp_path / "model.zip", "w", zipfile.ZIP_DEFLATED) as new:
            for name, data in files.items():
                new.writestr(name, data)
        return tmp_path / "model.zip"

    return write


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"mono_model/meta.json": json.dumps({"features": {"use_pitch": True}})}, "needs pitch"),
        ({"mono_model/meta.json": json.dumps({"features": {"type": "plp"}})}, "needs plp features"),
        ({"mono_model/meta.json": "[1"}, "metadata"),
        ({"mono_model/meta.yaml": "!!python/object/apply:os.getcwd []"}, "metadata"),
        ({"mono_model/meta.yaml": "phones: [a]"}, "names its 171 phones"),
        ({"../escaped": "x"}, "outside its folder"),
        ({"mono_model/padding": bytes(3_000_000)}, "unpacks to"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(rezip, monkeypatch, changes, problem):
    monkeypatch.setattr(mfa, "MOST_BYTES", 2_000_000)
    with pytest.raises(senone.InputError, match=problem):
        senone.load(rezip(changes))


def test_a_corrupt_zip_loads_whole_or_not_at_all(rezip, rng):
    path = rezip({})
    for data in corruptions(path.read_bytes()[::-1], rng, 60):
        path.write_bytes(data[::-1])
        with contextlib.suppress(senone.InputError):
            assert senone.load(path).emissions.states == 132
