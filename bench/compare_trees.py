"""build-tree beside Kaldi's, as whole processes, on large synthetic statistics."""

from __future__ import annotations

import re
import sys

from comparison import arguments, show_speed
from workspace import SENONE, timed

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--kaldi-bin", required=True, help="Kaldi's programs")
    args = parser.parse_args()
    for width, tokens, seed, leaves in ((3, 600_000, 1, 4000), (5, 300_000, 2, 8000)):
        folder = args.work.resolve() / f"tree{width}"
        folder.mkdir(parents=True, exist_ok=True)
        window = [f"--context-width={width}", f"--central-position={width // 2}"]
        for command in (
            [
                sys.executable,
                args.data.resolve() / "tools/tree_workload.py",
                ".",
                42,
                width,
                tokens,
                40,
                seed,
            ],
            [f"{args.kaldi_bin}/cluster-phones", *window, "treeacc", "sets.int", "q.int"],
            [f"{args.kaldi_bin}/compile-questions", *window, "topo", "q.int", "q.qst"],
        ):
            timed(command, folder / "log", folder)
        words = [
            *window,
            "--verbose=1",
            f"--max-leaves={leaves}",
            "treeacc",
            "roots.int",
            "q.qst",
            "topo",
            "tree",
        ]
        costs, results = [], []
        for program in ([f"{args.kaldi_bin}/build-tree"], [SENONE, "kaldi", "build-tree"]):
            (log := folder / "build.log").unlink(missing_ok=True)
            costs.append(timed([*program, *words], log, folder))
            grown, merged, count = (
                float(re.search(rf"{phrase} (\S+)", log.read_text())[1])
                for phrase in ("like-impr =", "due to clustering", "Num-leaves is now")
            )
            results.append(f"{grown + merged:.5f} nats a frame from {count:.0f} leaves")
        show_speed(f"Width {width}, {leaves} leaves", *costs)
        print(f"  gains: peer {results[0]}; senone {results[1]}")
