import pytest
import soundfile

import senone
from senone.cli import main
from support import DEMO


@pytest.fixture(scope="session")
def recipe(kaldi, model_file, tmp_path_factory):
    """A working folder in which Kaldi's programs have made features and graphs for our model.

    It has exp (the exported model, with our alignments and a data folder), feats.scp, cmvn.ark
    and fsts.ark.
    """
    folder = tmp_path_factory.mktemp("recipe")
    for utterance in senone.Corpus.load(DEMO / "train").utterances[::3]:
        speaker = folder / "wav" / f"s{len(utterance.id) % 2}"
        speaker.mkdir(parents=True, exist_ok=True)
        soundfile.write(speaker / f"{utterance.audio.stem}.wav", *utterance.sound())
        (speaker / f"{utterance.audio.stem}.lab").write_text(utterance.text())
    words = ["align", model_file, folder / "wav", "-o", folder / "exp", "--format", "kaldi"]
    assert main([str(word) for word in words]) == 0
    kaldi(
        """
        compute-mfcc-feats --config=exp/mfcc.conf scp:exp/data/wav.scp ark:- |
          copy-feats --compress ark:- ark,scp:$PWD/raw.ark,feats.scp
        compute-cmvn-stats --spk2utt=ark:exp/data/spk2utt scp:feats.scp ark:cmvn.ark
        awk 'NR==FNR {n[$1]=$2; next} {for (i=2; i<=NF; i++) $i=n[$i]; print}' \
          exp/lang/words.txt exp/data/text > text.int
        compile-train-graphs --read-disambig-syms=exp/lang/phones/disambig.int \
          exp/tree exp/final.mdl exp/lang/L.fst ark:text.int ark:fsts.ark
        """,
        folder,
    )
    return folder
