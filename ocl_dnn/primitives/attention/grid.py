"""The coordinates of attention's kernels, how tiles cover them, and the launches that run a template on the tiles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...codegen.kernel import Kernel
from ...codegen.space import Space, collapse
from ...codegen.walk import Axis, Walk
from ...core import dtypes, views
from ...core.abilities import Abilities
from ...core.desc import TensorDesc, dense_desc
from ...core.layout import plain_layout
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ..lanes import power_of_two_above

# DEPTH runs along the width of q and k, and COLUMN along that of v and dst.
DIM_NAMES = "SPLIT", "BATCH", "HEAD", "QUERY", "KV_HEAD", "KEY", "DEPTH", "COLUMN"
SPLIT, BATCH, HEAD, QUERY, KV_HEAD, KEY, DEPTH, COLUMN = range(len(DIM_NAMES))
INPUT_DIMS = {
    "q": (BATCH, HEAD, QUERY, DEPTH),
    "k": (BATCH, KV_HEAD, KEY, DEPTH),
    "v": (BATCH, KV_HEAD, KEY, COLUMN),
    "mask": (BATCH, HEAD, QUERY, KEY),
}
_RESULT_DIMS = SPLIT, BATCH, HEAD, QUERY, COLUMN
_MAX_SPLITS = 64
_MIN_SHARES = 4  # fewer keys do not earn back the second launch
_MERGE_LANES = 4


def shared_rows(problem: Attention) -> int:
    """How many rows could share their keys in one tile."""
    return problem.q.shape[2] * power_of_two_above(problem.heads_per_group)


@dataclass(frozen=True)
class Grid:
    """A tile has `rows`, each a query of a head, and `columns`. It takes `keys` a step, from one of `splits` shares."""

    problem: Attention
    rows: int
    keys: int
    columns: int
    splits: int = 1

    @property
    def heads(self) -> int:
        """Where one head has too few queries to fill a tile, others of its group join it."""
        room = max(self.rows // power_of_two_above(self.problem.q.shape[2]), 1)
        return min(room & -room, self.rows & -self.rows, power_of_two_above(self.problem.heads_per_group))

    @property
    def queries(self) -> int:
        return self.rows // self.heads

    @property
    def query_tiles(self) -> int:
        return -(-self.problem.q.shape[2] // self.queries)

    @property
    def axes(self) -> list[Axis]:
        """What numbers the tiles, innermost first. Those in flight share their keys in the cache."""
        batch, kv_heads, _, columns = self.problem.v.shape
        return [
            *[Axis(COLUMN, self.columns, -(-columns // self.columns))] * (columns > self.columns),
            Axis(QUERY, 1, self.query_tiles),
            Axis(HEAD, self.heads, -(-self.problem.heads_per_group // self.heads)),
            Axis(KV_HEAD, 1, kv_heads),
            *[Axis(SPLIT, 1, self.splits)] * (self.splits > 1),
            Axis(BATCH, 1, batch),
        ]

    @property
    def tiles(self) -> int:
        return math.prod(axis.count for axis in self.axes)

    @property
    def share(self) -> int:
        """The keys of a split: whole steps."""
        return -(-self.problem.k.shape[2] // (self.keys * self.splits)) * self.keys

    def filling(self, groups: int, min_share: int) -> "Grid":
        """Split to get near `groups` tiles, as long as each keeps `min_share` keys."""
        keys = self.problem.k.shape[2]
        splits = min(groups // self.tiles, keys // min_share, _MAX_SPLITS)
        if splits < 2 or keys < _MIN_SHARES * min_share:
            return self
        return replace(self, splits=-(-keys // replace(self, splits=splits).share))

    @property
    def temporaries(self) -> dict[str, TensorDesc]:
        """What each split leaves of a row: its weighted sums, its peak score, and the total of its weights."""
        *rows, columns = self.splits, *self.problem.dst.shape
        widths = {"partials": columns, "peaks": 1, "totals": 1} if self.splits > 1 else {}
        return {name: dense_desc((*rows, width), self.problem.chain.real) for name, width in widths.items()}

    @property
    def space(self) -> Space:
        problem, rank = self.problem, len(DIM_NAMES)
        shape = (self.splits, *problem.q.shape[:3], *problem.k.shape[1:], problem.v.shape[3])
        tensors = {"loops": TensorDesc(shape, dtypes.U8, plain_layout(rank), (1,) * rank)}
        for name, desc in {**problem.operands, **self.temporaries}.items():
            if isinstance(desc, TensorDesc):
                tensors[name] = views.spread(desc, INPUT_DIMS.get(name, _RESULT_DIMS), rank)
        # Even a single column needs its place, or the other lanes of a vector would be stored over it.
        *outer, column_stride = tensors["dst"].strides
        tensors["dst"] = tensors["dst"]._replace(strides=(*outer, column_stride or 1))
        space = collapse(shape, tensors, range(rank), "loops")
        del tensors["loops"]
        return replace(space, tensors=tensors, placements={name: space.placements[name] for name in tensors})


def launch(
    grid: Grid,
    device: Abilities,
    template: str,
    items: int,
    *,
    groups: int | None = None,
    files: Sequence[str] = (),
    **context: Any,
) -> Plan:
    """A template's kernel with `items` to a work-group, and after a split the one that merges the parts."""
    space, problem = grid.space, grid.problem
    kernel = Kernel(f"attention_{template}_{grid.rows}x{grid.keys}", device, space, items, max(space.extents))
    kernel.files += files
    plan = kernel.plan(f"attention/{template}.mako", groups or grid.tiles, problem=problem, grid=grid, **context)
    if grid.splits == 1:
        return plan
    rows = (Axis(dim, 1, space.extents[dim]) for dim in (QUERY, HEAD, BATCH))
    vectors = Axis(COLUMN, _MERGE_LANES, -(-space.extents[COLUMN] // _MERGE_LANES))
    walk = Walk((vectors, *rows), _MERGE_LANES * grid.splits, device)
    kernel = Kernel("attention_merge", device, space, walk.group_size)
    plan += kernel.plan("attention/merge.mako", walk.groups, problem=problem, walk=walk, lanes=_MERGE_LANES)
    return plan + Plan(temporaries=grid.temporaries)
