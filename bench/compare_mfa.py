"""Aligning and training AN4 beside the Montreal Forced Aligner, as whole processes."""

from __future__ import annotations

import json
import os
import subprocess

from comparison import Comparison, arguments, show_speed, wer
from workspace import CORES, SENONE, Cost, timed

TIMED_OUT = 124


def mfa(run: Comparison, command: str, *words: object) -> Cost:
    path = f"{run.args.mfa_bin}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "MFA_ROOT_DIR": str(run.folder / "mfa")}
    options = ["--clean", "--overwrite", "-j", CORES]
    return timed(
        ["timeout", run.args.give_up, run.args.mfa_bin / "mfa", command, *options, *words],
        run.folder / "mfa.log",
        env=env,
        allowed=(0, TIMED_OUT),
    )


if __name__ == "__main__":
    parser = arguments(__doc__, "mfa")
    parser.add_argument("--give-up", type=float, default=3600, help="seconds to wait for MFA")
    args = parser.parse_args()
    run = Comparison(args, "an4")
    model, lexicon = (args.data / "formats/mfa/an4" / name for name in ("model.zip", "lexicon.txt"))
    theirs, ours = run.folder / "mfa-aligned", run.folder / "aligned"
    peer = mfa(run, "align", run.wav("test"), lexicon, model, theirs)
    # MFA 3.3.9's align makes one pass, even with a speaker-adaptive model.
    for passes, options in {"one pass": ["--adapt", "none"], "two passes": []}.items():
        cost = run.senone(
            "align", model, run.wav("test"), "--lexicon", lexicon, "-o", ours, *options
        )
        show_speed(f"Aligning with MFA's model, in {passes}", peer, cost)
        scores = json.loads(subprocess.check_output([SENONE, "score", theirs, ours, "--json"]))
        print(f"  {scores['words']['within_10_ms']:.1f}% of word boundaries within 10 ms of MFA's")

    peer = mfa(run, "train", run.wav("train"), lexicon, run.folder / "mfa.zip")
    cost, trained = run.train("sat")
    show_speed(
        "Training" + ", which MFA had not finished" * (peer.wall >= args.give_up), peer, cost
    )
    print(f"  WER {wer(run.decode(trained)[1]):.2f}")
