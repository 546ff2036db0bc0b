"""Users' own criteria and distances, compiled by Numba for the kernels to call by address."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from senone._kernels.criteria import Criterion
from senone.arrays import Floats
from senone.errors import InputError

RowScore = Callable[[float, Floats], float]
RowDistance = Callable[[Floats, Floats], float]

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meanings.
_OPTIONS = {"fastmath": {"reassoc", "contract", "arcp", "nsz"}, "error_model": "numpy"}


def custom_criterion(score: RowScore, width: int) -> Criterion:
    """From score(count, row), a function that Numba can compile, for rows of `width` numbers."""
    _try_out(score, 1.0, np.ones(width))
    return Criterion.compiled(_compile(score, of_two_rows=False), width)


def custom_distance(distance: RowDistance, width: int) -> object:
    _try_out(distance, np.ones(width), np.ones(width))
    return _compile(distance, of_two_rows=True)


def _try_out(function: Any, *arguments: object) -> None:
    """Compiled code does not check its indices, so the function first runs once as Python."""
    try:
        with np.errstate(all="ignore"):
            getattr(function, "py_func", function)(*arguments)
    except IndexError as error:
        raise InputError(f"{function.__name__} reads outside its row: {error}") from None
    except (ArithmeticError, ValueError):
        pass  # the trial row need not be one that the function is meant for


@lru_cache(32)
def _compile(function: Any, of_two_rows: bool) -> object:
    import numba
    from numba import carray, types

    inner = numba.njit(inline="always", **_OPTIONS)(getattr(function, "py_func", function))
    row = types.CPointer(types.float64)

    def distance(a: Any, b: Any, width: int) -> Any:
        return inner(carray(a, width), carray(b, width))

    def score(count: float, values: Any, width: int, _: Any) -> Any:
        return inner(count, carray(values, width)) if count > 0 else 0.0

    try:
        if of_two_rows:
            return numba.cfunc(types.float64(row, row, types.intc), **_OPTIONS)(distance)
        return numba.cfunc(types.float64(types.float64, row, types.intc, row), **_OPTIONS)(score)
    except numba.core.errors.NumbaError as error:
        raise InputError(f"Numba cannot compile {function.__name__}; see the cause") from error
