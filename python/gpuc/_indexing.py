"""NumPy's indexing, in terms of the library's views and gathers."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuc import _library as lib

if TYPE_CHECKING:
    from gpuc._tensor import Tensor


def _is_whole(item: object) -> bool:
    return isinstance(item, int | np.integer) and not isinstance(item, bool)


def is_basic(item: object) -> bool:
    return item is None or item is ... or isinstance(item, slice) or _is_whole(item)


def _spelled_out(items: tuple[Any, ...], rank: int) -> list[Any]:
    """One item for each axis, besides the Nones."""
    indexed = sum(item is not None and item is not ... for item in items)
    ellipses = [place for place, item in enumerate(items) if item is ...]
    if len(ellipses) > 1:
        raise IndexError("an index can have only one ellipsis")
    if indexed > rank:
        raise IndexError(f"{indexed} indexes are too many for a tensor of rank {rank}")
    place = ellipses[0] if ellipses else len(items)
    return [*items[:place], *[slice(None)] * (rank - indexed), *items[place + 1 :]]


def view(tensor: Tensor, items: tuple[Any, ...]) -> Tensor:
    sizes = enumerate(tensor.shape)
    ranges, shape = [], []
    for item in _spelled_out(items, tensor.ndim):
        if item is None:
            shape.append(1)
            continue
        axis, size = next(sizes)
        if isinstance(item, slice):
            ranges.append(range(size)[item])
            shape.append(len(ranges[-1]))
        elif -size <= (place := operator.index(item)) < size:
            ranges.append(range(place % size, place % size + 1))
        else:
            raise IndexError(f"index {place} is outside axis {axis}, whose size is {size}")
    starts = [each.start if each else 0 for each in ranges]
    steps = [each.step if len(each) > 1 else 1 for each in ranges]
    return lib.reshape(lib.slice(tensor, starts, [len(each) for each in ranges], steps), shape)


def _masked(tensor: Tensor, mask: Tensor, axis: int) -> Tensor:
    shape, end = tensor.shape, axis + mask.ndim
    if shape[axis:end] != mask.shape:
        raise IndexError(f"a mask of shape {mask.shape} does not match the sizes {shape[axis:end]} that it indexes")
    merged = lib.reshape(tensor, (*shape[:axis], math.prod(mask.shape), *shape[end:]))
    return lib.compress(merged, lib.reshape(mask, mask.size), axis)


def select(tensor: Tensor, items: tuple[Any, ...]) -> Tensor:
    """A view, or a copy if one of the items is an array of indexes or a mask."""
    places = [place for place, item in enumerate(items) if not is_basic(item)]
    if not places:
        return view(tensor, items)
    if len(places) > 1:
        raise IndexError("an index can have only one array; for several, see gpuc.gather_nd()")
    place = places[0]
    is_empty_list = isinstance(items[place], list) and not items[place]
    picks = tensor.gpu.asarray(items[place], np.int32 if is_empty_list else None)
    if picks.dtype.kind not in "biu":
        raise IndexError(f"an array of indexes must hold integers or bools, not {picks.dtype}")

    is_mask = picks.dtype.kind == "b"
    after = (*[slice(None)] * (picks.ndim if is_mask else 1), *items[place + 1 :])
    whole = view(tensor, (*items[:place], *after))
    if any(item is ... for item in items[:place]):
        axis = whole.ndim - sum(not _is_whole(item) for item in after)
    else:
        axis = sum(not _is_whole(item) for item in items[:place])
    picked = _masked(whole, picks, axis) if is_mask else lib.gather(whole, picks, axis)

    # As in NumPy, the array's axes come first if a slice parts it from a whole number.
    group = [other for other, item in enumerate(items) if other == place or _is_whole(item)]
    if group[-1] - group[0] < len(group):
        return picked
    own = range(axis, axis + (1 if is_mask else picks.ndim))
    return lib.permute(picked, [*own, *(other for other in range(picked.ndim) if other not in own)])
