"""The three ways to run a task: in registers, in a loop, and cut into parts."""

from dataclasses import replace

from ...codegen.access import Access
from ...codegen.chain import Epilogue, worth_fetching
from ...codegen.fold import Fold
from ...codegen.kernel import Kernel
from ...codegen.syntax import c_type, literal
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from .task import Task
from .teams import Teams, holding, looping, merging

# Work-groups per compute unit: fewer are a reason to cut the rows, and cutting aims at the second number.
_MAX_FETCHING_DEPTH = 4  # vectors, for each of which a work-item holds the chain's operands
_GPU_GROUPS, _CPU_GROUPS = (2, 16), (2, 4)
# Steps of a running sum, whose rounding errors add up. A normalisation takes more before it gives up its cached row.
_MAX_STEPS, _MAX_CACHED_STEPS = 256, 1024


def registers(task: Task, device: Abilities) -> Plan:
    """A team loads its row once, and holds it while it is summarised."""
    return _render(task, holding(task, device), "registers")


def loops(task: Task, device: Abilities) -> Plan:
    """A team summarises its row step by step. To normalise it, it reads it again."""
    teams = looping(task, device)
    max_steps = _MAX_CACHED_STEPS if task.writes == "elements" else _MAX_STEPS
    if teams.parts((_CPU_GROUPS if device.is_cpu else _GPU_GROUPS)[0], max_steps) > 1:
        raise Unsupported("the rows are too few or too long for one team each")
    return _render(task, teams, "loops")


def split(task: Task, device: Abilities, groups: int = 0) -> Plan:
    """One kernel summarises parts of rows, and the next merges them. A third normalises.

    With `groups`, the merged rows also take in the other channels of their group.
    """
    first = replace(task, tensors={"src": task.tensors["src"]}, writes="part")
    parts = _parts(first, device)
    temporaries = first.summaries("part", parts)
    plan = _in_parts(replace(first, tensors={**first.tensors, **temporaries}), device, parts, "summarise")
    merge = replace(task, dims=(0, *task.dims), reads="part")
    if task.writes == "result":
        merge = replace(merge, tensors=temporaries | {n: desc for n, desc in task.tensors.items() if n != "src"})
        return plan + _render(merge, merging(merge, device), "loops", "merge") + Plan(temporaries=temporaries)
    rows = first.summaries("row", 1)
    merge = replace(merge, tensors=temporaries | rows, writes="row")
    merge = merge.in_groups(groups) if groups else merge
    last = replace(task, tensors={**task.tensors, **rows}, reads="row")
    plan += _render(merge, merging(merge, device), "loops", "merge")
    return plan + _in_parts(last, device, _parts(last, device), "apply") + Plan(temporaries=temporaries | rows)


def _parts(task: Task, device: Abilities) -> int:
    teams = looping(task, device)
    parts = teams.parts((_CPU_GROUPS if device.is_cpu else _GPU_GROUPS)[1], _MAX_STEPS)
    return max(1, -(-teams.steps() // max(1, teams.steps(parts))))  # without those that whole steps leave empty


def _in_parts(task: Task, device: Abilities, parts: int, title: str) -> Plan:
    return _render(task, looping(task, device, parts), "loops", title, parts)


def _render(task: Task, teams: Teams, template: str, title: str = "", parts: int | None = None) -> Plan:
    name = f"{task.name}_{title or template}_{teams.size}x{teams.depth}x{teams.width}"
    kernel = Kernel(name, teams.device, teams.space, teams.group_size, task.length)
    kernel.files += ["tensor_cores.cl", "statistics.cl"]
    kernel.defines |= {"TEAM": str(teams.size), "ABREAST": str(teams.abreast)}
    if task.eps is not None:
        kernel.real = task.dtype, teams.width
        kernel.defines["EPSILON"] = literal(task.eps, task.dtype)
    folds = {
        field: Fold(operation, task.field_dtypes[field], teams.width)
        for field, operation in task.statistic.fields.items()
    }
    if place := folds.get("place"):
        kernel.defines |= {"TO_PLACES": f"convert_{place.type}", "NOWHERE": place.empty}
    span = teams.steps(parts or 1) * teams.step
    access = Access(kernel, teams.along, teams.width)
    target = "dst" if "dst" in task.tensors else next(iter(task.summary_names(task.writes).values()))
    stores = access if teams.space.placements[target][teams.along] else access.narrower(1)
    shared_width = 1 if teams.lanes_in_row else teams.width
    widest = max((fold.dtype for fold in folds.values()), key=lambda dtype: dtype.itemsize)
    scratch = (c_type(widest, shared_width), teams.group_size) if teams.size > 1 else None
    if scratch and widest.itemsize * shared_width * teams.group_size > teams.device.local_memory:
        raise Unsupported("a team needs more local memory than the device has")
    fetches = teams.device.in_relay and template == "registers" and task.writes == "elements"
    given = worth_fetching(task.chain, teams.space) if fetches and teams.depth <= _MAX_FETCHING_DEPTH else []
    return kernel.plan(
        f"reduction/{template}.mako",
        teams.groups(parts or 1),
        scratch=scratch,
        task=task,
        teams=teams,
        parts=parts,
        span=span,
        sure_depth=teams.depth if span * (parts or 1) == teams.vectors else teams.sure_depth,
        folds=folds,
        access=access,
        stores=stores,
        written_axes=[axis for axis in teams.row_axes if teams.space.placements[target][axis.dim]],
        epilogue=Epilogue(stores, task.chain, given) if target == "dst" else None,
    )
