"""How large a model an amount of speech can support."""

from __future__ import annotations

from typing import NamedTuple

# A hundred hours. Every shard's statistics have the model's size, so that must have a bound.
_MOST_FRAMES = 36_000_000


class Size(NamedTuple):
    states: int
    gaussians: int


def size_for(frames: int, states: int | None = None, gaussians: int | None = None) -> Size:
    """Both grow more slowly than the speech, so that more speech also means better estimates."""
    frames = min(frames, _MOST_FRAMES)
    gaussians = gaussians or round(0.55 * frames**0.75)
    return Size(states or min(round(2 * frames**0.5), gaussians), gaussians)
