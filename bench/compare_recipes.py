"""Training, aligning and decoding LibriSpeech beside Kaldi's recipes, from WAV, on all cores."""

from __future__ import annotations

import numpy as np

from comparison import Comparison, arguments, show_accuracy, show_speed, wer
from senone.formats.kaldi.gmms import read_accumulators
from senone.formats.kaldi.streams import read_object
from senone.formats.kaldi.tables import Table
from senone.formats.kaldi.values import INTEGERS
from workspace import CORES, SENONE, Cost

# The weight that gives Kaldi's triphones their best WER on the development set.
KALDI_LM_WEIGHT = 12


def triphones(run: Comparison, beams: list[float]) -> tuple[Cost, Cost]:
    """Returns the costs of Kaldi's training and of its decoding."""
    kaldi = run.kaldi
    start, deltas = kaldi.features("train") + kaldi.monophones(), kaldi.triphones()
    ours, model = run.train("tri", "--until", "tri")
    show_speed("Training triphones", start + deltas, ours)

    features = kaldi.features("test")
    ours = run.senone("align", model, run.wav("test"), "-o", run.folder / "aligned")
    show_speed("Aligning the test set", features + kaldi.align("tri", "test"), ours)

    graph, tried = kaldi.graph("tri"), {}
    for beam in sorted(beams):
        cost, heard = kaldi.decode_faster("tri", "test", beam, KALDI_LM_WEIGHT)
        tried[beam] = graph + cost, run.errors(heard)
        print(f"  Kaldi at beam {beam}: WER {wer(tried[beam][1]):.2f}, {cost}", flush=True)
    best = min((errors for _, errors in tried.values()), key=wer)
    beam = next(beam for beam, (_, errors) in tried.items() if wer(errors) <= wer(best) + 0.2)
    ours, errors = run.decode(model)
    show_speed(f"Decoding, with Kaldi at beam {beam}", tried[beam][0], ours)
    show_accuracy("Triphones", best, errors)

    with kaldi.launchers():
        show_speed("train_deltas.sh with our launchers", deltas, kaldi.triphones("launched"))
    kaldi.graph("launched")
    heard = kaldi.decode_faster("launched", "test", min(beams), KALDI_LM_WEIGHT)[1]
    show_accuracy(f"Its model at beam {min(beams)}", tried[min(beams)][1], run.errors(heard))
    return start + deltas, tried[beam][0]


def programs(run: Comparison) -> None:
    """One job's share of the training set, with the command lines of train_deltas.sh."""
    kaldi, features = run.kaldi, run.kaldi.deltas(f"data/train/split{CORES}/1")
    for command in (
        f"gmm-acc-stats-ali exp/tri/final.mdl {features} 'ark,s,cs:gunzip -c exp/tri/ali.1.gz|' "
        f"OUT.acc",
        "gmm-align-compiled --transition-scale=1.0 --acoustic-scale=0.1 --self-loop-scale=0.1 "
        "--beam=10 --retry-beam=40 exp/tri/final.mdl 'ark:gunzip -c exp/tri/fsts.1.gz|' "
        f"{features} 'ark:|gzip -c >OUT.gz'",
    ):
        sides = command.replace("OUT", "peer"), f"{SENONE} kaldi {command.replace('OUT', 'ours')}"
        costs = (
            min((kaldi.run(side) for _ in range(3)), key=lambda cost: cost.cpu) for side in sides
        )
        show_speed(command.split()[0], *costs)
    stats = (
        read_object(kaldi.folder / f"{side}.acc", read_accumulators) for side in ("peer", "ours")
    )
    worst = max(
        np.linalg.norm(np.subtract(a, b)) / np.linalg.norm(a) for a, b in zip(*stats, strict=True)
    )
    peer, ours = (
        dict(Table(f"ark:gunzip -c {kaldi.folder}/{side}.gz|", INTEGERS, allow_commands=True))
        for side in ("peer", "ours")
    )
    alike = np.concatenate([peer[key] == ours[key] for key in peer]).mean()
    print(
        f"  statistics differ by {worst:.1e}; {100 * alike:.2f}% of frames aligned alike",
        flush=True,
    )


def speaker_adaptive(run: Comparison, training: Cost, decoding: Cost) -> None:
    kaldi = run.kaldi
    lda = kaldi.lda()
    training += lda + kaldi.sat()
    ours, model = run.train("sat")
    show_speed("Training the speaker-adaptive model", training, ours)
    ours, errors = run.decode(model)
    show_speed("Decoding with it, beside Kaldi's triphones", decoding, ours)
    peer, heard = kaldi.best_decode("decode_fmllr.sh", "sat", "test")
    show_speed("Decoding with it, beside decode_fmllr.sh", peer, ours)
    show_accuracy("Speaker-adaptive", run.errors(heard), errors)
    ours = run.senone("align", model, run.wav("test"), "-o", run.folder / "aligned")
    peer = kaldi.features("test") + kaldi.align("sat", "test", "align_fmllr.sh")
    show_speed("Aligning with it, beside align_fmllr.sh", peer, ours)
    with kaldi.launchers():
        show_speed(
            "align_si.sh and train_lda_mllt.sh with our launchers", lda, kaldi.lda("lda_launched")
        )


if __name__ == "__main__":
    parser = arguments(__doc__, "kaldi")
    parser.add_argument("--beams", type=float, nargs="+", default=[11, 12, 13], help="Kaldi's")
    args = parser.parse_args()
    comparison = Comparison(args, "librispeech")
    costs = triphones(comparison, args.beams)
    programs(comparison)
    speaker_adaptive(comparison, *costs)
