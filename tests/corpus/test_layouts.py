import shutil

import numpy as np
import pytest
import soundfile
import soxr
from praatio import textgrid

import senone
from senone.formats.intervals import Interval
from senone.formats.textgrids import Tier, format_textgrid, read_textgrid, read_tiers
from support import DEMO, read_status, spoken


def tone(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.sin(np.arange(16000)) / 2, 16000)


def listed(path, **options):
    return [
        (u.id, u.speaker, u.text().split(), u.problem) for u in senone.Corpus.load(path, **options)
    ]


def test_sphinx_lists(tmp_path):
    for name in ("anna/one", "ben/one"):
        tone(tmp_path / f"wav/{name}.wav")
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/x_train.fileids").write_text("anna/one\r\nben/one\r\n")
    (tmp_path / "etc/x_train.transcription").write_text(
        "<s> A(2) <sil> B </s> (one)\n<s> ++UM++ </s> (one)\n"
    )
    expected = [("anna/one", "anna", ["A", "B"], None), ("ben/one", "ben", ["[UM]"], None)]
    assert listed(tmp_path) == listed(tmp_path / "etc/x_train.fileids") == expected


def test_librispeech(tmp_path):
    tone(tmp_path / "19/198/19-198-0000.flac")
    (tmp_path / "19/198/19-198.trans.txt").write_text(
        "19-198-0000 NORTHANGER ABBEY\n19-198-0001 LOST\n"
    )
    assert listed(tmp_path) == [
        ("19/198/19-198-0000", "19", ["NORTHANGER", "ABBEY"], None),
        ("19/198/19-198-0001", "19", ["LOST"], "the transcript has no recording beside it"),
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('path,text,speaker\nclips/á b.wav,"yes, ""sir""",Anna\n', "utf-8"),
        (
            "sep=;\r\nMy corpus;;\r\n;;\r\nSpeaker ID;File Name;Transcription\r\n"
            'Anna;clips\\á b.wav;"yes, ""sir"""\r\n;;\r\n',
            "utf-8-sig",
        ),
        ('client_id\tpath\tsentence\tup_votes\nAnna\tclips/a\u0301 b\tyes, "sir"\t2\n', "utf-16"),
        ('clips/á b.wav, "yes, ""sir""", Anna', "utf-8"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, text, encoding):
    tone(tmp_path / "clips/á b.wav")
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    assert (
        listed(tmp_path / "list.csv")
        == listed(tmp_path)
        == [("clips/á b", "Anna", ["yes,", '"sir"'], None)]
    )


def test_a_tables_faults(tmp_path):
    tone(tmp_path / "a.wav")
    (tmp_path / "t.csv").write_text("path,text\na.wav,yes, sir\n")
    with pytest.raises(senone.InputError, match="line 2: has more cells"):
        senone.Corpus.load(tmp_path / "t.csv")
    (tmp_path / "t.csv").write_text(
        "path;text;start;end\na.wav;x;1E-01;0,5\na.wav;y;0:00.4;1\n../../b.wav;z;;\n"
    )
    first, second, third = senone.Corpus.load(tmp_path / "t.csv")
    assert (first.span, first.input, "overlaps" in second.problem) == ((0.1, 0.5), "a", True)
    assert (third.id, "not found" in third.problem) == ("b", True)


@pytest.mark.parametrize(
    ("rule", "speakers"),
    [(None, ". ."), ("prefix", "s1 s10"), (2, "s1 s1"), ("files", "s10-b s1_a")],
)
def test_speakers_from_file_names(tmp_path, rule, speakers):
    tone(tmp_path / "s1_a.wav"), tone(tmp_path / "s10-b.wav")
    assert sorted(u.speaker for u in senone.Corpus.load(tmp_path, speakers=rule)) == sorted(
        speakers.split()
    )


@pytest.fixture
def interview(tmp_path):
    """Two speakers who talk at once, on a channel each, in a TextGrid made by hand."""
    (one, rate, first), (other, _, second) = spoken(), spoken("agent-incorrect")
    sound = np.zeros((9 * rate, 2), np.float32)
    sound[rate : rate + len(one), 0], sound[2 * rate : 2 * rate + len(other), 1] = one, other
    (tmp_path / "corpus").mkdir()
    soundfile.write(tmp_path / "corpus/talk.wav", sound, rate)
    tiers = [
        Tier("Anna", [Interval(1, 1 + len(one) / rate, first), Interval(8, 8.004, "please")]),
        Tier("Ben", [Interval(2, 2 + len(other) / rate, second)]),
        Tier("notes", [Interval(0, 1e-05, 'a "door"\nitem [2]: slams')]),
        Tier("tones", [Interval(1.5, 1.5, "H*")], has_points=True),
    ]
    (tmp_path / "corpus/talk.TextGrid").write_text(format_textgrid({}, 9, tiers), "utf-16")
    return tmp_path / "corpus", tiers


def test_a_textgrid_has_a_tier_for_each_speaker_and_keeps_its_own(
    cli, model, model_file, interview, tmp_path
):
    corpus, tiers = interview
    assert (
        cli("align", model_file, corpus, "-o", tmp_path / "out", "--speakers", "channels")[0] == 1
    )
    (row,) = read_status(tmp_path / "out/status.tsv").values()
    assert (row["id"], row["status"], row["reason"][:22]) == (
        "talk",
        "partial",
        "Anna from 8 to 8.004 s",
    )
    written = read_tiers(tmp_path / "out/talk.TextGrid")
    assert [tier.name for tier in written[:4]] == [
        "Anna - words",
        "Anna - phones",
        "Ben - words",
        "Ben - phones",
    ]
    assert [tier[:3] for tier in written[4:]] == [tier[:3] for tier in tiers]
    for tier, name, start in (
        (written[0], "agent-alreadyon", 1),
        (written[2], "agent-incorrect", 2),
    ):
        alone = senone.Aligner(model).align(*spoken(name)).words
        assert [w.start - start for w in tier.intervals] == pytest.approx(
            [w.start for w in alone], abs=0.02
        )
    assert cli("align", model_file, corpus, "-o", corpus, "--overwrite")[0] == 2


def test_an_aligned_textgrid_is_a_transcript_and_corrections_are_safe(cli, model_file, tmp_path):
    (tmp_path / "corpus").mkdir()
    shutil.copy(DEMO / "train/allison/auth-thankyou.opus", tmp_path / "corpus/a.opus")
    tiers = {
        "words": [Interval(0, 0.1, "Thank"), Interval(0.1, 0.2, "you")],
        "phones": [Interval(0, 0.1, "x")],
    }
    (tmp_path / "corpus/a.TextGrid").write_text(format_textgrid(tiers, 0.5))
    command, result = (
        ["align", model_file, tmp_path / "corpus", "-o", tmp_path / "out"],
        tmp_path / "out/a.TextGrid",
    )
    assert cli(*command)[0] == cli(*command)[0] == 0
    written = read_textgrid(result)
    assert list(written) == ["words", "phones", "words (original)", "phones (original)"]
    assert (written["words"][1].end > 0.4, written["words (original)"]) == (True, tiers["words"])

    textgrid.openTextgrid(str(result), True).save(str(result), "long_textgrid", True)
    corrected = result.read_bytes()
    status, _, err = cli(*command)
    assert (status, "corrected by hand" in err, result.read_bytes()) == (2, True, corrected)
    assert cli(*command, "--overwrite")[0] == 0


def test_real_textgrids_read_as_praatio_reads_them(shared):
    paths = sorted((shared / "corpora/voxangeles/reference").rglob("*.TextGrid"))[::40]
    for path in [*paths, *sorted((shared / "formats/mfa").rglob("*.TextGrid"))[:3]]:
        theirs = {
            t.name: [tuple(e) for e in t.entries]
            for t in textgrid.openTextgrid(str(path), False).tiers
        }
        ours = read_textgrid(path)
        assert {n: [i[:2] for i in own] for n, own in ours.items()} == {
            n: [e[:2] for e in own] for n, own in theirs.items()
        }


@pytest.mark.parametrize(
    ("rate", "subtype"), [(22050, "PCM_24"), (44100, "FLOAT"), (96000, "PCM_32"), (16000, "PCM_16")]
)
def test_times_do_not_drift_over_minutes(model, tmp_path, rate, subtype):
    samples, _, text = spoken()
    sound = np.concatenate([np.zeros(150 * rate, np.float32), soxr.resample(samples, 16000, rate)])
    soundfile.write(tmp_path / "запись 1.wav", sound, rate, subtype)
    (tmp_path / "запись 1.txt").write_text(text)
    ((_, late),) = senone.align_corpus(
        aligner := senone.Aligner(model), senone.Corpus.load(tmp_path)
    )
    alone = aligner.align(*spoken()).words
    assert late.duration == pytest.approx(len(sound) / rate, abs=1e-6)
    assert (
        np.median([abs(a.start - 150 - b.start) for a, b in zip(late.words, alone, strict=True)])
        < 0.003
    )


@pytest.mark.parametrize("declared", [0, 1000, 10**9, 2**32 - 1])
@pytest.mark.parametrize("outer", [None, 0, 36])
def test_wrong_lengths_in_a_header_lose_nothing(tmp_path, declared, outer):
    tone(path := tmp_path / "a.wav")
    data, expected = bytearray(path.read_bytes()), soundfile.read(path, dtype="float32")[0]
    data[40:44] = declared.to_bytes(4, "little")
    data[4:8] = data[4:8] if outer is None else outer.to_bytes(4, "little")
    path.write_bytes(data)
    np.testing.assert_array_equal(senone.Corpus.load(tmp_path).utterances[0].sound()[0], expected)
    assert path.read_bytes() == data


def test_chunks_after_the_sound_are_not_sound(tmp_path):
    tone(path := tmp_path / "a.wav")
    path.write_bytes(path.read_bytes() + b"LIST" + (900).to_bytes(4, "little") + bytes(900))
    assert len(senone.Corpus.load(tmp_path).utterances[0].sound()[0]) == 16000


def test_a_flac_of_unknown_length_is_read(tmp_path):
    tone(path := tmp_path / "a.flac")
    data = bytearray(path.read_bytes())
    data[21], data[22:26] = data[21] & 0xF0, bytes(4)
    path.write_bytes(data)
    assert len(senone.Corpus.load(tmp_path).utterances[0].sound()[0]) == 16000


def test_an_unreadable_format_is_named_with_its_converter(tmp_path):
    (tmp_path / "it's.m4a").write_bytes(b"\0\0\0\x20ftypM4A " + bytes(99))
    with pytest.raises(
        senone.InputError, match=r"""M4A audio, convert it: ffmpeg -i '.*it'"'"'s.m4a'"""
    ):
        senone.Corpus.load(tmp_path).utterances[0].sound()
