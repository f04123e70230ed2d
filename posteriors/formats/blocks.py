"""Cut cells out of many lines at once, without making a string of every cell."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from posteriors.arrays import Array

BLOCK = 2**20  # characters; few enough to stay in the cache


class Block:
    """Lines, each ending in a newline, with the positions of their separators."""

    def __init__(self, lines: Sequence[str], separator: str) -> None:
        self.text = "".join(lines)
        self._separator = separator
        # One byte for each character, so that positions in the bytes are positions in the text.
        self._codes = np.frombuffer(self.text.encode("ascii", "replace"), np.uint8)
        self._marks = np.flatnonzero(self._codes == ord(separator))
        self._ends = np.cumsum([0, *map(len, lines)]) - 1
        self.widths = np.diff(self._marks.searchsorted(self._ends)) + 1

    def has_simple_quotes(self) -> bool:
        """Whether every quotation ends before the next separator or newline."""
        if '"' not in self.text:
            return True
        quotes = np.flatnonzero(self._codes == ord('"'))
        cells = self._marks.searchsorted(quotes) + self._ends.searchsorted(quotes)
        return np.array_equal(cells[::2], cells[1::2])

    def cut(self, columns: Array) -> list[str]:
        """Each line with only these columns and no newline. The lines must be equally wide."""
        marks = self._marks.reshape(len(self.widths), -1)
        edges = np.column_stack([self._ends[:-1], marks, self._ends[1:]])
        breaks = [0, *(np.flatnonzero(np.diff(columns) != 1) + 1), len(columns)]
        text, pieces = self.text, []
        for first, after in pairwise(breaks):  # neighbouring columns come out in one slice
            starts, stops = edges[:, columns[first]] + 1, edges[:, columns[after - 1] + 1]
            pieces.append([text[a:b] for a, b in zip(starts.tolist(), stops.tolist(), strict=True)])
        return list(map(self._separator.join, zip(*pieces, strict=True)))
