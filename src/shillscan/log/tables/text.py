"""A file, compressed or not, as lines or blocks of text within the stated limits."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO

import chardet
from xopen import xopen

from shillscan.errors import InputError

MAX_LINE = 8 << 20
MAX_BYTES = 32 << 30
MAX_EXPANSION = 200
"""How many times its own size a file may unpack to, once past `SMALL_BYTES`."""
SMALL_BYTES = 128 << 20
BLOCK = 2 << 20
SAMPLE_BYTES = 1 << 16
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""Those that a few bytes tell apart. With more to choose from, small files are misread."""
_BINARY = "holds binary data. It must be text, Parquet or a workbook"


def check_size(source: str, unpacked: int, packed: int) -> None:
    if unpacked > MAX_BYTES:
        raise InputError(f"{source} is over the size limit of {MAX_BYTES >> 30} GiB.")
    if unpacked > max(SMALL_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"{source} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it really is a log, unpack it first."
        )


@dataclass(frozen=True)
class TextFile:
    """Every kind of line end is read as a line feed."""

    source: str
    path: Path
    encoding: str | None = None
    member: str | None = None
    """The file to read, if `path` is a zip archive."""

    def _bytes(self) -> IO[bytes]:
        if self.member is None:
            return xopen(self.path, "rb", threads=0)
        with zipfile.ZipFile(self.path) as archive:
            return archive.open(self.member)

    def _sample(self) -> bytes:
        """The first bytes that aren't all ASCII, which may come late; or else the start."""
        packed = self.path.stat().st_size
        with self._bytes() as data:
            start = block = data.read(SAMPLE_BYTES)
            while block and block.isascii():
                check_size(self.source, data.tell(), packed)
                block = data.read(SAMPLE_BYTES)
            return block + data.read(SAMPLE_BYTES) if block else start

    @cached_property
    def codec(self) -> str | None:
        """The encoding that was named or found. None for binary data."""
        if self.encoding:
            return self.encoding
        found = chardet.detect(self._sample(), include_encodings=ENCODINGS, compat_names=False)
        return found["encoding"]

    @contextmanager
    def _open(self) -> Iterator[IO[str]]:
        try:
            with self._bytes() as data, io.TextIOWrapper(data, self.codec or "utf-8") as text:
                yield text
        except (InputError, MemoryError):
            raise
        except LookupError:
            raise InputError(f"Unknown --encoding {self.encoding!r}.") from None
        except UnicodeError:
            fix = "Save text as UTF-8, or name a log's encoding with --encoding."
            if self.codec is None:
                raise InputError(f"{self.source} {_BINARY}. {fix}") from None
            place = f"{self.source}, line {self._undecodable_line()}"
            raise InputError(f"{place}: this isn't {self.codec} text. {fix}") from None
        except Exception as error:  # Each decompressor has its own kinds.
            raise InputError(f"{self.source} can't be read: {error}") from None

    def _undecodable_line(self) -> int:
        number = 1
        with (
            suppress(UnicodeError),
            self._bytes() as data,
            io.TextIOWrapper(data, self.codec, "replace") as text,
        ):
            while piece := text.read(BLOCK):
                good, found, _ = piece.partition("\ufffd")
                number += good.count("\n")
                if found:
                    break
        return number

    def _pieces(self) -> Iterator[str]:
        size, packed = 0, self.path.stat().st_size
        with self._open() as text:
            while piece := text.read(BLOCK):
                piece += text.readline(MAX_LINE + 1)
                if "\0" in piece:
                    piece = self._without_nuls(piece)
                last_line = piece.rfind("\n", 0, -1) + 1
                if len(piece) - last_line > MAX_LINE:
                    yield piece[:last_line]
                    raise _LongLineError
                size += len(piece)
                check_size(self.source, size, packed)
                yield piece if piece.endswith("\n") else piece + "\n"

    def _without_nuls(self, piece: str) -> str:
        """A few stray into free text. Many mean that this isn't text."""
        if any(part.count("\0") > len(part) / 5 for part in (piece[:512], piece)):
            raise InputError(f"{self.source} {_BINARY}.")
        return piece.replace("\0", "")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that isn't blank, with its number and without its end."""
        number = 0
        try:
            for piece in self._pieces():
                if piece.isspace():
                    number += piece.count("\n")
                    continue
                for line in piece.split("\n")[:-1]:
                    number += 1
                    if line.strip(" \t"):
                        yield number, line
        except _LongLineError:
            raise self._long_line() from None

    def blocks(self, skip: int = 0) -> Iterator[bytes]:
        """Whole lines in UTF-8, after the first `skip`."""
        try:
            for piece in self._pieces():
                if skip:
                    *skipped, piece = piece.split("\n", skip)
                    skip -= len(skipped)
                if piece:
                    yield piece.encode()
        except _LongLineError:
            raise self._long_line() from None

    def _long_line(self) -> InputError:
        number = 1
        with suppress(_LongLineError):
            for piece in self._pieces():
                number += piece.count("\n")
        return InputError(
            f"{self.source}, line {number}: the line is over the limit of {MAX_LINE:,} characters."
        )


class _LongLineError(InputError):
    """Lines are counted only once one turns out too long."""
