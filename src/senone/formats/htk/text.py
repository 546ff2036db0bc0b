"""HTK's strings, which may be quoted and may spell bytes in octal, and a cursor over text."""

from __future__ import annotations

import re
import unicodedata

from senone.errors import InputError
from senone.formats.files import PathLike, read_text

_QUOTED = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_ESCAPE = re.compile(rb"\\([0-3][0-7][0-7]|.)")
_SPECIAL = re.compile(rb'["\\]|[^ -~]')
_PLAIN = re.compile(r"[!#-&(-\[\]-~]+")
_SPACE = re.compile(r"\s*", re.ASCII)


def string_pattern(stops: str = "") -> re.Pattern[str]:
    """Matches a string. Without quotes, it ends at a space or at one of `stops`."""
    return re.compile(rf"""{_QUOTED}|(?!["'])(?:[^\s\\{re.escape(stops)}]|\\.)++""", re.ASCII)


_STRING = string_pattern()


def quoted(name: str) -> str:
    """In double quotes, and all in ASCII, as HTK writes it."""
    data = _SPECIAL.sub(
        lambda m: b"\\" + (m[0] if m[0] in b'"\\' else b"%03o" % m[0][0]),
        name.encode("utf-8", "surrogateescape"),
    )
    return f'"{data.decode()}"'


def spelt(name: str) -> str:
    """Quoted only if it has to be."""
    return name if _PLAIN.fullmatch(name) else quoted(name)


def _unquoted(text: str) -> str:
    if text[0] in "\"'":
        text = text[1:-1]
    if "\\" not in text:
        return text
    data = _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if len(m[1]) == 3 else m[1], text.encode())
    return unicodedata.normalize("NFC", data.decode("utf-8", "surrogateescape"))


class Cursor:
    """A place in a text file. It moves past the space before each thing that it takes."""

    def __init__(self, path: PathLike, encoding: str = "utf-8") -> None:
        self.path, self.text = path, read_text(path, encoding)
        self._start = self._end = 0

    def error(self, problem: str) -> InputError:
        """About the last thing that was looked at."""
        line = self.text.count("\n", 0, self._start) + 1
        return InputError(f"{self.path}, line {line}: {problem}")

    def require(self, condition: object, problem: str) -> None:
        if not condition:
            raise self.error(problem)

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        space = _SPACE.match(self.text, self._end)
        assert space
        self._start = space.end()
        return pattern.match(self.text, self._start)

    def accept(self, pattern: re.Pattern[str]) -> str:
        """The text that matches here, or nothing."""
        if not (match := self.peek(pattern)):
            return ""
        self._end = match.end()
        return match[0]

    def take(self, pattern: re.Pattern[str], what: str) -> str:
        if not (text := self.accept(pattern)):
            raise self.expected(what)
        return text

    def expected(self, what: str) -> InputError:
        found = self.text[self._start : self._start + 30].split("\n")[0]
        return self.error(f"expected {what}, not {repr(found) if found else 'the end of the file'}")

    def string(self, what: str, pattern: re.Pattern[str] = _STRING) -> str:
        return _unquoted(self.take(pattern, what))

    def at_end(self) -> bool:
        self.peek(_SPACE)
        return self._start == len(self.text)

    def at_line_end(self) -> bool:
        return self.at_end() or "\n" in self.text[self._end : self._start]
