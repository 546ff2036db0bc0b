"""senone decode"""

from __future__ import annotations

from argparse import Namespace
from functools import cache

from senone.cli.common import given, open_corpus, open_model
from senone.cli.console import Console
from senone.cli.outputs import account, check_output_file
from senone.errors import require
from senone.formats.arpa import LanguageModel
from senone.formats.hypotheses import write_hypotheses
from senone.model import Model
from senone.recipes.corpora import decode_corpus
from senone.recipes.failures import successes
from senone.search.decoder import Decoder, Decoding
from senone.search.grammar import language_of, unpronounceable
from senone.search.graph_file import Origin, load_graph, save_graph


def run(args: Namespace) -> int:
    model, corpus, console = open_model(args), open_corpus(args), Console()
    check_output_file(args, corpus)
    decoder = _decoder(args, model, console)
    results = decode_corpus(decoder, corpus, args.jobs, console, args.scheduler)
    if hypotheses := dict(sorted(successes(results, console))):
        write_hypotheses(args.output, hypotheses)
    return account(corpus, console, args)


def _decoder(args: Namespace, model: Model, console: Console) -> Decoder:
    settings = Decoding(**given(args, "beam", "lm_weight", "word_cost", "max_active"))
    load_lm = cache(lambda: LanguageModel.load(args.lm, args.encoding))
    if args.lm and len(model.words.languages) > 1:
        model = model.with_lexicon(None, language_of(load_lm(), model.words))
    origin = args.graph and Origin.of(model, args.lm, settings.word_cost)
    if args.graph and args.graph.exists():
        graph, kept = load_graph(args.graph)
        same_cost = kept.word_cost == origin.word_cost or (args.word_cost is None and not args.lm)
        if (
            kept.model == origin.model
            and origin.language_model in ("", kept.language_model)
            and same_cost
        ):
            return Decoder(model, graph, settings=settings, adapt=args.adapt)
        stale = (
            f"{args.graph} was compiled from another model, lexicon, language model or word cost"
        )
        require(args.lm, f"{stale}; give --lm to compile it again")
        console.note(f"{stale}, so it is compiled again")
    require(args.lm, "give a language model with --lm, or a compiled one with --graph")
    language_model = load_lm()
    decoder = Decoder(model, language_model, settings=settings, adapt=args.adapt)
    if missing := unpronounceable(language_model, model.words):
        console.note(
            f"Not in the lexicon, so never recognised: {len(missing):,} of the language model's "
            f"words, such as {', '.join(missing[:5])}"
        )
    if args.graph:
        save_graph(args.graph, decoder.graph, origin)
    return decoder
