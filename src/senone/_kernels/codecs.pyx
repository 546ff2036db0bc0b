"""The parts of Kaldi's binary formats that cannot be read as plain arrays."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcmp, memcpy, strlen
from libcpp.vector cimport vector

ARC = np.dtype([("input", "<i4"), ("output", "<i4"), ("cost", "<f4"), ("target", "<i4")])


def decompress(const uint8_t[:, ::1] codes not None, const float[:, ::1] quantiles not None):
    """(rows, columns) from codes (columns, rows), which interpolate each column's quantiles."""
    if quantiles.shape[0] != codes.shape[0] or quantiles.shape[1] != 4:
        raise ValueError("each column needs four quantiles")
    result = np.empty((codes.shape[1], codes.shape[0]), np.float32)
    cdef float[:, ::1] out = result
    cdef float values[256]
    cdef const float* q
    cdef Py_ssize_t column, row
    cdef int code
    with nogil:
        for column in range(codes.shape[0]):
            q = &quantiles[column, 0]
            for code in range(64):
                values[code] = q[0] + (q[1] - q[0]) * code / <float>64
                values[192 + code] = q[2] + (q[3] - q[2]) * code / <float>63
            for code in range(128):
                values[64 + code] = q[1] + (q[2] - q[1]) * code / <float>128
            for row in range(codes.shape[1]):
                out[row, column] = values[codes[column, row]]
    return result


def vector_fst_states(const uint8_t[::1] data not None, Py_ssize_t states):
    """Each state's final cost, each arc's source, the ARC records, and the bytes that they took.

    None if the data ends first.
    """
    cdef Py_ssize_t at = 0, total = 0, state, i
    cdef int64_t count
    for state in range(states):
        if at + 12 > data.shape[0]:
            return None
        memcpy(&count, &data[at + 4], 8)
        if not 0 <= count <= (data.shape[0] - at - 12) // 16:
            return None
        at, total = at + 12 + 16 * count, total + count
    result = np.empty(states, np.float32), np.empty(total, np.int32), np.empty(total, ARC)
    cdef float[::1] finals = result[0]
    cdef int32_t[::1] sources = result[1]
    cdef uint8_t[::1] arcs = result[2].view(np.uint8)
    at = total = 0
    for state in range(states):
        memcpy(&finals[state], &data[at], 4)
        memcpy(&count, &data[at + 4], 8)
        memcpy(&arcs[16 * total], &data[at + 12], 16 * count)
        for i in range(count):
            sources[total + i] = state
        at, total = at + 12 + 16 * count, total + count
    return *result, at


cdef inline int32_t sized_int(const uint8_t* at, bint* valid) noexcept nogil:
    cdef int32_t value
    valid[0] &= at[0] == 4 or at[0] == 252
    memcpy(&value, at + 1, 4)
    return value


def scan_tree_stats(
    const uint8_t[::1] data not None,
    Py_ssize_t at,
    int dim,
    int32_t[:, ::1] contexts not None,
    double[::1] counts not None,
    double[::1] floors not None,
    int64_t[::1] places not None,
):
    """Read len(counts) entries of Gaussian statistics from `at` on, but leave their rows in place.

    Key -1 goes to the last column. Returns how many entries were well formed, and where they end.
    """
    cdef Py_ssize_t entries = counts.shape[0], entry = 0, size = 16 * <Py_ssize_t>dim
    cdef int columns = contexts.shape[1], keys, key, value, i
    cdef const uint8_t* p
    cdef bint valid = True
    if not contexts.shape[0] == floors.shape[0] == places.shape[0] == entries or min(at, dim) < 0:
        raise ValueError("the outputs do not fit each other")
    with nogil:
        while entry < entries and at + 8 <= data.shape[0]:
            p = &data[at]
            keys = sized_int(p + 3, &valid)
            if memcmp(p, b"EV ", 3) or not 0 <= keys <= columns:
                break
            if at + 44 + 10 * keys + size > data.shape[0]:
                break
            for i in range(keys):
                key, value = sized_int(p + 8 + 10 * i, &valid), sized_int(p + 13 + 10 * i, &valid)
                valid &= -1 <= key < columns - 1 and 0 <= value < 65536
                if valid:
                    contexts[entry, key if key >= 0 else columns - 1] = value
            p += 8 + 10 * keys
            if memcmp(p, b"TGCL \x08", 6) or p[14] != 8 or memcmp(p + 23, b"DM ", 3):
                break
            if sized_int(p + 26, &valid) != 2 or sized_int(p + 31, &valid) != dim or not valid:
                break
            memcpy(&counts[entry], p + 6, 8)
            memcpy(&floors[entry], p + 15, 8)
            places[entry] = at + 44 + 10 * keys
            at = places[entry] + size
            entry += 1
    return entry, at


def ragged_counts(const uint8_t[::1] data not None, Py_ssize_t lists, int width):
    """The lengths of lists that each start with theirs, and have `width` numbers to an item.

    None if the data ends first.
    """
    if not 0 <= 5 * lists <= data.shape[0] or width < 1:
        return None
    result = np.empty(lists, np.int32)
    cdef int32_t[::1] counts = result
    cdef Py_ssize_t at = 0, i
    cdef bint valid = True
    for i in range(lists):
        if at + 5 > data.shape[0]:
            return None
        counts[i] = sized_int(&data[at], &valid)
        if counts[i] < 0:
            return None
        at += 5 + <Py_ssize_t>5 * width * counts[i]
    return result


def parse_integers(const uint8_t[::1] text not None):
    """The numbers in a text of digits, white space and semicolons, and how many semicolons.

    None if it holds anything else, or a number too large.
    """
    result = np.empty(text.shape[0] // 2 + 1, np.int32)
    cdef int32_t[::1] numbers = result
    cdef Py_ssize_t count = 0, ends = 0, i
    cdef int64_t value = 0
    cdef bint inside = False
    cdef unsigned digit
    for i in range(text.shape[0]):
        digit = text[i] - 48
        if digit < 10:
            value = 10 * value + digit
            numbers[count], inside = <int32_t>value, True
            if value >> 31:
                return None
        elif text[i] <= 32 or text[i] == 59:
            count, ends, value, inside = count + inside, ends + (text[i] == 59), 0, False
        else:
            return None
    return result[:count + inside], ends


def format_rows(const int32_t[:, ::1] rows not None):
    """Numbers that are not negative, as text with a semicolon after each row."""
    cdef uint8_t[::1] text = np.empty(rows.shape[0] * (11 * rows.shape[1] + 2) + 1, np.uint8)
    cdef Py_ssize_t at = text.shape[0], row, column
    cdef unsigned value
    for row in range(rows.shape[0] - 1, -1, -1):
        text[at - 2], text[at - 1] = 59, 32
        at -= 2
        for column in range(rows.shape[1] - 1, -1, -1):
            at -= 1
            text[at], value = 32, rows[row, column]
            while True:
                at -= 1
                text[at], value = 48 + value % 10, value // 10
                if not value:
                    break
    return bytes(text[at:])


cdef inline uint8_t* put(uint8_t* at, const void* source, Py_ssize_t size) noexcept nogil:
    memcpy(at, source, size)
    return at + size


cdef inline uint8_t* put_int(uint8_t* at, int32_t value) noexcept nogil:
    at[0] = 4
    return put(at + 1, &value, 4)


def format_gaussian_posteriors(
    const int32_t[:, ::1] selection not None,
    const int32_t[::1] counts not None,
    const int32_t[::1] labels not None,
    const int32_t[::1] widths not None,
    const float[::1] values not None,
):
    """The frames of an Sgmm2GauPost. Each label has a matrix (selected, its width) of values."""
    cdef Py_ssize_t selected = selection.shape[1], entry = 0, used = 0, t, i
    if not (
        len(counts) == len(selection) and np.sum(counts) == len(labels) == len(widths)
        and min(np.min(counts, initial=0), np.min(widths, initial=0)) >= 0
        and selected * np.sum(widths) == len(values)
    ):
        raise ValueError("the posteriors' arrays do not fit each other")
    result = bytearray(len(counts) * (27 + 4 * selected) + 17 * len(labels) + 4 * len(values))
    cdef uint8_t* at = result
    for t in range(counts.shape[0]):
        at = put(put_int(put(at, b"<gselect> ", 10), selected), &selection[t, 0], 4 * selected)
        at = put(put_int(put(at, b"<tids> ", 7), counts[t]), &labels[entry], 4 * counts[t])
        for i in range(entry, entry + counts[t]):
            at = put_int(put_int(put(at, b"FM ", 3), selected), widths[i])
            at = put(at, &values[used], 4 * selected * widths[i])
            used += selected * widths[i]
        entry += counts[t]
    return bytes(result)


cdef class Cursor:
    """Reads on while the bytes are there and as expected, and otherwise gives zeros."""

    cdef const uint8_t* at
    cdef Py_ssize_t left
    cdef bint valid

    cdef int size_after(self, const char* token) noexcept:
        cdef Py_ssize_t length = strlen(token)
        self.valid = self.valid and self.left >= length + 5 and not memcmp(self.at, token, length)
        cdef int size = sized_int(self.at + length, &self.valid) if self.valid else 0
        self.at, self.left = self.at + length + 5, self.left - length - 5
        return size

    cdef int copy(self, vector[int32_t]& out, Py_ssize_t count) except -1:
        self.valid &= 0 <= count <= self.left // 4
        if self.valid:
            out.resize(out.size() + count)
            memcpy(out.data() + out.size() - count, self.at, 4 * count)
            self.at, self.left = self.at + 4 * count, self.left - 4 * count
        return 0


cdef as_array(vector[int32_t]& values):
    return np.frombuffer((<char*>values.data())[:4 * values.size()], np.int32)


def parse_gaussian_posteriors(const uint8_t[::1] data not None, int frames):
    """The arguments of `format_gaussian_posteriors`, all flat, and their size; or None."""
    cdef vector[int32_t] selection, counts, labels, widths, values
    cdef Cursor cursor = Cursor()
    cdef int selected = 0, t, i
    cursor.at, cursor.left, cursor.valid = &data[0], data.shape[0], True
    for t in range(frames):
        i = cursor.size_after(b"<gselect> ")
        cursor.valid &= t == 0 or i == selected
        selected = i
        cursor.copy(selection, selected)
        counts.push_back(cursor.size_after(b"<tids> "))
        cursor.copy(labels, counts.back())
        for i in range(counts.back() if cursor.valid else 0):
            if cursor.size_after(b"FM ") != selected:
                return None
            widths.push_back(cursor.size_after(b""))
            cursor.copy(values, <Py_ssize_t>selected * widths.back())
        if not cursor.valid:
            return None
    arrays = [as_array(selection), as_array(counts), as_array(labels), as_array(widths)]
    return *arrays, as_array(values).view(np.float32), data.shape[0] - cursor.left
