import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import senone
from senone.phonology.alphabets import to_ipa
from support import DEMO, read_status

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL))


def test_the_python_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(examples(ROOT / "docs/python.md", "python"), {})
    printed = capsys.readouterr().out
    for expected in (" NG\n", "('thank', ", "'K', 'Y', 'AH']", "(2000, 5)", "(11, 4)"):
        assert expected in printed


@pytest.fixture
def desk(tmp_path, lexicon):
    """The files that the manual names, all made of the demo's speech."""
    utterances = senone.Corpus.load(DEMO / "train").utterances
    corpora = ("speech", "corpus", "english", "spanish", "newer", "captioned")
    for number, name in enumerate(corpora):
        (folder := tmp_path / name / "allison").mkdir(parents=True)
        for utterance in utterances[number::6]:
            shutil.copy(utterance.audio, folder)
            shutil.copy(utterance.transcript, folder)
    in_ipa = "".join(
        f"{word} {' '.join(str(to_ipa(phone, 'arpabet')) for phone in phones)}\n"
        for word, phones, _ in lexicon.entries()
    )
    for name in ("lexicon.txt", "english.txt"):
        shutil.copy(DEMO / "lexicon.txt", tmp_path / name)
    shutil.copy(DEMO / "lm.arpa", tmp_path / "words.arpa")
    (tmp_path / "spanish.txt").write_text(in_ipa)
    (tmp_path / "newer.txt").write_text(in_ipa.replace(" t", " tʰ"))
    (tmp_path / "corrections.txt").write_text("please P L IY S\n")
    (tmp_path / "corrected").symlink_to("textgrids")
    return tmp_path


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p, "sh")], ids=lambda p: p.name)
def test_the_commands_run(page, desk):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", examples(page, "sh")],
        cwd=desk,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    rows = [row for table in desk.rglob("*status.tsv") for row in read_status(table).values()]
    assert {row["status"] for row in rows} == {"ok"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", own).replace(" ", "-") for own in headings]
