"""Views of a tensor description: transposing, basic slicing and reshaping."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .desc import TensorDesc, as_shape, check_rank, dense_desc
from .errors import InvalidArgument, InvalidIndex
from .layout import make_layout, strided_layout


def transposed(desc: TensorDesc, axes: Sequence[int] | None) -> TensorDesc:
    _refuse_compensated(desc)
    rank = len(desc.shape)
    try:
        dims = tuple(reversed(range(rank))) if axes is None else normalize_axis_tuple(axes, rank)
    except (TypeError, ValueError, OverflowError):
        dims = None
    if dims is None or len(dims) != rank:
        raise InvalidArgument(f"axes {axes} are not a permutation of the {rank} dims")
    return rearranged(desc, [(dim, desc.shape[dim], desc.strides[dim]) for dim in dims])


def sliced(desc: TensorDesc, key: Any) -> tuple[TensorDesc, int]:
    """The view, and the elements from the tensor's offset to the view's."""
    _refuse_compensated(desc)
    dims: list[tuple[int | None, int, int]] = []
    shift, remaining = 0, iter(range(len(desc.shape)))
    for index in _expanded(key, len(desc.shape)):
        if index is None:
            dims.append((None, 1, 0))
            continue
        dim = next(remaining)
        extent, stride, block = desc.shape[dim], desc.strides[dim], desc.layout.block(dim)
        picked = _picked(index, dim, extent)
        if isinstance(index, slice):
            dims.append((dim, len(picked), stride * picked.step if len(picked) > 1 else stride))
        # A view that ended inside a block would take its neighbours for padding, and zero them.
        whole_blocks = (
            picked.step == 1 and picked.start % block == 0 and (picked.stop == extent or picked.stop % block == 0)
        )
        if block > 1 and picked and not (whole_blocks and isinstance(index, slice)):
            raise InvalidArgument(
                f"dim {dim} of layout {desc.layout} can only be sliced in whole blocks of {block}; reorder it first"
            )
        shift += picked.start // block * stride if picked else 0
    check_rank(tuple(extent for _, extent, _ in dims))
    return rearranged(desc, dims), shift


def spread(desc: TensorDesc, places: Sequence[int], rank: int) -> TensorDesc:
    """A view with the tensor's dims at the last of `places`, among `rank` dims whose others have extent 1."""
    dims: list[tuple[int | None, int, int]] = [(None, 1, 0)] * rank
    for dim, place in enumerate(places[len(places) - len(desc.shape) :]):
        dims[place] = dim, desc.shape[dim], desc.strides[dim]
    return rearranged(desc, dims)


def broadcast(desc: TensorDesc, shape: Any) -> TensorDesc:
    """A view that repeats the tensor to fill `shape`, by strides of zero."""
    _refuse_compensated(desc)
    target = as_shape(shape)
    check_rank(target)
    extents = zip(reversed(desc.shape), reversed(target), strict=False)
    if len(desc.shape) > len(target) or any(own not in (1, extent) for own, extent in extents):
        raise InvalidArgument(f"cannot broadcast {desc.shape} to {target}")
    if desc.layout.blocks:
        raise InvalidArgument(f"the blocked layout {desc.layout} cannot be broadcast; reorder it first")
    wide = spread(desc, range(len(target)), len(target))
    strides = (
        stride if own == extent else 0 for own, extent, stride in zip(wide.shape, target, wide.strides, strict=True)
    )
    return wide._replace(shape=target, strides=tuple(strides))


def split(desc: TensorDesc, dim: int, count: int) -> TensorDesc:
    """A view with a dim that has no blocks as two: `count` pieces, and the place in a piece. Extent 1 stays 1."""
    dims: list[tuple[int | None, int, int]] = list(zip(itertools.count(), desc.shape, desc.strides))
    count = min(count, desc.shape[dim])
    piece, stride = desc.shape[dim] // count, desc.strides[dim]
    dims[dim : dim + 1] = [(dim, count, piece * stride), (None, piece, stride)]
    return rearranged(desc, dims)


def without_idle_strides(desc: TensorDesc) -> TensorDesc:
    """The stride of a dim of extent 1 says nothing, and would only spoil the alignment."""
    pairs = zip(desc.padded_shape, desc.strides, strict=True)
    return desc._replace(strides=tuple(stride * (extent > 1) for extent, stride in pairs))


def runs(dims: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """Dims, each an (extent, stride), merged into the fewest evenly spaced runs. These come innermost first."""
    merged: list[tuple[int, int]] = []
    for extent, stride in reversed([dim for dim in dims if dim[0] != 1]):
        if merged and stride == math.prod(merged[-1]):
            merged[-1] = extent * merged[-1][0], merged[-1][1]
        else:
            merged.append((extent, stride))
    return tuple(merged)


def resolved_shape(desc: TensorDesc, shape: Any) -> tuple[int, ...]:
    """A reshape's target, with its -1 filled in."""
    wanted = as_shape(shape, minimum=-1)
    known = math.prod(extent for extent in wanted if extent != -1)
    result = wanted
    if wanted.count(-1) == 1 and known:
        result = tuple(desc.size // known if extent == -1 else extent for extent in wanted)
    if -1 in result or math.prod(result) != desc.size:
        raise InvalidArgument(f"cannot reshape {desc.shape} to {wanted}")
    check_rank(result)
    return result


def reshaped(desc: TensorDesc, shape: tuple[int, ...]) -> TensorDesc | None:
    """The same elements in row-major order under another shape, or None if that takes a copy."""
    if shape == desc.shape:
        return desc
    if desc.layout.blocks or desc.compensation:
        return None
    if not desc.size:
        return dense_desc(shape, desc.dtype)
    old = [(extent, stride) for extent, stride in zip(desc.shape, desc.strides, strict=True) if extent > 1]
    strides: list[int] = []
    run, stride = 1, 1  # what is left of the evenly spaced run that new dims are cut from, innermost first
    for extent in reversed(shape):
        if run == 1 and extent > 1:
            run, stride = old.pop()
        while run % extent:
            if old[-1][1] != run * stride:
                return None
            run *= old.pop()[0]
        strides.insert(0, stride)
        run, stride = run // extent, stride * extent
    return desc._replace(shape=shape, strides=tuple(strides), layout=strided_layout(shape, strides))


def _expanded(key: Any, rank: int) -> list[Any]:
    """One index per dim, and None for each new one."""
    indices = list(key) if isinstance(key, tuple) else [key]
    ellipses = [place for place, index in enumerate(indices) if index is Ellipsis]
    missing = rank - sum(index is not None and index is not Ellipsis for index in indices)
    if missing < 0 or len(ellipses) > 1:
        raise InvalidIndex(f"index {key!r} does not fit {rank} dims")
    place = ellipses[0] if ellipses else len(indices)
    indices[place : place + 1] = [slice(None)] * missing
    return indices


def _picked(index: Any, dim: int, extent: int) -> range:
    if isinstance(index, slice):
        try:
            return range(extent)[index]
        except (TypeError, ValueError) as error:
            raise InvalidArgument(f"bad slice for dim {dim}: {error}") from error
    if isinstance(index, bool) or not isinstance(index, int | np.integer):
        raise InvalidArgument(f"a Tensor takes integers, slices, None and ... as indices, not {type(index).__name__}")
    if not -extent <= int(index) < extent:
        raise InvalidIndex(f"index {index} is outside dim {dim}, whose extent is {extent}")
    return range(int(index) % extent, int(index) % extent + 1)


def rearranged(desc: TensorDesc, dims: Sequence[tuple[int | None, int, int]]) -> TensorDesc:
    """A view from each new dim's (old dim or None, extent, stride)."""
    shape, strides = tuple(extent for _, extent, _ in dims), tuple(stride for _, _, stride in dims)
    renamed = {old: new for new, (old, _, _) in enumerate(dims) if old is not None}
    order = [renamed[old] for old in desc.layout.order if old in renamed]
    for new, (old, _, _) in enumerate(dims):
        if old is None:
            order.insert(order.index(new - 1) + 1 if new else 0, new)
    blocks = tuple((size, renamed[old]) for size, old in desc.layout.blocks if old in renamed)
    return desc._replace(shape=shape, strides=strides, layout=make_layout(tuple(order), blocks))


def _refuse_compensated(desc: TensorDesc) -> None:
    if desc.compensation:
        raise InvalidArgument("weights with compensation have no views; reorder them first")
