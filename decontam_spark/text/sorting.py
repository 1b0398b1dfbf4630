"""Sort long arrays of hashes, stably and with little memory."""

from collections.abc import Iterator

import numpy as np

from decontam_spark.records import Array
from decontam_spark.text.slices import SLICE_SIZE

_MOST_KEY_BITS = 5  # by which keys are sorted in slices, each of which costs a pass over them all


def stable_order(keys: Array) -> Array:
    """A stable argsort of hashes. NumPy sorts plain values far faster, and that leaves these nearly in order."""
    places = np.uint64((1 << len(keys).bit_length()) - 1)
    order = (np.sort(keys & ~places | np.arange(len(keys), dtype=np.uint64)) & places).view(np.int64)
    return order[np.argsort(keys[order], kind="stable")]


def in_key_order(keys: Array) -> Iterator[Array]:
    """Give `stable_order` in slices, which never part equal keys."""
    bits = min(_MOST_KEY_BITS, (len(keys) // SLICE_SIZE).bit_length())
    tops = keys.view(np.uint8)[7::8] >> 8 - bits
    for top in range(1 << bits):
        if len(places := np.flatnonzero(tops == top)):
            yield places[stable_order(keys[places])]


def sorted_by_key(keys: Array, values: Array) -> tuple[Array, Array]:
    """Sort hashes in place, and give them with the value of each. The values of equal hashes keep their order."""
    sorted_values, done = np.empty_like(values), 0
    for order in in_key_order(keys):
        sorted_values[done : done + len(order)] = values[order]
        done += len(order)
    keys.sort()  # a second sort, which spares a second array
    return keys, sorted_values
