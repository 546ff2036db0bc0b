"""The subspace model beside Kaldi's. Run compare_recipes.py first, with the same --work."""

from __future__ import annotations

from pathlib import Path

from comparison import Comparison, arguments, show_accuracy, show_speed
from workspace import CORES, SENONE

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
    part, folder = f"data/train/split{CORES}/1", f"exp/{model}"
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
        show_speed(
            command.split()[0], run.kaldi.run(command), run.kaldi.run(f"{SENONE} kaldi {command}")
        )


if __name__ == "__main__":
    parser = arguments(__doc__, "kaldi")
    parser.add_argument(
        "--sgmm-bin", type=Path, required=True, help="Kaldi's sgmm2 and UBM programs"
    )
    parser.add_argument("--decode", action="store_true", help="decode with Kaldi's model too")
    args = parser.parse_args()
    run = Comparison(args, "librispeech")
    kaldi = run.kaldi
    kaldi.add_programs(args.sgmm_bin)
    kaldi.align("sat", "train", "align_fmllr.sh")
    peer = kaldi.run(RECIPE.format("sgmm"))
    ours, model = run.train("sgmm", "--until", "sgmm")
    show_speed("Kaldi from its SAT model, and ours from the audio", peer, ours)
    programs(run, "sgmm")
    if args.decode:
        options = "--transform-dir exp/sat/decode_test"
        heard = kaldi.best_decode("decode_sgmm2.sh", "sgmm", "test", options)[1]
        show_accuracy("Subspace model", run.errors(heard), run.decode(model)[1])
    with kaldi.launchers():
        show_speed(
            "Those two scripts with our launchers", peer, kaldi.run(RECIPE.format("sgmm_launched"))
        )
