"""A shortcut for the usual large log: one row a line, and short ids.

Blocks are cut into fields with array operations, and each field is packed into 64-bit words, so
only distinct ids ever become Python strings. That is several times as fast as a general parser.
At the first irregularity the shortcut gives up, and DuckDB reads the file or finds its fault.
"""

import os
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pandas as pd

from shillscan.log.tables.table import MISSING, Cells, Coded, Table

MAX_FIELD = 64
THREADS = min(4, os.cpu_count() or 1)
"""More can't be fed by the one thread that decodes the text."""

_FIRST_BYTES = (np.tri(MAX_FIELD + 1, MAX_FIELD, -1, np.uint8) * np.uint8(255)).view("<u8")
"""Row n is the mask of words that keeps n bytes."""
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_ISO = np.frombuffer(b"0000-00-00T00:00:00.000000", np.uint8)

Packed = tuple[np.ndarray, np.ndarray]
"""Each row's code, and the distinct fields as rows of words."""


class _IrregularError(Exception):
    pass


def load_plain(
    table: Table, roles: dict[str, int], blocks: Iterable[bytes], separator: str
) -> Cells | None:
    """The columns, or None if the text needs a general parser."""
    if "clock" in roles:
        return None
    # Freeing one large array teaches glibc to reuse the memory of the blocks' temporaries, rather
    # than return it and fault it in again. That saves a third of the time.
    np.empty(31 << 20, np.uint8)
    texts: dict[str, list[Packed]] = {role: [] for role in roles if role != "time"}
    times: list[np.ndarray] = []

    def cut(block: bytes) -> tuple[list[Packed], np.ndarray | None]:
        fields = _Fields(block, ord(separator), table.width)
        packed = [fields.texts(roles[role]) for role in texts]
        return packed, fields.times(roles["time"]) if "time" in roles else None

    def collect(future: Future) -> None:
        packed, block_times = future.result()
        for parts, part in zip(texts.values(), packed, strict=True):
            parts.append(part)
        if block_times is not None:
            times.append(block_times)

    try:
        with ThreadPoolExecutor(THREADS) as pool:
            pending: deque[Future] = deque()
            for block in blocks:
                pending.append(pool.submit(cut, block))
                if len(pending) > THREADS:
                    collect(pending.popleft())
            while pending:
                collect(pending.popleft())
            if not all(texts.values()) or len({part.dtype for part in times}) > 1:
                return None
            merged = pool.map(_merge, texts.values())
            whole_times = np.concatenate(times) if times else None
            times.clear()
            ready = dict(zip(texts, merged, strict=True))
    except _IrregularError:
        return None
    return Cells(table, roles, len(next(iter(ready.values())).codes), ready, whole_times)


class _Fields:
    """Where the fields of a block of whole lines start and end."""

    def __init__(self, block: bytes, separator: int, width: int) -> None:
        # A line end in front makes the first field like the others.
        self._text = b"".join([b"\n", block, bytes(MAX_FIELD)])
        self._data = data = np.frombuffer(self._text, np.uint8)
        self._width = width
        line_ends = data == ord("\n")
        is_mark = line_ends | (data == separator)
        self._has_quotes = b'"' in block
        self._breaks = self._unquoted(is_mark) if self._has_quotes else np.flatnonzero(is_mark)
        rows = np.count_nonzero(line_ends) - 1
        if len(self._breaks) != rows * width + 1 or not line_ends[self._breaks[::width]].all():
            raise _IrregularError

    def _unquoted(self, is_mark: np.ndarray) -> np.ndarray:
        """Where marks lie outside quotes. Each pair must wrap a field or touch another pair."""
        is_mark |= self._data == ord('"')
        marks = np.flatnonzero(is_mark)
        is_quote = self._data.take(marks) == ord('"')
        quotes = marks.compress(is_quote)
        if len(quotes) % 2 or not is_mark.take(np.r_[quotes[::2] - 1, quotes[1::2] + 1]).all():
            raise _IrregularError
        inside = (np.cumsum(is_quote, dtype=np.uint8) & 1).view(bool)
        return marks.compress(~(inside | is_quote))

    def _bounds(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        starts = self._breaks[column : -1 : self._width] + 1
        lengths = self._breaks[column + 1 :: self._width] - starts
        if self._has_quotes:
            wrapped = self._data.take(starts) == ord('"')
            return starts + wrapped, lengths - 2 * wrapped
        return starts, lengths

    def _words(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Rows x words, padded with zero bytes, which no text holds."""
        if (longest := lengths.max()) > MAX_FIELD:
            raise _IrregularError
        count = max(1, -(-longest // 8))
        spans = np.ndarray(len(self._text) - MAX_FIELD, f"V{8 * count}", self._text, strides=1)
        words = spans[starts].view("<u8").reshape(-1, count)
        words &= _FIRST_BYTES[:, :count].copy().take(lengths, axis=0)
        return words

    def texts(self, column: int) -> Packed:
        starts, lengths = self._bounds(column)
        if lengths.max() > 1:
            return _distinct(self._words(starts, lengths))
        # Fields of one byte, as most ratings are, need no hashing.
        characters = self._data.take(starts) * (lengths > 0)
        present = np.bincount(characters) > 0
        codes = (np.cumsum(present) - 1).astype(np.uint8).take(characters)
        return codes, np.flatnonzero(present).astype("<u8")[:, None]

    def times(self, column: int) -> np.ndarray:
        """Whole numbers as int64, or ISO times in UTC as datetime64[us]."""
        starts, lengths = self._bounds(column)
        shortest, longest = lengths.min(), lengths.max()
        characters = self._words(starts, lengths).view(np.uint8)[:, :longest].T.copy()
        digits = characters - np.uint8(ord("0"))
        if shortest < longest:
            digits[characters == 0] = 0
        if longest > 18 or digits.max(initial=0) > 9:
            return _iso_times(characters)
        numbers = np.zeros(len(starts), np.int64)
        for first in range(0, longest, 4):
            # Four digits fit in 16 bits, which are quick.
            group, part = digits[first : first + 4], np.zeros(len(starts), np.uint16)
            for digit in group:
                part *= 10
                part += digit
            numbers *= 10 ** len(group)
            numbers += part
        if shortest < longest:
            numbers //= 10 ** (longest - lengths)
        numbers[lengths == 0] = MISSING
        return numbers


def _iso_times(characters: np.ndarray) -> np.ndarray:
    """Positions x rows of dates, or of times to the second or finer, all of one length."""
    if (characters[-1] == ord("Z")).all():
        characters = characters[:-1]
    if len(characters) not in (10, 19, 23, 26):
        raise _IrregularError
    if len(characters) > 10:
        characters[10, characters[10] == ord(" ")] = ord("T")
    shape = _ISO[: len(characters), None]
    digits = characters - shape
    if (digits > np.where(shape == ord("0"), 9, 0).astype(np.uint8)).any():
        raise _IrregularError

    def number(start: int, stop: int) -> np.ndarray:
        total = np.zeros(digits.shape[1], np.int32)
        for position in range(start, stop):
            total *= 10
            if position < len(digits):
                total += digits[position]
        return total

    dates, days = pd.factorize(number(0, 4) * 10_000 + number(5, 7) * 100 + number(8, 10))
    midnights = pd.to_datetime(days.astype(str), format="%Y%m%d", errors="coerce")
    hours, minutes, seconds = number(11, 13), number(14, 16), number(17, 19)
    if midnights.hasnans or hours.max() > 23 or max(minutes.max(), seconds.max()) > 59:
        raise _IrregularError
    clock = (hours * 3600 + minutes * 60 + seconds) * np.int64(10**6) + number(20, 26)
    return midnights.as_unit("us").to_numpy()[dates] + clock.view("timedelta64[us]")


def _distinct(words: np.ndarray) -> Packed:
    keys = words[:, 0]
    for word in words.T[1:]:
        keys = keys * _MIXER
        keys = (keys ^ keys >> np.uint64(29)) * _MIXER + word
    # Mixing is one-to-one, and spreads similar ids over the hash table.
    codes, found = pd.factorize(keys * _MIXER, size_hint=1 << 16)
    examples = np.empty(len(found), np.intp)
    examples[codes] = np.arange(len(codes))
    distinct = words.take(examples, axis=0)
    if words.shape[1] > 1 and not np.array_equal(distinct.take(codes, axis=0), words):
        raise _IrregularError  # Two fields share a key.
    return codes.astype(np.min_scalar_type(len(found))), distinct


def _merge(parts: list[Packed]) -> Coded:
    """One sorted coding for all blocks. Frees `parts` as it goes."""
    words = np.zeros((sum(len(w) for _, w in parts), max(w.shape[1] for _, w in parts)), "<u8")
    blocks, start = [], 0
    while parts:
        block_codes, block_words = parts.pop(0)
        words[start : start + len(block_words), : block_words.shape[1]] = block_words
        blocks.append((block_codes, start))
        start += len(block_words)
    merged, words = _distinct(words)
    order = np.lexsort(words.byteswap().T[::-1])
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    merged = ranks[merged]
    codes, row = np.empty(sum(len(block_codes) for block_codes, _ in blocks), np.int32), 0
    for block_codes, start in blocks:
        codes[row : row + len(block_codes)] = merged[start:].take(block_codes)
        row += len(block_codes)
    fields = words[order].view(f"S{8 * words.shape[1]}").ravel().tolist()
    return Coded(codes, b"\n".join(fields).decode().replace('""', '"').split("\n"))
