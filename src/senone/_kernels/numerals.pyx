"""Numbers as text. An alignment's files are mostly times, which Python is slow to write."""

from libc.math cimport llround


def shortest(double value):
    """As repr(value), but quick for a number with at most seven decimals."""
    cdef long long units = llround(value * 1e7) if 1e-4 <= value < 1e7 else 0
    if not units or units / 1e7 != value:
        return repr(value)
    cdef char digits[16]
    cdef int first = 16, end = 16
    while units or first > 7:
        first -= 1
        digits[first] = c"." if first == 8 else c"0" + units % 10
        units = units if first == 8 else units // 10
    while end > 10 and digits[end - 1] == c"0":
        end -= 1
    return digits[first:end].decode("ascii")
