"""Kaldi's options: `--name=value` before the arguments, or on the lines of a file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from senone.errors import InputError, require

_TRUTH = dict.fromkeys(("true", "t", "1", ""), True) | dict.fromkeys(("false", "f", "0"), False)


def parse_options(words: Iterable[str], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """All the settings, by names with underscores. Each takes the type of its default."""
    settings = dict(defaults)
    for word in words:
        flag, equals, text = word.partition("=")
        name = flag.removeprefix("--").lower().replace("-", "_")
        require(
            flag.startswith("--") and name in defaults,
            f"{flag} is not an option that senone honours",
        )
        kind = type(defaults[name])
        try:
            require(equals or kind is bool, "it needs a value")
            settings[name] = _TRUTH[text.strip().lower()] if kind is bool else kind(text.strip())
        except (KeyError, ValueError):
            raise InputError(f"{word}: expected {flag}=<{kind.__name__}>") from None
    return settings


def config_words(text: str) -> list[str]:
    """The options in a configuration file, where # starts a comment."""
    return [word for line in text.split("\n") for word in line.partition("#")[0].split()]


def require_default(flag: str, is_default: object) -> None:
    require(is_default, f"senone honours {flag} only with its default value")
