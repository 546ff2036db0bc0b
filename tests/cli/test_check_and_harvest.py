import shutil

import numpy as np
import soundfile

import senone
from senone.search.scoring import word_errors
from support import DEMO, read_status, small_corpus, spoken


def test_check_names_each_problem_with_its_file_line_and_remedy(cli, tmp_path):
    (samples, rate, text), folder = spoken(), tmp_path / "corpus"
    small_corpus(folder)
    assert cli("check", folder, DEMO / "lexicon.txt")[:2] == (
        0,
        "4 utterances by 1 speakers: 0 errors, 0 warnings\n",
    )
    sounds = {
        "silent": 0 * samples,
        "short": samples[8000:12000],
        "loud": (40 * samples).clip(-1, 1),
    }
    for name in [*sounds, "alone", "latin", "typo"]:
        soundfile.write(folder / f"{name}.wav", sounds.get(name, samples), rate)
        (folder / f"{name}.lab").write_text(text)
    (folder / "alone.lab").rename(folder / "orphan.lab")
    (folder / "latin.lab").write_bytes(b"caf\xe9")
    (folder / "typo.lab").write_text("that agent\nis alredy [cough]")
    (folder / "phone.m4a").write_bytes(b"\0\0\0\x20ftypM4A ")
    (folder / "phone.lab").write_text(text)
    (lexicon := tmp_path / "lexicon").write_text(
        "oops\nbad B QQ\nagain\n" + (DEMO / "lexicon.txt").read_text()
    )
    status, out, _ = cli("check", folder, lexicon)
    expected = [
        ("lexicon, line 1: error", "no phones"),
        ("lexicon, line 3: error", "no phones"),
        ("lexicon, line 2: warning", "'QQ', which is not arpabet"),
        ("silent.wav: error", "is silent; record it again"),
        ("short.lab, line 1: error", "too long for its audio"),
        ("loud.wav: warning", "clipped"),
        ("alone.wav: error", "no transcript was found for the recording; put its words"),
        ("orphan.lab: error", "no recording"),
        ("latin.lab: error", "byte 3 is not utf-8 text; name its encoding with --encoding"),
        ("typo.lab, line 2: warning", "'alredy' is not in the lexicon"),
        ("phone.m4a: error", "ffmpeg -i"),
    ]
    *lines, _ = out.splitlines()
    assert (status, len(lines)) == (1, len(expected))
    for place, problem in expected:
        assert any(place in line and problem in line for line in lines), (place, out)


def test_the_worst_files_are_listed_first(cli, model_file, tmp_path):
    names = small_corpus(tmp_path / "corpus", 6)
    (tmp_path / f"corpus/{names[3]}.lab").write_text("zero extension")
    assert (
        cli("align", model_file, tmp_path / "corpus", "-o", tmp_path / "out", "--confidence-tiers")[
            0
        ]
        == 0
    )
    rows = list(read_status(tmp_path / "out/status.tsv").values())
    confidences = [float(row["confidence"]) for row in rows]
    assert (rows[0]["id"], confidences) == (names[3], sorted(confidences))
    assert confidences[0] < 0.5 < confidences[1]
    assert 'name = "phone confidence"' in (tmp_path / f"out/{names[0]}.TextGrid").read_text()


def test_harvest_keeps_what_agrees_and_what_is_confident(cli, model, model_file, tmp_path):
    shutil.copytree(DEMO / "test", corpus := tmp_path / "corpus")
    captions = sorted(corpus.glob("*/*.lab"), key=lambda path: -path.stat().st_size)
    truth = {f"allison/{path.stem}": path.read_text() for path in captions}
    names, words = list(truth), captions[0].read_text().split()
    captions[0].write_text(
        " ".join("weasels" if n % 7 == 3 else word for n, word in enumerate(words))
    )
    captions[1].write_text("something is terribly wrong with the weasels")
    captions[2].unlink()
    command = [
        "harvest",
        model_file,
        corpus,
        "-o",
        out := tmp_path / "out",
        "--lm",
        DEMO / "lm.arpa",
    ]
    assert cli(*command)[0] == 0
    review = read_status(out / "review.tsv")
    assert [review[name]["verdict"] for name in names[:2]] == ["correct", "discard"]
    assert sum(row["verdict"] == "pass" for row in review.values()) > len(truth) / 2
    assert word_errors(truth[names[2]], review[names[2]]["heard"]).rate < 20

    harvested = senone.Corpus.load(out)
    assert {u.id[:-4] for u in harvested} >= {names[0], names[2]}
    assert all(u.text().strip() in truth[u.id[:-4]] for u in harvested if u.id[:-4] != names[2])
    assert (
        np.mean(
            [own.confidence for _, own in senone.align_corpus(senone.Aligner(model), harvested)]
        )
        > 0.85
    )
    assert "not empty" in cli(*command)[2]
