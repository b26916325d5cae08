"""What the elementwise implementations have in common."""

from collections.abc import Sequence
from typing import Any

from ...codegen.access import Access
from ...codegen.chain import Epilogue
from ...codegen.space import Space
from ...core.desc import MAX_LANES
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.elementwise import Elementwise


def crossing_inputs(space: Space) -> tuple[int, list[str]]:
    """A dim other than dst's innermost along which large inputs are contiguous, and those inputs."""
    along, crossing = space.innermost("dst"), {}
    for name in space.tensors:
        if space.is_large(name) and space.placements[name][along]:
            digit = space.memory_order(name)[0]
            if digit.dim != along and digit.stride == 1 and space.extents[digit.dim] > 1:
                crossing[name] = digit.dim
    if not crossing:
        raise Unsupported("no large input runs across dst's rows")
    across = next(iter(crossing.values()))
    return across, [name for name, dim in crossing.items() if dim == across]


def has_short_rows(space: Space) -> bool:
    """Whether dst's rows are as short as a block of channels."""
    return space.count(space.memory_order("dst")[0]) <= MAX_LANES


def render(
    template: str, problem: Elementwise, row: Access, groups: int, held: Sequence[str] = (), **context: Any
) -> Plan:
    """`row` stores dst. The template brings the `held` inputs into registers by itself."""
    is_copy = not problem.chain.stages and "src" in row.kernel.space.tensors and problem.src.dtype == problem.dst.dtype
    epilogue = None if is_copy else Epilogue(row, problem.chain, [name for name in held if name != "src"])
    context |= {"row": row, "epilogue": epilogue, "held": held}
    return row.kernel.plan(f"elementwise/{template}.mako", groups, **context)
