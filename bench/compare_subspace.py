"""The subspace model beside Kaldi's. Run compare_recipes.py first, with the same --work."""

from __future__ import annotations

from pathlib import Path

from comparison import Comparison, arguments, show_speed, wer
from workspace import CORES, SENONE, Cost

RECIPE = (
    "steps/train_ubm.sh 400 data/train data/lang exp/ali_train exp/ubm; "
    "steps/train_sgmm2.sh 5000 7000 data/train data/lang exp/ali_train exp/ubm/final.ubm exp/sgmm"
)
# How often each job of train_sgmm2.sh runs each of these.
CALLS = {"sgmm2-gselect": 1, "sgmm2-acc-stats": 25, "sgmm2-align-compiled": 3}


def programs(run: Comparison) -> dict[str, Cost]:
    """One job's share of the training set, with the script's command lines. Returns
    Kaldi's costs.
    """
    costs = {}
    part, folder = f"data/train/split{CORES}/1", "exp/sgmm"
    features = (
        f"'ark,s,cs:apply-cmvn --utt2spk=ark:{part}/utt2spk scp:{part}/cmvn.scp "
        f"scp:{part}/feats.scp ark:- "
        "| splice-feats --left-context=3 --right-context=3 ark:- ark:- "
        f"| transform-feats {folder}/final.mat ark:- ark:- "
        f"| transform-feats --utt2spk=ark:{part}/utt2spk ark,s,cs:exp/ali_train/trans.1 ark:- "
        f"ark:- |'"
    )
    common = (
        f"--spk-vecs=ark:{folder}/vecs.1 --utt2spk=ark:{part}/utt2spk "
        f"'--gselect=ark,s,cs:gunzip -c {folder}/gselect.1.gz|'"
    )
    for command in (
        f"sgmm2-gselect {folder}/final.mdl {features} ark:selected",
        f"sgmm2-acc-stats {common} --update-flags=vMwSctu --rand-prune=0.1 {folder}/final.mdl "
        f"{features} "
        f"'ark,s,cs:gunzip -c {folder}/ali.1.gz | ali-to-post ark:- ark:-|' subspace.acc",
        f"sgmm2-align-compiled {common} --transition-scale=1.0 --acoustic-scale=0.1 "
        f"--self-loop-scale=0.1 --beam=8 --retry-beam=40 {folder}/final.mdl "
        f"'ark:gunzip -c {folder}/fsts.1.gz|' {features} 'ark:|gzip -c >subspace.gz'",
    ):
        name = command.split()[0]
        costs[name] = run.kaldi.run(f"{run.args.sgmm_bin}/{command}")
        show_speed(name, costs[name], run.kaldi.run(f"{SENONE} kaldi {command}"))
    return costs


if __name__ == "__main__":
    parser = arguments(__doc__, "kaldi")
    parser.add_argument("--sgmm-bin", type=Path, required=True, help="Kaldi's sgmm2 programs")
    run = Comparison(parser.parse_args(), "librispeech")
    run.kaldi.align("sat", "train", "align_fmllr.sh")
    with run.kaldi.launchers():
        print(
            f"train_ubm.sh and train_sgmm2.sh with our launchers: {run.kaldi.run(RECIPE)}",
            flush=True,
        )
    least = sum(CALLS[name] * cost.wall for name, cost in programs(run).items())
    ours, model = run.train("sgmm", "--until", "sgmm")
    print(f"Those three programs alone would take Kaldi's script {least:.0f} s")
    print(f"Training from the audio: {ours}", flush=True)
    cost, errors = run.decode(model)
    print(f"WER {wer(errors):.2f}, decoded in {cost}")
