"""Kaldi as the peer: its own programs, driven by its own unmodified recipe scripts."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path

from senone.formats.hypotheses import read_hypotheses
from workspace import CORES, SENONE, Cost, timed


class KaldiPeer:
    """A Kaldi working folder. `recipes` holds Kaldi's steps/ and utils/ (egs/wsj/s5)."""

    def __init__(self, folder: Path, recipes: Path, programs: Path) -> None:
        self.folder = folder
        (folder / "conf").mkdir(parents=True, exist_ok=True)
        for name in ("steps", "utils"):
            if not (folder / name).exists():
                (folder / name).symlink_to(recipes.resolve() / name)
        (folder / "conf/mfcc.conf").write_text("--use-energy=false\n")
        self.path_script = f"export PATH=$PWD/utils:{programs}:$PATH\nexport LC_ALL=C\n"
        (folder / "path.sh").write_text(self.path_script)

    def run(self, script: str) -> Cost:
        # Kaldi's parallelism is one single-threaded job per core.
        env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
        command = ["bash", "-c", f"set -e -o pipefail; . ./path.sh; {script}"]
        return timed(command, self.folder / "peer.log", self.folder, env)

    def add_data(self, name: str, corpus: Path, ids: Sequence[str] = ()) -> None:
        """Describe a folder of SPEAKER/NAME.wav and NAME.lab, or those ids in it, as data/NAME."""
        data = self.folder / "data" / name
        data.mkdir(parents=True, exist_ok=True)
        paths = [corpus / f"{own}.wav" for own in ids] or corpus.glob("*/*.wav")
        recordings = {f"{p.parent.name}-{p.stem}": p for p in paths}
        columns = {
            "wav.scp": lambda path: path,
            "utt2spk": lambda path: path.parent.name,
            "text": lambda path: path.with_suffix(".lab").read_text().strip(),
        }
        for table, value in columns.items():
            rows = (f"{key} {value(path)}\n" for key, path in sorted(recordings.items()))
            (data / table).write_text("".join(rows))
        self.run(f"utt2spk_to_spk2utt.pl data/{name}/utt2spk > data/{name}/spk2utt")

    def add_language(self, lexicon: Path, arpa: Path) -> None:
        """Write data/lang, and data/lang_test with the language model."""
        entries = {re.sub(r"\(\d+\)", "", " ".join(line.split())) for line in lexicon.open()}
        phones = {phone for entry in entries for phone in entry.split()[1:]}
        source = self.folder / "data/dict"
        source.mkdir(parents=True, exist_ok=True)
        for name, lines in {
            "lexicon.txt": sorted(entries | {"<UNK> SPN", "!SIL SIL"}),
            "nonsilence_phones.txt": sorted(phones),
            "silence_phones.txt": ["SIL", "SPN"],
            "optional_silence.txt": ["SIL"],
            "extra_questions.txt": ["SIL SPN"],
        }.items():
            (source / name).write_text("".join(line + "\n" for line in lines))
        self.run(
            "prepare_lang.sh data/dict '<UNK>' data/lang_tmp data/lang; "
            f"gzip -c {arpa} > data/lm.gz; "
            "format_lm.sh data/lang data/lm.gz data/dict/lexicon.txt data/lang_test"
        )

    def features(self, name: str) -> Cost:
        return self.run(
            f"steps/make_mfcc.sh --nj {CORES} data/{name}; steps/compute_cmvn_stats.sh data/{name}"
        )

    def monophones(self, shortest: int | None = 500) -> Cost:
        """As mini_librispeech does: on the 500 shortest utterances, then align all."""
        size = shortest or "$(wc -l < data/train/text)"
        return self.run(
            f"subset_data_dir.sh --shortest data/train {size} data/short; "
            f"steps/train_mono.sh --boost-silence 1.25 --nj {CORES} data/short data/lang exp/mono; "
            f"steps/align_si.sh --boost-silence 1.25 --nj {CORES} "
            "data/train data/lang exp/mono exp/mono_ali"
        )

    def triphones(self, name: str = "tri", leaves: int = 2000, gaussians: int = 10000) -> Cost:
        return self.run(
            f"steps/train_deltas.sh --boost-silence 1.25 {leaves} {gaussians} "
            f"data/train data/lang exp/mono_ali exp/{name}"
        )

    def lda(self, name: str = "lda", leaves: int = 2500, gaussians: int = 15000) -> Cost:
        return self.run(
            f"steps/align_si.sh --nj {CORES} data/train data/lang exp/tri exp/tri_ali; "
            "steps/train_lda_mllt.sh --splice-opts '--left-context=3 --right-context=3' "
            f"{leaves} {gaussians} data/train data/lang exp/tri_ali exp/{name}"
        )

    def sat(self, leaves: int = 2500, gaussians: int = 15000) -> Cost:
        return self.run(
            f"steps/align_si.sh --nj {CORES} --use-graphs true "
            "data/train data/lang exp/lda exp/lda_ali; "
            f"steps/train_sat.sh {leaves} {gaussians} data/train data/lang exp/lda_ali exp/sat"
        )

    def graph(self, model: str) -> Cost:
        return self.run(
            f"rm -rf data/lang_test/tmp exp/{model}/graph; "
            f"mkgraph.sh data/lang_test exp/{model} exp/{model}/graph"
        )

    def align(self, model: str, name: str, script: str = "align_si.sh") -> Cost:
        return self.run(
            f"steps/{script} --nj {CORES} data/{name} data/lang exp/{model} exp/ali_{name}"
        )

    @staticmethod
    def deltas(data: str) -> str:
        """The specifier of a data folder's features, quoted for the shell."""
        return (
            f"'ark,s,cs:apply-cmvn --utt2spk=ark:{data}/utt2spk scp:{data}/cmvn.scp "
            f"scp:{data}/feats.scp ark:- | add-deltas ark:- ark:- |'"
        )

    def decode_faster(
        self, model: str, name: str, beam: float, lm_weight: float
    ) -> tuple[Cost, dict[str, str]]:
        """gmm-decode-faster on delta features, one job a core: its cost, and what it heard."""
        features, out = self.deltas(f"data/{name}/split{CORES}/JOB"), f"exp/{model}/faster_{name}"
        cost = self.run(
            f"split_data.sh data/{name} {CORES}; run.pl JOB=1:{CORES} {out}/JOB.log "
            f"gmm-decode-faster --beam={beam} --acoustic-scale={1 / lm_weight} "
            f"exp/{model}/final.mdl exp/{model}/graph/HCLG.fst {features} ark,t:{out}/JOB.tra"
        )
        return cost, self._scored(f"cat {out}/*.tra", model, name)[1]

    def best_decode(
        self, script: str, model: str, name: str, options: str = ""
    ) -> tuple[Cost, dict[str, str]]:
        """mkgraph.sh and one of steps/decode*.sh: their cost, and what they heard with the LM
        weight and word penalty that turn out best.
        """
        out = f"exp/{model}/decode_{name}"
        cost = self.graph(model) + self.run(
            f"rm -rf {out}; steps/{script} --nj {CORES} --skip-scoring true {options} "
            f"exp/{model}/graph data/{name} {out}"
        )
        self.run(
            f"gunzip -c {out}/lat.*.gz | lattice-prune --inv-acoustic-scale=14 --beam=6 ark:- "
            f"ark:{out}/lats"
        )
        paths = (
            f"lattice-scale --inv-acoustic-scale={weight} ark:{out}/lats ark:- | "
            f"lattice-add-penalty --word-ins-penalty={penalty} ark:- ark:- | "
            "lattice-best-path ark:- ark,t:-"
            for weight, penalty in product(range(8, 21), (0, 0.5, 1))
        )
        return cost, min(
            (self._scored(path, model, name) for path in paths), key=lambda pair: pair[0]
        )[1]

    def _scored(self, transcripts: str, model: str, name: str) -> tuple[float, dict[str, str]]:
        self.run(
            f"{transcripts} | int2sym.pl -f 2- exp/{model}/graph/words.txt | tee heard | "
            f"compute-wer --text --mode=all ark:data/{name}/text ark:- > wer"
        )
        return float((self.folder / "wer").read_text().split()[1]), read_hypotheses(
            self.folder / "heard"
        )

    @contextmanager
    def launchers(self) -> Iterator[None]:
        """Within this, the recipes run senone's programs."""
        command = [SENONE, "kaldi", "--install", self.folder / "senone-bin"]
        line = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        (self.folder / "path.sh").write_text(self.path_script + line)
        try:
            yield
        finally:
            (self.folder / "path.sh").write_text(self.path_script)
