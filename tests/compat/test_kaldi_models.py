import shutil
from dataclasses import replace

import numpy as np
import pytest

import senone
from senone.adaptation import Fmllr, FmllrStats
from senone.compat.kaldi.exporting import export
from senone.emissions import Posteriors
from senone.formats.kaldi.values import FRAMES, INTEGERS, MATRICES
from senone.search.scoring import WordErrors, word_errors
from support import ALIGNMENTS, DELTAS, DEMO, agreement, read_status, read_table, spoken


def test_our_alignments_are_what_kaldi_finds_with_the_exported_model(kaldi, recipe):
    kaldi(
        "gmm-align-compiled --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=20 "
        f"exp/final.mdl ark:fsts.ark {DELTAS} ark:theirs.ali; copy-int-vector {ALIGNMENTS} "
        f"ark:ours.ali",
        recipe,
    )
    assert (
        agreement(*(read_table(recipe / f"{side}.ali", INTEGERS) for side in ("theirs", "ours")))
        > 0.97
    )


def test_the_exported_topology_lists_each_phone_once_on_lines_without_tags(recipe):
    """Kaldi's validate_lang.pl reads it by lines."""
    lang = recipe / "exp/lang"
    lines = (lang / "topo").read_text().splitlines()
    listed = " ".join(line for line in lines if not line.startswith("<")).split()
    assert sorted(listed) == sorted((lang / "phones/sets.int").read_text().split())


def test_kaldi_builds_a_graph_from_the_export_and_decodes(kaldi, recipe):
    """The programs that mkgraph.sh runs."""
    kaldi(
        f"""
        arpa2fst --disambig-symbol=#0 --read-symbol-table=exp/lang/words.txt {DEMO}/lm.arpa G.fst
        fsttablecompose exp/lang/L_disambig.fst G.fst | fstdeterminizestar --use-log=true |
          fstminimizeencoded | fstcomposecontext --context-size=3 --central-position=1 \
          --read-disambig-syms=exp/lang/phones/disambig.int ilabels | fstarcsort > CLG.fst
        make-h-transducer --disambig-syms-out=marks ilabels exp/tree exp/final.mdl |
          fsttablecompose - CLG.fst | fstdeterminizestar --use-log=true | fstrmsymbols marks |
          add-self-loops --self-loop-scale=0.1 --reorder=true exp/final.mdl > HCLG.fst
        gmm-decode-faster --beam=11 --acoustic-scale=0.08 exp/final.mdl HCLG.fst {DELTAS} ark:heard
        """,
        recipe,
    )
    said, heard = (read_table(recipe / name, INTEGERS) for name in ("text.int", "heard"))
    texts = [(" ".join(map(str, said[key])), " ".join(map(str, heard[key]))) for key in said]
    assert sum((word_errors(*pair) for pair in texts), WordErrors()).rate < 5


@pytest.mark.parametrize("options", [{"until": "mono"}, {"context_width": 5}])
def test_a_model_survives_the_trip_to_kaldi_and_back(kaldi, lexicon, tmp_path, options):
    utterances = senone.Corpus.load(DEMO / "train").utterances[::3]
    corpus = senone.Corpus(tuple(replace(u, speaker=str(len(u.id) % 2)) for u in utterances))
    model = senone.train(corpus, lexicon, **options)
    export(model, tmp_path)
    kaldi(
        "gmm-copy --binary=false final.mdl text; mv text final.mdl; copy-tree --binary=false "
        "tree text; mv text tree",
        tmp_path,
    )
    loaded = senone.load(tmp_path)
    assert (loaded.stage, bool(loaded.first_pass)) == (model.stage, "until" not in options)
    assert senone.Aligner(loaded).align(*spoken()) == senone.Aligner(
        replace(model, imported=True)
    ).align(*spoken())
    assert np.array_equal((loaded.first_pass or loaded.emissions).offsets, loaded.emissions.offsets)
    loaded.save(tmp_path / "again.senone")


def test_a_model_that_kaldi_trained_aligns(kaldi, recipe, lexicon, model, tmp_path):
    """With Kaldi's default features, which have energy and snip the edges."""
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/mfcc.conf").write_text("--num-ceps=12 # a comment\n")
    (folder := tmp_path / "exp/mono").mkdir(parents=True)
    features = DELTAS.replace("cmvn.ark scp:feats.scp", "e.cmvn ark:e.ark")
    kaldi(
        f"""
        compute-mfcc-feats --num-ceps=12 scp:exp/data/wav.scp ark:e.ark
        compute-cmvn-stats --spk2utt=ark:exp/data/spk2utt ark:e.ark ark:e.cmvn
        gmm-init-mono --shared-phones=exp/lang/phones/sets.int \
          --train-feats={features} exp/lang/topo 36 0.mdl {folder}/tree
        convert-ali exp/final.mdl 0.mdl {folder}/tree {ALIGNMENTS} ark,t:- |
          awk '{{for (i = 2; i < NF; i++) $i = $(i + 1); NF -= 2; print}}' > e.ali
        gmm-acc-stats-ali 0.mdl {features} ark:e.ali - | gmm-est 0.mdl - {folder}/final.mdl
        cp exp/lang/phones.txt {folder}
        """,
        recipe,
    )
    usual, found = (
        senone.Aligner(m, lexicon).align(*spoken()).words for m in (model, senone.load(folder))
    )
    assert np.median([abs(a.start - b.start) for a, b in zip(usual, found, strict=True)]) < 0.025


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        ("mfcc.conf", None, "copy into it the mfcc.conf"),
        ("mfcc.conf", "--num-ceps=12", "dimension 36, the states 39"),
        ("mfcc.conf", "--htk-compat=true", "--htk-compat only with its default"),
        ("cmvn_opts", "--norm-vars=true", "variance normalisation"),
        ("tree", "ContextDependency 1 0 ToPdf CE 0 EndContextDependency", "the tree has 1 states"),
        ("phones.txt", "<eps> 0\nsil 1\n", "another model's"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused(model, tmp_path, name, text, problem):
    export(model, tmp_path)
    (tmp_path / name).write_text(text) if text else (tmp_path / name).unlink()
    with pytest.raises(senone.InputError, match=problem):
        senone.load(tmp_path)


def test_commands_in_a_data_folder_need_permission(cli, model_file, tmp_path):
    shutil.copy(next(DEMO.glob("*/*/agent-alreadyon.opus")), tmp_path / "a.opus")
    (tmp_path / "wav.scp").write_text(
        f"r touch {tmp_path}/ran; cat {tmp_path}/a.opus |\nbad false |\n"
    )
    (tmp_path / "segments").write_text("u r 0 2.3\n../v r 0 -1\nw bad 0 1\nx r 99 100\n")
    (tmp_path / "text").write_text(
        "".join(f"{u} that agent is already logged on\n" for u in ["u", "../v", "w", "x", "y"])
    )
    command = ["align", model_file, tmp_path, "-o", tmp_path / "out"]
    status, _, err = cli(*command)
    assert (status, "--allow-commands" in err, (tmp_path / "ran").exists()) == (2, True, False)
    assert cli(*command, "--allow-commands")[0] == 1
    assert list(tmp_path.rglob("*.TextGrid")) == [tmp_path / "out/u.TextGrid"]
    reasons = [row["reason"] for row in read_status(tmp_path / "out/status.tsv").values()]
    for reason, expected in zip(
        reasons,
        ["lead out", "exited with 1", "not in the recording", "no recording", ""],
        strict=True,
    ):
        assert expected in reason


def test_a_kept_graph_is_used_again_only_while_it_is_right(cli, model_file, tmp_path):
    command = ["decode", model_file, DEMO / "test", "--graph", tmp_path / "graph", "-o"]
    assert cli(*command, tmp_path / "first", "--lm", DEMO / "lm.arpa")[0] == 0
    assert cli(*command, tmp_path / "second")[0] == 0
    assert (tmp_path / "first").read_text() == (tmp_path / "second").read_text()
    assert cli(*command, tmp_path / "third", "--lexicon", DEMO / "lexicon.txt")[0] == 2
    assert (
        "compiled again"
        in cli(*command, tmp_path / "third", "--lm", DEMO / "lm.arpa", "--word-cost", "3")[2]
    )


def test_fmllr_equals_kaldis(kaldi, recipe, model):
    kaldi(
        f"ali-to-post {ALIGNMENTS} ark:- | gmm-est-fmllr --spk2utt=ark:exp/data/spk2utt "
        f"exp/final.mdl {DELTAS} ark:- ark:trans; copy-feats {DELTAS} ark:deltas; "
        f"ali-to-pdf exp/final.mdl {ALIGNMENTS} ark:pdfs",
        recipe,
    )
    frames, states = (
        np.concatenate(
            [value for key, value in read_table(recipe / name, kind).items() if key[:2] == "s0"]
        )
        for name, kind in (("deltas", FRAMES), ("pdfs", INTEGERS))
    )
    stats = FmllrStats.accumulate(
        model.emissions, frames, Posteriors(model.emissions.states, states)
    )
    ours, theirs = (
        Fmllr(prior_count=0).estimate(stats),
        read_table(recipe / "trans", MATRICES)["s0/"],
    )
    assert stats.objective(ours) == pytest.approx(stats.objective(theirs), abs=1e-3)
    np.testing.assert_allclose(ours, theirs, atol=0.03)
