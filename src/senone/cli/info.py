"""senone info"""

from __future__ import annotations

import json
from argparse import Namespace

from senone.cli.console import printable
from senone.compat.loading import load


def run(args: Namespace) -> int:
    facts = load(args.model).info()
    if args.json:
        print(json.dumps(facts))
        return 0
    inventory = facts.pop("inventory", {})
    assert isinstance(inventory, dict)
    facts |= {f"sound {sound}": names for sound, names in inventory.items()}
    width = max(map(len, facts))
    for name, value in facts.items():
        text = " ".join(value) if isinstance(value, list) else str(value)
        print(f"{printable(name.replace('_', ' ')):{width}}  {printable(text)}")
    return 0
