"""senone decode"""

from __future__ import annotations

from argparse import Namespace

from senone.cli.common import account, beside, check_output_file, given, open_corpus, open_model
from senone.cli.console import Console
from senone.formats.arpa import LanguageModel
from senone.formats.hypotheses import write_hypotheses
from senone.recipes.corpora import decode_corpus
from senone.recipes.speech import Failure
from senone.search.decoder import Decoder, Decoding
from senone.search.grammar import unpronounceable


def run(args: Namespace) -> int:
    model, corpus, console = open_model(args), open_corpus(args), Console()
    check_output_file(args, corpus)
    settings = Decoding(**given(args, "beam", "lm_weight", "word_cost", "max_active"))
    language_model = LanguageModel.load(args.lm, args.encoding)
    decoder = Decoder(model, language_model, settings=settings)
    if missing := unpronounceable(language_model, model.words):
        console.note(
            f"Not in the lexicon, so never recognised: {len(missing):,} of the language model's "
            f"words, such as {', '.join(missing[:5])}"
        )
    hypotheses = {}
    for name, result in decode_corpus(decoder, corpus, args.jobs, console):
        if isinstance(result, Failure):
            console.failed(name, result.reason)
        else:
            hypotheses[name] = result
    if hypotheses:
        write_hypotheses(args.output, hypotheses)
    return account((utterance.id for utterance in corpus), console, beside(args.output))
