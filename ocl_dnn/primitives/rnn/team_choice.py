"""The teams that could run a persistent time loop. Their cost models choose."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...codegen.walk import WARP, group_size
from ...core import dtypes
from ...core.errors import Unsupported
from .recurrence import Recurrence
from .solo_teams import solo_teams
from .tall_teams import tall_teams
from .teams import Team

_ITEMS = 256
_COLUMNS = 2, 4, 8, 16, 32, 64
_FMA_ROWS, _MMA_ROWS = (1, 2, 4), (8, 16)
_SMALL_BYTES, _MAX_SMALL_PASSES = 64 << 10, 2
_LAUNCHES_CYCLES, _MATMUL_RATE = 32000, 4000  # of `unfused`: per product, and a unit's bytes of weights used per cycle


def best_team(recurrence: Recurrence) -> Team:
    network, device = recurrence.network, recurrence.device
    teams = sorted(candidates(recurrence), key=lambda team: team.cycles())
    if not teams:
        raise Unsupported("the recurrent weights do not fit in the device's registers")
    team = device.pick(teams)
    matrices = sum(product.matrix.desc.size for product in recurrence.products) * team.dtype.itemsize
    if team.passes > _MAX_SMALL_PASSES and matrices <= _SMALL_BYTES * network.directions:
        raise Unsupported("such small weights serve such a large batch better from the caches")
    rate = device.compute_units * _MATMUL_RATE / (1 if team.on_tensor_cores else 10)
    if team.cycles() > len(recurrence.products) * _LAUNCHES_CYCLES + network.batch * matrices / rate:
        raise Unsupported("the batch is large enough for matmul's own kernels")
    return team


def candidates(recurrence: Recurrence) -> Iterator[Team]:
    forms = [(dtypes.F32, False, rows) for rows in _FMA_ROWS]
    if dtype := _tensor_core_dtype(recurrence):
        forms += [(dtype, True, rows) for rows in _MMA_ROWS]
        yield from tall_teams(recurrence, dtype)
    items = group_size(recurrence.device, _ITEMS)
    yield from solo_teams(recurrence, items)
    for (dtype, on_tensor_cores, rows), columns in itertools.product(forms, _COLUMNS):
        if items >= WARP and (team := Team(recurrence, dtype, on_tensor_cores, items, columns, rows).fitted()):
            yield team


def _tensor_core_dtype(recurrence: Recurrence) -> np.dtype | None:
    """The one that holds both factors exactly, as float16 does bytes; or else float32, if it may be rounded to TF32."""
    network = recurrence.network
    kinds = {network.state_dtype, *(product.matrix.desc.dtype for product in recurrence.products)}
    floats = kinds - {dtypes.S8, dtypes.U8} or {dtypes.F16}
    if floats in ({dtypes.F16}, {dtypes.BF16}):
        return floats.pop()
    return dtypes.F32 if network.math == "tf32" else None
