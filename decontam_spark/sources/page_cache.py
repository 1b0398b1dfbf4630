"""The pages that a scan has decompressed, kept while they may hold a leak, so that cutting it need not do so again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from decontam_spark.records import Array
from decontam_spark.sources.pages import Page, Values

MOST_BYTES = 64 << 20


@dataclass
class PageCache:
    """Of one part."""

    _held: dict[tuple[int, int], Values] = field(default_factory=dict)  # by leaf and first row
    _wanted: Array = field(default_factory=lambda: np.arange(0))  # ascending rows
    _scanned: int = 0  # the first row about which nothing is known yet

    @property
    def size(self) -> int:
        return sum(values.data.nbytes + values.spans.nbytes for values in self._held.values())

    def through(self, pages: Iterable[Page], leaf: int, first: int) -> Iterator[Page]:
        """The same pages, from row `first` on. Each is kept the first time that it is read, and let go the second."""
        for page in pages:
            yield page._replace(values=partial(self._values, page, (leaf, first)))
            first += page.rows

    def _values(self, page: Page, key: tuple[int, int]) -> Values:
        if key in self._held:
            return self._held.pop(key)
        values = page.values()
        if key[1] >= self._scanned and self.size + values.data.nbytes <= MOST_BYTES:
            self._held[key] = values
        return values

    def want_only(self, rows: Array, among: Array) -> None:
        """Of the rows in the range of `among`, which is ascending."""
        if not len(among) or not self._held:
            return
        others = self._wanted[(self._wanted < among[0]) | (self._wanted > among[-1])]
        self._wanted, self._scanned = np.union1d(others, rows), max(self._scanned, int(among[-1]) + 1)
        for key, values in list(self._held.items()):
            low, high = self._wanted.searchsorted([key[1], end := key[1] + len(values.spans)])
            if low == high and end <= self._scanned:
                del self._held[key]
