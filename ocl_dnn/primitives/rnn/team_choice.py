"""The team that runs a persistent time loop fastest, by a model of its cycles."""

import itertools
from collections.abc import Iterator

import numpy as np

from ...codegen.walk import WARP, group_size
from ...core import dtypes
from ...core.errors import Unsupported
from .recurrence import Recurrence
from .teams import ByBatch, ByDepth, Team

_ITEMS = 256
_COLUMNS = 2, 4, 8, 16, 32, 64
_FMA_LINES, _MMA_LINES = (1, 2, 4), (1, 2)
_SMALL_BYTES, _MAX_SMALL_PASSES = 64 << 10, 2
_LAUNCHES_CYCLES, _MATMUL_RATE = 32000, 4000  # of `unfused`: per product, and a unit's bytes of weights used per cycle


def best_team(recurrence: Recurrence) -> Team:
    network, device = recurrence.network, recurrence.device
    team = min(candidates(recurrence), key=lambda team: team.cycles(), default=None)
    if not team:
        raise Unsupported("the recurrent weights do not fit in the device's registers")
    matrices = sum(product.matrix.desc.size for product in recurrence.products) * team.dtype.itemsize
    if team.passes > _MAX_SMALL_PASSES and matrices <= _SMALL_BYTES * network.directions:
        raise Unsupported("such small weights serve such a large batch better from the caches")
    rate = device.compute_units * _MATMUL_RATE / (1 if team.on_tensor_cores else 10)
    if team.cycles() > len(recurrence.products) * _LAUNCHES_CYCLES + network.batch * matrices / rate:
        raise Unsupported("the batch is large enough for matmul's own kernels")
    return team


def candidates(recurrence: Recurrence) -> Iterator[Team]:
    forms: list[tuple[type[Team], np.dtype, bool, int]] = [(ByDepth, dtypes.F32, False, lines) for lines in _FMA_LINES]
    if dtype := _tensor_core_dtype(recurrence):
        forms += [(kind, dtype, True, lines) for kind in (ByDepth, ByBatch) for lines in _MMA_LINES]
    items = group_size(recurrence.device, _ITEMS)
    for (kind, dtype, on_tensor_cores, lines), columns in itertools.product(forms, _COLUMNS):
        if items >= WARP and (team := kind(recurrence, dtype, on_tensor_cores, lines, items, columns).fitted()):
            yield team


def _tensor_core_dtype(recurrence: Recurrence) -> np.dtype | None:
    """The one that holds both factors exactly, as float16 does bytes; or else float32, if it may be rounded to TF32."""
    network = recurrence.network
    kinds = {network.state_dtype, *(product.matrix.desc.dtype for product in recurrence.products)}
    floats = kinds - {dtypes.S8, dtypes.U8} or {dtypes.F16}
    if floats in ({dtypes.F16}, {dtypes.BF16}):
        return floats.pop()
    return dtypes.F32 if network.math == "tf32" else None
