"""A shortcut for the usual large log: the same number of simple fields on every line.

Blocks are cut into fields with array operations, and each field is packed into 64-bit words, so
only distinct ids ever become Python strings. That takes a third of the time of a general parser.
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

_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], "<u8")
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
    texts: dict[str, list[Packed]] = {role: [] for role in roles if role != "time"}
    times: list[np.ndarray] = []

    def cut(block: bytes) -> tuple[list[Packed], np.ndarray | None]:
        fields = _Fields(block, ord(separator), table.width)
        packed = [_distinct(fields.words(roles[role])) for role in texts]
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
        padded = block + bytes(MAX_FIELD + 8)
        data = np.frombuffer(padded, np.uint8, len(block))
        self._word_at = np.ndarray(len(block) + MAX_FIELD, "<u8", padded, strides=1)
        line_ends = data == ord("\n")
        ends = np.flatnonzero(line_ends | (data == separator))
        rows = np.count_nonzero(line_ends)
        if len(ends) != rows * width or not line_ends[ends[width - 1 :: width]].all():
            raise _IrregularError
        starts = np.empty_like(ends)
        starts[0] = 0
        np.add(ends[:-1], 1, out=starts[1:])
        if b'"' in block:
            quotes = data == ord('"')
            wrapped = quotes[starts] & quotes[ends - 1] & (ends - starts > 1)
            if np.count_nonzero(quotes) != 2 * np.count_nonzero(wrapped):
                raise _IrregularError
            starts += wrapped
            ends -= wrapped
        self._starts, self._ends = starts.reshape(rows, width), ends.reshape(rows, width)

    def words(self, column: int) -> np.ndarray:
        """Rows x words, padded with zero bytes, which no text holds."""
        starts = np.ascontiguousarray(self._starts[:, column])
        lengths = self._ends[:, column] - starts
        if (longest := lengths.max()) > MAX_FIELD:
            raise _IrregularError
        words = np.empty((len(starts), max(1, -(-longest // 8))), "<u8")
        for word in range(words.shape[1]):
            mask = _FIRST_BYTES.take(lengths - 8 * word, mode="clip")
            np.bitwise_and(self._word_at[8 * word :][starts], mask, out=words[:, word])
        return words

    def times(self, column: int) -> np.ndarray:
        """Whole numbers as int64, or ISO times in UTC as datetime64[us]."""
        characters = np.ascontiguousarray(self.words(column).view(np.uint8).T)
        longest = np.count_nonzero(characters.any(axis=1))
        present = characters[:longest] != 0
        digits = characters[:longest] - np.uint8(ord("0"))
        if longest > 18 or (present & (digits > 9)).any():
            return _iso_times(characters[:longest])
        numbers = np.zeros(characters.shape[1], np.int64)
        for digit, there in zip(digits, present, strict=True):
            if there.all():
                numbers *= 10
                numbers += digit
            else:
                numbers = np.where(there, numbers * 10 + digit, numbers)
        numbers[characters[0] == 0] = MISSING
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
    codes, found = pd.factorize(keys * _MIXER, size_hint=1 << 14)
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
    codes = np.concatenate([merged[start:].take(block_codes) for block_codes, start in blocks])
    fields = words[order].view(f"S{8 * words.shape[1]}").ravel().tolist()
    return Coded(codes, b"\n".join(fields).decode().split("\n"))
