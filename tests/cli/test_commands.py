import json
import os
import pty
import subprocess
import sys
from unittest.mock import ANY

import numpy as np
import pytest
import soundfile

from senone.formats.textgrids import read_textgrid
from support import DEMO, read_status, small_corpus, spoken

SENONE = [sys.executable, "-m", "senone"]


def test_the_demo_trains_recognises_and_aligns(cli, tmp_path):
    status, out, _ = cli("demo", "-o", tmp_path)
    assert status == 0
    assert float(out.split("WER ")[1].split("%")[0]) < 10
    assert len(list(tmp_path.glob("aligned/*/*.TextGrid"))) == len(list(DEMO.glob("test/*/*.lab")))
    assert "cross-validated" in (tmp_path / "report.html").read_text()


@pytest.fixture
def messy(tmp_path):
    """A corpus, its good ids, and what each bad id's reason must mention."""
    good, (samples, rate, text) = small_corpus(tmp_path / "corpus"), spoken()
    folder = tmp_path / "corpus/a b"
    folder.mkdir()
    reasons = {
        "empty": "empty",
        "junk": "cannot be read",
        "hollow": "no samples",
        "nan": "NaN",
        "silent": "silent",
        "short": "too long for its audio",
        "alone": "no transcript",
        "blank": "no words",
        "latin": "--encoding",
    }
    sounds = {"hollow": [], "nan": samples * np.nan, "silent": 0 * samples, "short": samples[:4000]}
    for name in [*reasons, "odd"]:
        soundfile.write(folder / f"{name}.wav", sounds.get(name, samples), rate, "FLOAT")
        (folder / f"{name}.lab").write_text(text)
    (folder / "empty.wav").write_bytes(b"")
    (folder / "junk.wav").write_bytes(b"RIFF junk")
    (folder / "._odd.wav").write_bytes(b"junk")
    (folder / "alone.lab").unlink()
    (folder / "blank.lab").write_text(" \n")
    (folder / "latin.lab").write_bytes(b"caf\xe9")
    soundfile.write(folder / "odd.wav", np.stack([samples, samples], 1), rate, format="FLAC")
    (folder / "odd.lab").write_text(text.replace("agent", "=Agnt").capitalize(), "utf-16")
    return tmp_path / "corpus", [*good, "a b/odd"], {f"a b/{k}": v for k, v in reasons.items()}


def check_status(path, good, reasons):
    rows = read_status(path)
    assert {name for name, row in rows.items() if row["status"] == "ok"} == set(good)
    assert len(rows) == len(good) + len(reasons)
    for name, reason in reasons.items():
        assert reason in rows[name]["reason"]


def test_bad_utterances_fail_alone_in_align(cli, model_file, messy, tmp_path):
    (corpus, good, reasons), out = messy, tmp_path / "out"
    assert cli("align", model_file, corpus, "-o", out)[0] == 1
    check_status(out / "status.tsv", good, reasons)
    assert set(out.glob("*/*")) == {out / f"{name}.TextGrid" for name in good}
    assert (out / "unknown-words.tsv").read_text().startswith("word\tcount\tguess\n'=agnt\t2\t")
    assert read_textgrid(out / "a b/odd.TextGrid")["words"][0].label == "That"


def test_bad_utterances_fail_alone_in_train(cli, messy, tmp_path):
    corpus, good, reasons = messy
    assert cli("train", corpus, DEMO / "lexicon.txt", "-o", tmp_path / "m")[0] == 1
    check_status(tmp_path / "m.status.tsv", good, reasons)
    facts = json.loads(cli("info", tmp_path / "m", "--json")[1])
    assert facts["training_utterances"] == len(good)
    assert facts.keys() >= {"stage", "states", "tying", "emissions", "context_width"}


def test_decoding_needs_no_transcripts(cli, model_file, messy, tmp_path):
    corpus, good, reasons = messy
    assert (
        cli("decode", model_file, corpus, "--lm", DEMO / "lm.arpa", "-o", tmp_path / "h.ctm")[0]
        == 1
    )
    unreadable = {name: reasons.pop(name) for name in list(reasons)[:4]}
    check_status(tmp_path / "h.ctm.status.tsv", [*good, *reasons], unreadable)
    (tmp_path / "ids").write_text("\r\n".join(good[:4]))
    status, out, _ = cli(
        "score", corpus, tmp_path / "h.ctm", "--subset", tmp_path / "ids", "--json"
    )
    assert (status, json.loads(out)["wer"] < 20) == (0, True)


def test_the_formats_agree_and_boundaries_are_scored(cli, model_file, tmp_path):
    name = small_corpus(tmp_path / "corpus")[0]
    for kind in ("textgrid", "json", "ctm"):
        assert (
            cli("align", model_file, tmp_path / "corpus", "-o", tmp_path / kind, "--format", kind)[
                0
            ]
            == 0
        )
    phones = read_textgrid(tmp_path / f"textgrid/{name}.TextGrid")["phones"]
    listed = json.loads((tmp_path / f"json/{name}.json").read_text())["phones"]
    lines = (tmp_path / f"ctm/{name}.phones.ctm").read_text().splitlines()
    assert [tuple(phone.values()) for phone in listed] == [(*phone[:3], ANY) for phone in phones]
    assert [float(line.split()[2]) for line in lines] == pytest.approx(
        [phone.start for phone in phones], abs=6e-4
    )
    scores = json.loads(cli("score", tmp_path / "textgrid", tmp_path / "textgrid", "--json")[1])
    assert (scores["phones"]["mean_ms"], scores["words"]["within_10_ms"]) == (0, 100)


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("align {bad} {corpus} -o {out}", "bad: not a usable senone model"),
        ("align {model} {out} -o {out}", "out: no such folder"),
        ("align {model} {corpus} -o {bad}/x", "bad is a file"),
        ("align {model} {corpus} -o {out} --lexicon {out}", "out: No such file"),
        ("train {corpus} {bad} -o {out}", "bad, line 2: 'oops' has no phones"),
        ("decode {model} {corpus} --lm {bad} -o {out}", "not an ARPA file"),
        ("decode {model} {corpus} --lm {bad} -o {bad}", "would be overwritten"),
        ("score {corpus} {bad}", "none of its ids"),
    ],
)
def test_a_broken_input_gets_one_line(cli, model_file, tmp_path, command, problem):
    (tmp_path / "bad").write_text("a AH\noops\n")
    places = {"model": model_file, "corpus": DEMO / "test", "bad": tmp_path / "bad"}
    status, _, err = cli(*(w.format(out=tmp_path / "out", **places) for w in command.split()))
    assert (status, err.count("\n")) == (2, 1)
    assert problem in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a AH\noops\n"]


def test_a_users_own_textgrid_is_not_overwritten(cli, model_file, tmp_path):
    own = tmp_path / f"{small_corpus(tmp_path)[0]}.TextGrid"
    own.write_text("mine")
    assert cli("align", model_file, tmp_path, "-o", tmp_path)[0] == 2
    assert own.read_text() == "mine"


def test_help_imports_no_numpy():
    command = [sys.executable, "-X", "importtime", *SENONE[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "argparse" in done.stderr
    assert "numpy" not in done.stderr


def test_an_unknown_instruction_set_is_an_error(model_file):
    env = os.environ | {"SENONE_ISA": "mmx"}
    done = subprocess.run([*SENONE, "info", model_file], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "baseline" in done.stderr


def test_a_terminal_gets_bars_and_a_pipe_gets_plain_lines(model_file, tmp_path):
    command = [*SENONE, "align", model_file, DEMO / "test", "-o", tmp_path]
    reader, writer = pty.openpty()
    subprocess.run(command, stderr=writer, env=os.environ | {"TERM": "xterm"}, check=True)
    assert "━" in os.read(reader, 1 << 16).decode(errors="replace")
    assert b"\x1b" not in subprocess.run(command, capture_output=True, check=True).stderr
