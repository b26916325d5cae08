"""Intermediates get the layout that their heavy neighbours want, and pass it on through those that take any."""

from collections import deque
from collections.abc import Iterator

from ...core.problems.attention import Attention
from ...core.problems.conv import Conv
from ...core.problems.copies import Concat, Pad
from ...core.problems.elementwise import Elementwise
from ...core.problems.lrn import Lrn
from ...core.problems.matmul import Matmul
from ...core.problems.normalisation import BatchNorm, Normalisation
from ...core.problems.spatial import Pool, Resample
from ...runtime.memory import Storage, View
from ..model import Node
from .flow import Flow, Use
from .geometry import innermost, is_whole, new_view, with_innermost

_CHANNELS = 1
# These are fastest when their large operands share one layout.
_FOLLOWERS = (BatchNorm, Concat, Conv, Elementwise, Lrn, Normalisation, Pad, Pool, Resample)


def choose_layouts(flow: Flow) -> None:
    """Each value is decided once, by the first wish that reaches it."""
    decided: set[Storage] = set()
    visited: set[Node] = set()
    for wish in list(_wishes(flow)):
        pending = deque([wish])
        while pending:
            (node, name), dim = pending.popleft()
            view = node.operands[name]
            if view.storage in decided or not flow.is_private(view) or flow.is_constant(view):
                continue
            decided.add(view.storage)
            if not _make_innermost(flow, view, dim):
                continue
            view = node.operands[name]
            decided.add(view.storage)
            for neighbour, own in [*flow.readers(view), (flow.writer(view), "dst")]:
                if not neighbour or neighbour in visited or own not in neighbour.operands:
                    continue
                inner = innermost(neighbour.operands[own].desc)
                if inner is not None and own in (peers := _peers(neighbour, inner)):
                    visited.add(neighbour)
                    pending += [((neighbour, peer), inner) for peer in peers]


def _wishes(flow: Flow) -> Iterator[tuple[Use, int]]:
    """Operands with the dim that should be innermost, the most pressing first."""
    for node in flow:
        if isinstance(node.problem, Conv):
            yield from (((node, name), _CHANNELS) for name in ("a", "dst"))
    for node in flow:
        if isinstance(node.problem, Attention):
            yield from (((node, name), 3) for name in "qkv")
        elif isinstance(node.problem, Normalisation) and not node.problem.groups and len(node.problem.dims) == 1:
            yield (node, "src"), node.problem.dims[0]


def _peers(node: Node, dim: int) -> list[str]:
    """The operands that do best to have the same innermost dim, if one of them has this one."""
    problem, rank = node.problem, len(node.problem.dst.shape)
    if isinstance(problem, Matmul) and dim == rank - 1:
        names = ["a", *problem.chain.operands, "dst"]
    elif isinstance(problem, Conv):
        names = ["a", *problem.chain.operands, "dst"] if dim == _CHANNELS else []
    else:
        names = list(node.operands) if isinstance(problem, _FOLLOWERS) and "dst" in node.operands else []
    shapes = {name: view.desc.shape for name, view in node.views.items() if name in names}
    return [name for name, shape in shapes.items() if dim < rank == len(shape) and shape[dim] > 1]


def _make_innermost(flow: Flow, view: View, dim: int) -> bool:
    """False if some view of the value could not follow."""
    if innermost(view.desc) == dim or view.desc.shape[dim] == 1:
        return True
    if not is_whole(view):  # a slice, which keeps the dims of what its writer sees
        writer = flow.writer(view)
        whole = writer and writer.operands.get("dst")
        if not whole or whole.storage is not view.storage or whole.desc.strides != view.desc.strides:
            return False
        view = whole
    moves = flow.moves(view, new_view(with_innermost(view.desc, dim)), writer_too=True)
    if moves:
        flow.redirect(moves)
    return bool(moves)
