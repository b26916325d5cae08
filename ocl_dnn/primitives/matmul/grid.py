"""How tiles cover a product, and the launches that run a template on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...codegen.kernel import Kernel
from ...codegen.walk import WARP, Axis, group_size
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ..lanes import power_of_two_above
from .gemm import Gemm, Side

MAX_SPLITS = 64
_MIN_SHARES = 4  # a shorter depth does not earn back the second launch


@dataclass(frozen=True)
class Grid:
    """A tile's extents; into how many parts the depth is split; and how many tiles high a band is."""

    rows: int
    columns: int
    depth: int
    splits: int = 1
    band: int = 8
    varies: bool = False  # rows, columns and band are arguments, so that other grids share the kernel

    def tiles_down(self, gemm: Gemm) -> int:
        return -(-gemm.rows // self.rows)

    def tiles_across(self, gemm: Gemm) -> int:
        return -(-gemm.columns // self.columns)

    def tiles(self, gemm: Gemm) -> int:
        return gemm.batches * self.splits * self.tiles_down(gemm) * self.tiles_across(gemm)

    def depth_share(self, gemm: Gemm) -> int:
        return -(-gemm.length // (self.depth * self.splits)) * self.depth

    def stays(self, gemm: Gemm, side: Side, stages: int) -> bool:
        """Whether each of a ring's stages gets the same part of an operand in every round."""
        tiles = self.tiles_down(gemm) if side.name == "lhs" else self.tiles_across(gemm)
        return (
            tiles == self.splits == 1 and not side.batch_dims and stages % (self.depth_share(gemm) // self.depth) == 0
        )

    def plane_axes(self, gemm: Gemm) -> list[Axis]:
        """What numbers the planes of tiles, innermost first."""
        batches = [Axis(dim, 1, gemm.space.padded[dim]) for dim in reversed(range(gemm.row))]
        return [Axis(gemm.depth, 1, self.splits)] * (self.splits > 1) + batches

    def split(self, gemm: Gemm, splits: int) -> "Grid":
        """Into at most that many parts, none of them empty."""
        if splits < 2:
            return replace(self, splits=1)
        share = replace(self, splits=min(splits, MAX_SPLITS)).depth_share(gemm)
        return replace(self, splits=-(-gemm.length // share))

    def filling(self, gemm: Gemm, groups: int, min_share: int) -> "Grid":
        """Split to get near `groups` tiles, as long as each keeps `min_share` of the depth."""
        if gemm.length < _MIN_SHARES * min_share:
            return self
        return self.split(gemm, min(groups // self.tiles(gemm), gemm.length // min_share))


def launch(
    gemm: Gemm,
    device: Abilities,
    template: str,
    grid: Grid,
    items: int,
    *,
    groups: int | None = None,
    files: Sequence[str] = (),
    **context: Any,
) -> Plan:
    """A template's kernel with `items` to a work-group, and after a split the one that adds up the parts."""
    space = gemm.split_space(grid.splits) if grid.splits > 1 else gemm.space
    extents = "" if grid.varies else f"_{grid.rows}x{grid.columns}"
    kernel = Kernel(f"{gemm.title}_{template}{extents}", device, space, items)
    kernel.files += files
    plan = kernel.plan(f"matmul/{template}.mako", groups or grid.tiles(gemm), gemm=gemm, grid=grid, **context)
    if grid.splits > 1:
        items = group_size(device)
        across = min(items, WARP, power_of_two_above(-(-gemm.columns // 4)))
        cover = Grid(items // across, 4 * across, grid.depth, band=1)
        kernel = Kernel(f"{gemm.title}_sum_splits", device, space, items)
        plan += kernel.plan("matmul/sum_splits.mako", cover.tiles(gemm), gemm=gemm, grid=cover, splits=grid.splits)
        plan += Plan(temporaries={"partials": space.tensors["partials"]})
    return plan.renamed(**gemm.names)


def require_addressable(gemm: Gemm) -> None:
    """For kernels that read their operands by address, and so have no check on the batch."""
    if not gemm.length:
        raise Unsupported("the depth is empty")
    if any(dim < gemm.row for dim in gemm.space.padded_dims):
        raise Unsupported("dst pads a batch dim")
