"""senone port"""

from __future__ import annotations

from argparse import Namespace
from dataclasses import astuple

from senone.cli.common import (
    given,
    guessing,
    open_corpus,
    open_lexicon,
    open_phone_map,
    write_model,
)
from senone.cli.console import Console
from senone.cli.outputs import beside, check_output_file, is_input
from senone.compat.loading import load
from senone.formats.phone_maps import HEADER
from senone.formats.tables import write_table
from senone.recipes.port import port


def run(args: Namespace) -> int:
    source, corpus = load(args.model), open_corpus(args)
    lexicon, phone_map = open_lexicon(args, args.lexicon, corpus), open_phone_map(args)
    check_output_file(args, corpus)
    options = given(args, "steps", "mapping", "jobs", "scheduler") | guessing(args)

    def make(console: Console) -> None:
        model = port(source, corpus, lexicon, phone_map=phone_map, progress=console, **options)
        model.save(args.output)
        assert model.training
        mapping, table = model.training.mapping, beside(args.output, "phone-map.tsv")
        console.note("Phones: " + ", ".join(f"{row.phone} from {row.source}" for row in mapping))
        if not is_input(table, args):
            write_table(table, HEADER, map(astuple, mapping))
            console.note(f"To change those, edit {table} and give it as --phone-map")
        for row in model.training.coverage[::2]:
            console.note(
                f"At context width {row.width}, the source covers {row.type_share:.0%} of "
                f"{row.types:,} polyphone types and {row.token_share:.0%} of the tokens"
            )

    return write_model(make, corpus, args)
