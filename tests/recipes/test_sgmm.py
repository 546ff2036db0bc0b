import csv
from dataclasses import replace

import numpy as np
import pytest

import senone
from senone.formats.textgrids import read_textgrid
from support import DEMO, error_rate, small_corpus, spoken


@pytest.fixture(scope="module")
def speakers():
    utterances = senone.Corpus.load(DEMO / "train").utterances[::2]
    return senone.Corpus(
        tuple(replace(u, speaker=str(3 * i // len(utterances))) for i, u in enumerate(utterances))
    )


@pytest.fixture(scope="module")
def subspace(speakers, lexicon):
    return senone.train(speakers, lexicon, until="sgmm")


def test_it_recognises_and_is_the_same_for_any_jobs(
    subspace, speakers, lexicon, language_model, tmp_path
):
    subspace.save(tmp_path / "a")
    senone.train(speakers, lexicon, until="sgmm", jobs=1).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    facts = senone.load(tmp_path / "a").info()
    assert (facts["stage"], facts["emissions"], facts["speaker_subspace"] > 0) == (
        "sgmm",
        "subspace",
        True,
    )
    assert facts["shared_parameters"] + facts["state_parameters"] == facts["parameters"]
    for adapt in (None, "none"):
        assert error_rate(senone.load(tmp_path / "a"), language_model, DEMO / "test", adapt) < 15


def test_a_flat_start_without_adaptation_at_sizes_too_large(
    cli, speakers, language_model, tmp_path
):
    (tmp_path / "ids").write_text("\n".join(utterance.id for utterance in speakers))
    options = [
        "--until",
        "sgmm",
        "--start",
        "flat",
        "--no-speaker-adaptation",
        "--background",
        9999,
        "--subset",
        tmp_path / "ids",
    ]
    status, _, err = cli(
        "train", DEMO / "train", DEMO / "lexicon.txt", "-o", tmp_path / "m", *options
    )
    assert (status, "shared Gaussians, not 9,999" in err) == (0, True)
    model = senone.load(tmp_path / "m")
    assert (model.fmllr, model.info()["speaker_subspace"]) == (None, 0)
    assert error_rate(model, language_model, DEMO / "test") < 20


def test_too_little_speech_skips_the_stage(cli, tmp_path):
    small_corpus(tmp_path / "corpus")
    status, _, err = cli(
        "train", tmp_path / "corpus", DEMO / "lexicon.txt", "-o", tmp_path / "m", "--until", "sgmm"
    )
    assert (status, "subspace stage is skipped" in err) == (0, True)


@pytest.mark.parametrize("kind", ["model", "subspace"])
def test_assessment_finds_the_phone_that_was_not_said(request, lexicon, kind):
    wrong = [
        e._replace(phones=("N", "AH", "M", "G", "ER")) if e.word == "number" else e
        for e in lexicon.entries()
    ]
    assessor = senone.Assessor(request.getfixturevalue(kind), senone.Lexicon.from_entries(wrong))
    words = assessor.assess(*spoken()).words
    worst = min(next(w for w in words if w.word == "number").phones, key=lambda phone: phone.score)
    assert (worst.phone, worst.heard, worst.distance is None) == ("G", "B", kind == "model")
    assert (
        np.median([phone.score for word in words for phone in word.phones])
        > 0.6
        > 0.2
        > worst.score
    )


def test_assess_writes_tables_and_textgrids(cli, model_file, tmp_path):
    name = small_corpus(tmp_path / "corpus")[0]
    transcript = tmp_path / f"corpus/{name}.lab"
    transcript.write_text(" ".join(["zzz", *transcript.read_text().split()[1:]]))
    assert cli("assess", model_file, tmp_path / "corpus", "-o", tmp_path / "out")[0] == 0
    with (tmp_path / "out/phones.tsv").open() as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["id"] == name]
    assert [row["phone"] for row in rows] == [
        p.label for p in read_textgrid(tmp_path / f"out/{name}.TextGrid")["phones"]
    ]
    assert (rows[0]["score"], 0 <= float(rows[1]["score"]) <= 1) == ("", True)
