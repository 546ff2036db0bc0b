import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr

import senone
from senone.formats.lexicon import Entry
from senone.formats.textgrids import read_textgrid
from senone.phonology.alphabets import to_ipa
from support import DEMO, error_rate, read_status, small_corpus, spoken

TRAIN = senone.Corpus.load(DEMO / "train")
# Another way to write the demo's English: IPA, with some phones that no source has.
RESPELT = {"T": "tʰ", "IY": "iː", "R": "ɻ", "AH": "ʌ̈"}


@pytest.fixture(scope="module")
def respelt(lexicon):
    return replace(
        lexicon,
        symbols=tuple(RESPELT.get(s) or str(to_ipa(s, "arpabet")) for s in lexicon.symbols),
        origins={},
    )


def write_lexicon(path, lexicon):
    path.write_text(
        "".join(f"{word}\t{' '.join(phones)}\n" for word, phones, _ in lexicon.entries())
    )
    return path


@pytest.fixture(scope="module")
def backwards(respelt, tmp_path_factory):
    """A second language: the demo's speech played backwards, at another sample rate."""
    folder = tmp_path_factory.mktemp("backwards")
    for utterance in TRAIN.utterances[1::2]:
        samples, rate = utterance.sound()
        soundfile.write(
            folder / f"{utterance.audio.stem}.wav", soxr.resample(samples[::-1], rate, 22050), 22050
        )
        (folder / f"{utterance.audio.stem}.lab").write_text(utterance.text().strip()[::-1])
    entries = (Entry(word[::-1], phones[::-1]) for word, phones, _ in respelt.entries())
    return folder, senone.Lexicon.from_entries(entries)


def bilingual(lexicon, backwards, **options):
    corpora = {"en": TRAIN, "ne": senone.Corpus.load(backwards[0])}
    return senone.train(corpora, {"en": lexicon, "ne": backwards[1]}, **options)


@pytest.fixture(scope="module")
def tagged(lexicon, backwards):
    return bilingual(lexicon, backwards)


@pytest.mark.parametrize("sharing", ["separate", "mixed", "tagged"])
def test_each_kind_of_sharing(lexicon, backwards, language_model, sharing):
    model = bilingual(lexicon, backwards, sharing=sharing, until="tri")
    ours, theirs = model.phones.numbers[model.phones.index(["S", "s"], ["en", "ne"]), 0]
    asks_language = (model.state_map.nodes[:, 0] == model.window.width + 2).any()
    assert (ours == theirs, asks_language) == (sharing != "separate", sharing == "tagged")
    assert error_rate(model, language_model, DEMO / "test") < 15


def test_the_command_trains_identifies_and_reports(cli, backwards, tmp_path):
    other, model = write_lexicon(tmp_path / "ne.txt", backwards[1]), tmp_path / "model"
    languages = [
        "--language",
        "en",
        DEMO / "train",
        DEMO / "lexicon.txt",
        "--language",
        "ne",
        backwards[0],
        other,
    ]
    assert cli("train", *languages, "--until", "sgmm", "-o", model)[0] == 0
    assert len(read_status(tmp_path / "model.status.tsv")) == len(TRAIN) + len(TRAIN) // 2
    facts = json.loads(cli("info", model, "--json")[1])
    assert (facts["languages"], facts["inventory"]["ʃ"]) == (["en", "ne"], ["en:SH", "ne:ʃ"])
    for code, corpus in (("en", DEMO / "test"), ("ne", backwards[0])):
        codes = [line.split("\t")[1] for line in cli("identify", model, corpus)[1].splitlines()]
        assert codes.count(code) > 0.9 * len(senone.Corpus.load(corpus))
    assert cli("report", model, "-o", tmp_path / "page.html")[0] == 0
    assert "en:SH ne:ʃ" in (tmp_path / "page.html").read_text()


def test_a_sentence_may_switch_language(tagged):
    (samples, rate, text), (other, _, reply) = spoken(), spoken("vm-options")
    alignment = senone.Aligner(tagged).align(
        np.append(samples, other[::-1]), rate, f"{text} {reply[::-1]}"
    )
    count = len(text.split())
    assert [word.label for word in alignment.languages] == ["en"] * count + ["ne"] * len(
        reply.split()
    )
    assert alignment.words[count - 1].end <= len(samples) / rate <= alignment.words[count].start


def test_samples_in_memory_are_identified(tagged):
    samples, rate, _ = spoken()
    for code, sound in (("en", samples), ("ne", samples[::-1])):
        assert senone.Identifier(tagged).identify(sound, rate)[code] > 0.9


def test_a_large_language_does_not_drown_a_small_one(lexicon, backwards):
    small = senone.Corpus(senone.Corpus.load(backwards[0]).utterances[::6])
    record = senone.train(
        {"en": TRAIN, "ne": small}, {"en": lexicon, "ne": backwards[1]}, until="tri"
    ).training
    speech = record.tying.contexts[:, 1] > 2
    weighted = np.bincount(record.tying.contexts[speech, -1], record.tying.counts[speech])
    heard = (
        record.phone_frames[2 : 2 + len(lexicon.symbols)].sum(),
        record.phone_frames[2 + len(lexicon.symbols) :].sum(),
    )
    assert weighted[1] / weighted[0] > 2 * heard[1] / heard[0]


def test_unknown_phones_are_mapped_named_and_kept_in_the_output(cli, model_file, respelt, tmp_path):
    name, lexicon = (
        small_corpus(tmp_path / "corpus")[0],
        write_lexicon(tmp_path / "ipa.txt", respelt),
    )
    common = [model_file, tmp_path / "corpus", "--lexicon", lexicon]
    status, _, err = cli("align", *common, "-o", tmp_path / "ipa")
    assert status == 0
    assert all(f"{ours} as {theirs}" in err for theirs, ours in RESPELT.items())
    cli("align", *common[:2], "-o", tmp_path / "own")
    ours, theirs = (
        read_textgrid(tmp_path / f"{kind}/{name}.TextGrid")["phones"] for kind in ("ipa", "own")
    )
    assert {phone.label for phone in ours} <= set(respelt.symbols)
    assert np.median([abs(a.start - b.start) for a, b in zip(ours, theirs, strict=True)]) < 0.005

    (tmp_path / "map.csv").write_text("Source;phone\r\nD;tʰ\r\n", "utf-8-sig")
    err = cli(
        "decode",
        *common,
        "--phone-map",
        tmp_path / "map.csv",
        "--lm",
        DEMO / "lm.arpa",
        "-o",
        tmp_path / "heard",
    )[2]
    assert "tʰ as D" in err


def test_a_mapped_model_scores_as_its_stand_ins_do(tagged, respelt):
    mapped, borrowed = (
        senone.port(tagged, None, respelt, steps=["map"]),
        tagged.with_lexicon(respelt),
    )
    assert mapped.phones.symbols[2:] == tuple(sorted(respelt.symbols))
    assert (
        senone.Aligner(mapped).align(*spoken()).phones
        == senone.Aligner(borrowed).align(*spoken()).phones
    )


@pytest.fixture(scope="module")
def foreign(backwards):
    return senone.train(senone.Corpus.load(backwards[0]), backwards[1])


def test_each_step_of_porting_runs_alone_and_all_of_them_gain(foreign, lexicon, language_model):
    corpus, rates = senone.Corpus(TRAIN.utterances[::4]), {}
    for steps in ("map", "align", "specialise", "adapt", "align specialise adapt"):
        model = senone.port(foreign, corpus, lexicon, steps=steps.split())
        rates[steps] = error_rate(model, language_model, DEMO / "test")
    assert rates["align specialise adapt"] < min(15, rates["map"] / 2)
    assert max(rates["align"], rates["specialise"], rates["adapt"]) < rates["map"]


def test_a_close_source_is_not_thrown_away(model, lexicon, language_model):
    little = senone.Corpus(TRAIN.utterances[::20])
    ported = senone.port(model, little, lexicon)
    assert ported.emissions.states > 0.9 * model.emissions.states
    before, after = (error_rate(own, language_model, DEMO / "test") for own in (model, ported))
    assert after < before + 1.5


def test_a_phone_with_no_speech_keeps_its_source(model, lexicon):
    extended = lexicon.plus([Entry("unsaid", ("ZH", "OY", "ZH"))])
    avoided = {entry.word for entry in lexicon.entries() if "OY" in entry.phones}
    silent = senone.Corpus(
        tuple(u for u in TRAIN.utterances[::5] if avoided.isdisjoint(u.text().split()))
    )
    ported = senone.port(model, silent, extended)

    def means(own):
        """In the cepstra's own space, since porting turns the features."""
        walk = own.state_map.reachable({1: own.phones.numbers[own.phones.index(["OY"])[0], 0]})
        gmms = own.emissions.take(np.array(sorted(~at for at in walk if at < 0)))
        return np.sort(gmms.means @ np.linalg.pinv(own.front_end.projection.matrix[:, :-1]).T, 0)

    np.testing.assert_allclose(means(ported), means(model), atol=1e-5)


def test_the_command_shows_a_phone_map_and_takes_it_back(cli, model_file, respelt, tmp_path):
    # The lexicon calls /s/ by a name whose features lead to the wrong phone.
    misnamed = replace(respelt, symbols=tuple("ɸ" if s == "s" else s for s in respelt.symbols))
    command = [
        "port",
        model_file,
        DEMO / "test",
        write_lexicon(tmp_path / "ipa.txt", misnamed),
        "-o",
        tmp_path / "new",
    ]
    table = tmp_path / "new.phone-map.tsv"
    status, _, err = cli(*command, "--steps", "map")
    assert (status, "ɸ\tF\tfeatures" in table.read_text(), "context width 3" in err) == (
        0,
        True,
        True,
    )
    assert cli(*command, "--mapping", "acoustics", "--steps", "map")[0] == 0
    assert "ɸ\tS\tacoustics" in table.read_text()
    table.write_text(edited := table.read_text().replace("ɸ\tS", "ɸ\tZ"))
    assert "ɸ from Z" in cli(*command, "--phone-map", table)[2]
    assert table.read_text() == edited
    assert cli("report", tmp_path / "new", "-o", tmp_path / "page.html")[0] == 0
    assert "Polyphone coverage by the source" in (tmp_path / "page.html").read_text()


def test_a_subspace_model_keeps_its_shared_parameters(backwards, lexicon, language_model):
    source = senone.train(senone.Corpus.load(backwards[0]), backwards[1], until="sgmm")
    ported = senone.port(source, senone.Corpus(TRAIN.utterances[::4]), lexicon)
    for name in ("projections", "weight_projections", "covariances", "speaker_projections"):
        np.testing.assert_array_equal(
            getattr(ported.emissions, name), getattr(source.emissions, name)
        )
    mapped = senone.port(source, None, lexicon, steps=["map"])
    assert (
        error_rate(ported, language_model, DEMO / "test")
        < error_rate(mapped, language_model, DEMO / "test") / 2
    )


def test_coverage_from_text_and_from_a_model(lexicon, respelt, model):
    test = senone.Corpus.load(DEMO / "test")
    assert {
        row.token_share for row in senone.polyphone_coverage((test, lexicon), [(test, lexicon)])
    } == {1}
    for sources in ([(TRAIN, lexicon)], model):
        shares = [row.token_share for row in senone.polyphone_coverage((test, respelt), sources)]
        assert 0.9 > shares[0] > shares[2] > shares[4] > 0


def test_one_language_of_several_is_exported(cli, tagged, tmp_path):
    tagged.save(tmp_path / "model")
    assert (
        "--language"
        in cli("export", tmp_path / "model", "--to", "kaldi", "-o", tmp_path / "out")[2]
    )
    assert (
        cli(
            "export",
            tmp_path / "model",
            "--to",
            "kaldi",
            "-o",
            tmp_path / "out",
            "--language",
            "en",
        )[0]
        == 0
    )
    assert len(senone.Aligner(senone.load(tmp_path / "out")).align(*spoken()).words) == len(
        spoken()[2].split()
    )
