"""What users type. Nothing heavy is imported here, so that --help is instant."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from senone.compat.kaldi.programs import PROGRAMS
from senone.version import VERSION


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _positive(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not value > 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return value


def _steps(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _add_corpus(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "corpus",
        metavar="CORPUS",
        type=Path,
        nargs="?" if optional else None,
        help="folder of recordings with .lab, .txt or TextGrid transcripts; a Kaldi, Sphinx or "
        "LibriSpeech folder; or a CSV or TSV table of path, text and speaker",
    )
    group = parser.add_argument_group("reading the corpus")
    group.add_argument("--subset", metavar="FILE", type=Path, help="use only the ids listed here")
    group.add_argument(
        "--speakers",
        metavar="RULE",
        help="prefix (of the file's name), a number of its characters, files or channels "
        "(default: by folder, tier or column)",
    )
    group.add_argument(
        "--tier", metavar="NAME", action="append", help="a TextGrid tier of transcripts"
    )
    group.add_argument(
        "--allow-commands", action="store_true", help="run the commands in a Kaldi wav.scp"
    )
    _add_encoding(group)


def _add_encoding(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--encoding", default="utf-8", help="of text with no byte-order mark (default: utf-8)"
    )


def _add_adapt(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--adapt",
        choices=("none", "fmllr", "eigenvoice"),
        help="default: fmllr for a speaker-adaptive model, and otherwise none",
    )


def _add_output(
    parser: argparse.ArgumentParser, output: str, meaning: str, required: bool = True
) -> None:
    parser.add_argument(
        "-o", "--output", metavar=output, type=Path, required=required, help=meaning
    )


def _add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--overwrite", action="store_true", help="even TextGrids that were corrected by hand"
    )


def _add_work(parser: argparse.ArgumentParser, output: str, meaning: str) -> None:
    _add_corpus(parser)
    _add_output(parser, output, meaning)
    _add_workers(parser)


def _add_workers(parser: argparse.ArgumentParser) -> None:
    _add_jobs(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="do the work on this Dask cluster")


def _add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-j", "--jobs", metavar="N", type=_count, help="default: all cores")


def _add_model(parser: argparse.ArgumentParser, with_words: bool = True) -> None:
    parser.add_argument(
        "model", metavar="MODEL", type=Path, help="senone's, a Kaldi folder or an MFA zip"
    )
    if with_words:
        parser.add_argument("--lexicon", type=Path, help="default: the one kept in the model")
        parser.add_argument("--language", metavar="CODE", help="one of the model's languages")
        _add_phone_set(parser)
        _add_phone_map(parser)


def _add_lexicon(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "lexicon",
        metavar="LEXICON",
        type=Path,
        nargs="?" if optional else None,
        help="words and their phones; or the word graphemes, to use spelling",
    )
    _add_phone_set(parser)


def _add_phone_set(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--phone-set",
        choices=("ipa", "arpabet", "xsampa"),
        help="the lexicon's (default: recognised)",
    )


def _add_phone_map(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--phone-map",
        metavar="FILE",
        type=Path,
        help="a phone, then the model's that stands in for it",
    )


def _add_guessing(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unknown-words", choices=("guess", "filler"), help="default: guess, from their spelling"
    )
    parser.add_argument(
        "--pronunciations",
        metavar="FILE",
        type=Path,
        help="words to add to the lexicon, or to correct",
    )


def _add_tying(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tying")
    group.add_argument(
        "--tying",
        choices=("tree", "senones", "triphones", "exhaustive"),
        default="tree",
        help="default: tree",
    )
    group.add_argument(
        "--distance",
        choices=("gaussian", "weighted-entropy", "entropy", "kullback-leibler", "overlap"),
        help="default: gaussian, or weighted-entropy for triphones; the last three are for senones",
    )
    group.add_argument("--questions", metavar="auto|phonetic|random|FILE", help="default: auto")
    group.add_argument(
        "--stop",
        choices=("size", "gain", "count", "cross-validation"),
        help="default: at the size or the gain, whichever comes first",
    )
    group.add_argument("--min-gain", metavar="NATS", type=float, help="default: 10 a dimension")
    group.add_argument(
        "--min-count", metavar="FRAMES", type=float, help="for each state (default: 50)"
    )
    group.add_argument(
        "--randomize", metavar="TOP_N", type=_count, help="take any of the best splits"
    )
    group.add_argument(
        "--back-off", choices=("nearest", "monophone"), help="for a context in no class"
    )


def _train(parser: argparse.ArgumentParser) -> None:
    _add_corpus(parser, optional=True)
    _add_lexicon(parser, optional=True)
    _add_output(parser, "MODEL", "the model file to write")
    _add_workers(parser)
    _add_guessing(parser)
    _add_tying(parser)
    parser.add_argument(
        "--language",
        dest="languages",
        nargs=3,
        action="append",
        metavar=("CODE", "CORPUS", "LEXICON"),
        help="once for each language, in place of CORPUS and LEXICON",
    )
    parser.add_argument(
        "--sharing", choices=("separate", "mixed", "tagged"), help="default: tagged"
    )
    parser.add_argument(
        "--emissions", choices=("gmm", "semi-continuous", "discrete"), help="default: gmm"
    )
    parser.add_argument(
        "--until",
        choices=("mono", "tri", "lda", "sat", "sgmm"),
        help="the last stage (default: sat)",
    )
    sized = "at most this many {} (default: from the amount of speech)"
    parser.add_argument("--states", metavar="N", type=_count, help=sized.format("tied states"))
    parser.add_argument("--gaussians", metavar="N", type=_count, help=sized.format("Gaussians"))
    parser.add_argument(
        "--context-width", metavar="N", type=_count, help="phones in a context (default: 3)"
    )
    parser.add_argument("--front-end", choices=("kaldi", "sphinx"), help="default: kaldi")
    parser.add_argument("--hlda", action="store_true", help="heteroscedastic LDA in place of LDA")
    parser.add_argument("--vtln", action="store_true", help="warp each speaker's spectrum")
    parser.add_argument(
        "--eigenvoices", metavar="N", type=_count, help="for decode --adapt eigenvoice"
    )
    parser.add_argument(
        "--no-speaker-adaptation",
        dest="speaker_adaptation",
        action="store_false",
        help="no fMLLR and no speaker subspace",
    )
    subspace = parser.add_argument_group("with --until sgmm")
    subspace.add_argument(
        "--background", metavar="N", type=_count, help=sized.format("shared Gaussians")
    )
    subspace.add_argument("--substates", metavar="N", type=_count, help=sized.format("substates"))
    subspace.add_argument(
        "--speaker-dimensions", metavar="N", type=int, help="default: from the number of speakers"
    )
    subspace.add_argument("--start", choices=("product", "flat"), help="default: product")
    parser.add_argument("--seed", metavar="N", type=int, help="default: 0")


def _align(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "DIR", "the folder for a file per utterance, and status.tsv")
    _add_overwrite(parser)
    parser.add_argument(
        "--format", choices=("textgrid", "ctm", "json", "kaldi"), default="textgrid"
    )
    parser.add_argument("--beam", type=_positive, help="the first beam tried; it widens by itself")
    _add_adapt(parser)
    _add_guessing(parser)
    parser.add_argument(
        "--silence",
        metavar="ODDS",
        type=float,
        help="multiplies those of pauses; 0 means none (default: 1)",
    )
    parser.add_argument(
        "--min-pause",
        metavar="SECONDS",
        type=float,
        help="default: 0.08, or 0 if the model is imported",
    )
    parser.add_argument(
        "--refine",
        action=argparse.BooleanOptionalAction,
        help="move boundaries off the frames' grid (default: unless the model is imported)",
    )
    parser.add_argument("--strict", action="store_true", help="never doubt a transcript")
    parser.add_argument(
        "--confidence-tiers",
        action="store_true",
        help="put confidences and flags in the TextGrids too",
    )


def _port(parser: argparse.ArgumentParser) -> None:
    _add_model(parser, with_words=False)
    _add_work(parser, "MODEL", "the model file to write")
    _add_lexicon(parser)
    _add_phone_map(parser)
    _add_guessing(parser)
    parser.add_argument("--mapping", choices=("features", "acoustics"), help="default: features")
    parser.add_argument("--steps", type=_steps, help="default: map,align,specialise,adapt")


def _check(parser: argparse.ArgumentParser) -> None:
    _add_corpus(parser)
    _add_lexicon(parser)
    _add_jobs(parser)
    parser.add_argument("--model", type=Path, help="also check the phones against this model's")


def _identify(parser: argparse.ArgumentParser) -> None:
    _add_model(parser, with_words=False)
    _add_corpus(parser)
    _add_output(
        parser, "FILE", "id, language and probability (default: standard output)", required=False
    )
    _add_workers(parser)


def _harvest(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "CORPUS", "a new folder for the stretches that are kept, and review.tsv")
    _add_guessing(parser)
    parser.add_argument(
        "--lm", metavar="ARPA", type=Path, help="needed for speech with no captions"
    )
    parser.add_argument(
        "--min-confidence", metavar="P", type=float, help="of a word that no caption confirms"
    )


def _rover(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hypotheses", metavar="HYP", type=Path, nargs="+", help="the best first")
    _add_output(parser, "HYP", "the winning words")
    _add_encoding(parser)
    parser.add_argument(
        "--votes", metavar="SHARE", type=float, help="their weight beside confidences"
    )
    parser.add_argument(
        "--silence", metavar="P", type=float, help="the confidence of having no word"
    )
    parser.add_argument("--method", choices=("average", "maximum"), help="of the confidences")


def _report(parser: argparse.ArgumentParser) -> None:
    _add_model(parser, with_words=False)
    _add_output(parser, "REPORT.html", "the page to write")


def _explain(parser: argparse.ArgumentParser) -> None:
    _add_model(parser, with_words=False)
    parser.add_argument("phones", metavar="PHONE", nargs="*", help="a context, such as K AE T")
    parser.add_argument("--position", choices=("begin", "end", "inside", "alone"), default="inside")
    parser.add_argument("--language", metavar="CODE", help="one of the model's languages")
    parser.add_argument("--state", metavar="N", type=int, help="list this state's contexts instead")


def _decode(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "HYP", "ID<TAB>words on each line; *.ctm has times and confidences")
    parser.add_argument("--lm", metavar="ARPA", type=Path, help="n-gram model")
    parser.add_argument(
        "--graph", metavar="FILE", type=Path, help="keep the compiled graph here, and use it again"
    )
    _add_adapt(parser)
    parser.add_argument("--beam", type=_positive, help="wider is slower and more exact")
    parser.add_argument("--lm-weight", type=_positive, help="divides the acoustic scores")
    parser.add_argument("--word-cost", type=float, help="higher gives fewer words")
    parser.add_argument("--max-active", type=_count, help="paths kept at each frame")


def _adapt(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "MODEL", "the model file to write")
    parser.add_argument("--method", choices=("map", "mllr"), help="default: map, or mllr with --lm")
    parser.add_argument(
        "--lm", metavar="ARPA", type=Path, help="recognise the speech, and read no transcripts"
    )


def _assess(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_work(parser, "DIR", "the folder for phones.tsv, words.tsv and a TextGrid per utterance")
    _add_overwrite(parser)
    _add_adapt(parser)


def _export(parser: argparse.ArgumentParser) -> None:
    _add_model(parser)
    _add_encoding(parser)
    parser.add_argument("--to", choices=("kaldi", "sphinx", "htk"), required=True)
    _add_output(parser, "DIR", "a new folder for the model's files")


def _kaldi(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--install", metavar="DIR", type=Path, help="write launchers for a recipe's path.sh"
    )
    parser.add_argument("--all", action="store_true", help="even for programs too small to gain")
    parser.add_argument("program", metavar="PROGRAM", nargs="?", help=", ".join(PROGRAMS))
    parser.add_argument("arguments", metavar="ARGS", nargs=argparse.REMAINDER)


def _score(parser: argparse.ArgumentParser) -> None:
    _add_corpus(parser)
    parser.add_argument(
        "hypotheses",
        metavar="HYP",
        type=Path,
        help="what decode wrote; or a folder of TextGrids, to measure against those in CORPUS",
    )
    parser.add_argument("--json", action="store_true")


def _info(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument("--json", action="store_true")


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        default="senone-demo",
        help="default: %(default)s",
    )
    _add_jobs(parser)


_COMMANDS = {
    "demo": (_demo, "train, recognise and align on the speech that comes with senone"),
    "check": (_check, "list every problem with a corpus and a lexicon, before any training"),
    "train": (_train, "train a model from recordings, transcripts and a lexicon"),
    "align": (_align, "find when each word and phone of the transcripts was spoken"),
    "decode": (_decode, "recognise speech"),
    "adapt": (_adapt, "fit a model to a new speaker, dialect or channel"),
    "port": (_port, "make a model for a new language from minutes of its speech"),
    "harvest": (
        _harvest,
        "make a corpus to train on from loosely captioned or untranscribed speech",
    ),
    "identify": (_identify, "tell each utterance's language, with a multilingual model"),
    "rover": (_rover, "combine several recognisers' hypotheses by voting"),
    "assess": (_assess, "score how well each phone and word of a text was said"),
    "score": (_score, "measure word errors, or boundary errors"),
    "info": (_info, "describe a model"),
    "report": (_report, "write a page that shows a model's tree and its training"),
    "explain": (_explain, "show why a context has its state, or what a state's contexts are"),
    "export": (_export, "write a model for Kaldi, PocketSphinx or HTK"),
    "kaldi": (_kaldi, "run a stand-in for one of Kaldi's programs"),
}


def parse_arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="senone",
        description="Train HMM acoustic models, align speech with them and recognise it.",
        epilog="Exit status: 0 all done, 1 some inputs failed, 2 nothing could be done.",
    )
    parser.add_argument("--version", action="version", version=f"senone {VERSION}")
    words = list(sys.argv[1:] if argv is None else argv)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (add_arguments, summary) in _COMMANDS.items():
        own = commands.add_parser(name, help=summary, description=summary)
        if name in words[:1]:
            add_arguments(own)
    args, others = parser.parse_known_args(words)
    # argparse takes optional positional arguments only if no option comes between them.
    for name in ("corpus", "lexicon") if args.command == "train" else ():
        if others and not getattr(args, name) and not others[0].startswith("-"):
            setattr(args, name, Path(others.pop(0)))
    if others:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    return args
