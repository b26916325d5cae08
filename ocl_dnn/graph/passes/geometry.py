"""Where a view's elements lie once the tensor that it looks at has moved."""

from typing import Any

from ...core import views
from ...core.desc import TensorDesc, dense_desc
from ...core.layout import make_layout, strided_layout
from ...runtime.memory import View
from ..model import Placeholder


def new_view(desc: TensorDesc) -> View:
    return View(desc, Placeholder(desc.nbytes))


def identity(operand: Any) -> Any:
    """Equal for equal numbers, and for views that give the same elements in the same order."""
    if not isinstance(operand, View):
        return repr(operand)
    desc = operand.desc
    return operand.storage, operand.offset, desc.shape, desc.strides, desc.layout.blocks, desc.dtype, desc.compensation


def is_alike(one: View, other: View) -> bool:
    return (one.desc.shape, one.desc.dtype) == (other.desc.shape, other.desc.dtype)


def is_whole(view: View) -> bool:
    """Whether it takes in each element of an intermediate once."""
    storage, desc = view.storage, view.desc
    return isinstance(storage, Placeholder) and not view.offset and desc.is_dense and desc.nbytes == storage.nbytes


def innermost(desc: TensorDesc) -> int | None:
    """The dim whose elements are neighbours, if there are no blocks."""
    dims = (
        dim for dim, (extent, stride) in enumerate(zip(desc.shape, desc.strides, strict=True)) if extent > 1 == stride
    )
    return None if desc.layout.blocks else next(dims, None)


def with_innermost(desc: TensorDesc, dim: int) -> TensorDesc:
    """Dense, with the other dims in their logical order."""
    order = (*(other for other in range(len(desc.shape)) if other != dim), dim)
    return dense_desc(desc.shape, desc.dtype, make_layout(order))


def with_rank(view: View, rank: int) -> View:
    return View(views.spread(view.desc, range(rank), rank), view.storage, view.offset)


def window(view: View, dim: int, start: int, extent: int) -> View:
    desc, shift = views.sliced(view.desc, (*[slice(None)] * dim, slice(start, start + extent)))
    return View(desc.at_offset(view.offset + shift), view.storage, view.offset + shift)


def moved(view: View, old: View, new: View) -> View | None:
    """`view` looks at elements of the dense `old`. This looks at those with the same indices in `new`, if it can."""
    if identity(view) == identity(old):
        return new
    if any(x.desc.layout.blocks or x.desc.compensation for x in (view, old, new)) or not old.desc.is_dense:
        return None
    runs, start, shape = _runs(old.desc, new.desc), view.offset - old.offset, view.desc.shape
    if not view.desc.size or not 0 <= start < old.desc.size or view.desc.dtype != old.desc.dtype:
        return None
    first = [start // step % extent for step, extent, _ in runs]
    reach = [[place, place] for place in first]
    strides = [0] * len(shape)
    for dim in reversed(range(len(shape))):
        stride = view.desc.strides[dim]
        if shape[dim] == 1:
            strides[dim] = strides[dim + 1] * shape[dim + 1] if dim + 1 < len(shape) else 1
        elif stride:
            run = max(place for place, (step, _, _) in enumerate(runs) if step <= abs(stride))
            count, remainder = divmod(stride, runs[run][0])
            reach[run][count > 0] += count * (shape[dim] - 1)
            if remainder or reach[run][0] < 0 or reach[run][1] >= runs[run][1]:
                return None
            strides[dim] = count * runs[run][2]
    offset = new.offset + sum(place * step for place, (_, _, step) in zip(first, runs, strict=True))
    desc = TensorDesc(shape, new.desc.dtype, strided_layout(shape, strides), tuple(strides))
    return View(desc.at_offset(offset), new.storage, offset)


def alongside(view: View, old: View, operand: Any) -> Any:
    """An operand that broadcasts to `old`, as one that broadcasts to `view`; None if no view of it does."""
    if not isinstance(operand, View) or identity(view) == identity(old):
        return operand
    if operand.desc.layout.blocks or operand.desc.compensation:
        return None
    wide = moved(view, old, View(views.broadcast(operand.desc, old.desc.shape), operand.storage, operand.offset))
    return wide and unrepeated(wide)


def unrepeated(view: View) -> View:
    """With extent 1 where the stride is 0."""
    desc = view.desc
    shape = tuple(extent if stride else min(extent, 1) for extent, stride in zip(desc.shape, desc.strides, strict=True))
    if shape == desc.shape or desc.layout.blocks:
        return view
    return View(desc._replace(shape=shape, layout=strided_layout(shape, desc.strides)), view.storage, view.offset)


def _runs(old: TensorDesc, new: TensorDesc) -> list[tuple[int, int, int]]:
    """The stretches that are evenly spaced in both, innermost first: the old stride, the extent, the new stride."""
    runs: list[tuple[int, int, int]] = []
    for step, extent, new_step in sorted(zip(old.strides, old.shape, new.strides, strict=True)):
        if extent > 1 and runs and new_step == runs[-1][1] * runs[-1][2]:
            runs[-1] = runs[-1][0], runs[-1][1] * extent, runs[-1][2]
        elif extent > 1:
            runs.append((step, extent, new_step))
    return runs or [(1, 1, 1)]
