"""How the work-groups of a persistent time loop share out the weights and the batch. A cost model chooses."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...codegen.walk import WARP, group_size
from ...core import dtypes
from ...core.abilities import HOPPER_LOCAL_BYTES
from ...core.errors import Unsupported
from ..matmul.tensor_cores import EXCHANGE_WORDS
from .recurrence import Product, Recurrence

CHUNK_BYTES = 64  # of a factor: sixteen for each lane of a quad
STRIP = 8  # rows of the transposed matrix: one for each quad of a warp
_MMA_SEQUENCES = 8
_ITEMS = 256
_COLUMNS = 2, 4, 8, 16, 32, 64
_FMA_ROWS, _MMA_ROWS = (1, 2, 4), (8, 16)
_OTHER_REGISTERS = 44  # for the cell and the addresses
_STOWING_REGISTERS = 12  # for weights on their way from local memory
_CHAINS = 4  # independent sums that hide the latency of a multiply-add
_EXACT_DEPTH = 512  # products of a code and a byte whose sum float32 holds exactly
_SMALL_BYTES, _MAX_SMALL_PASSES = 64 << 10, 2

# The model's constants, in cycles, measured on an H100 and an H200.
_TURN_CYCLES, _PASS_CYCLES, _MEMBER_CYCLES = 1100, 1000, 10
_WIDE_COLUMNS, _NARROW_CYCLES = 16, 200  # a cache line that many members write settles late
_LOAD_CYCLES, _STOWED_CYCLES, _FMA_CYCLES, _MMA_CYCLES, _SUM_CYCLES = 2.5, 16, 10, 12, 12
_LAUNCHES_CYCLES, _MATMUL_RATE = 32000, 4000  # of `unfused`: per product, and a unit's bytes of weights used per cycle


@dataclass(frozen=True)
class Team:
    """Work-groups that together hold the matrices of one direction, and take one slice of the batch through time.

    Each member holds `columns` of every gate. Its warps share out the depth, and multiply `rows` sequences in a pass.
    """

    recurrence: Recurrence
    dtype: np.dtype  # of the weights in registers, and of the factors in the mail
    on_tensor_cores: bool
    items: int
    columns: int
    rows: int
    stowed: int = 0  # chunks of each warp's weights that are in local memory

    @property
    def warps(self) -> int:
        return self.items // WARP

    @property
    def members(self) -> int:
        return -(-max(product.width for product in self.recurrence.products) // self.columns)

    @property
    def slice_rows(self) -> int:
        network = self.recurrence.network
        return -(-network.batch // (self.recurrence.device.compute_units // (self.members * network.directions)))

    @property
    def teams(self) -> int:
        network = self.recurrence.network
        return network.directions * -(-network.batch // self.slice_rows)

    @property
    def passes(self) -> int:
        return -(-self.slice_rows // self.rows)

    @property
    def lines(self) -> int:
        """The sequences of a pass of which one lane holds a part."""
        return self.rows // _MMA_SEQUENCES if self.on_tensor_cores else self.rows

    @property
    def chunk(self) -> int:
        return CHUNK_BYTES // self.dtype.itemsize

    def chunks(self, product: Product) -> int:
        """Of one warp."""
        return -(-product.matrix.shape[1] // (self.chunk * self.warps))

    def held(self, product: Product) -> int:
        """The chunks in registers."""
        return max(1, self.chunks(product) - self.stowed)

    def strips(self, product: Product) -> int:
        """Tensor cores take them in pairs."""
        strips = -(-self.columns * product.sums.gates // STRIP)
        return strips + strips % 2 * self.on_tensor_cores

    def chains(self, product: Product) -> int:
        independent = self.lines * self.strips(product) // (1 + self.on_tensor_cores)
        return min(max(1, _CHAINS // independent), 2 * self.chunks(product))

    def exact_warps(self, product: Product) -> int:
        """How many warps' sums may be added up as floats."""
        if not self.recurrence.network.is_quantized:
            return self.warps
        return _EXACT_DEPTH // (self.chunk * self.chunks(product))

    def pitch(self, product: Product) -> int:
        """Between two sequences' sums in local memory; padded against bank conflicts."""
        return STRIP * self.strips(product) + 4

    @property
    def sums(self) -> int:
        return self.warps * self.rows * max(map(self.pitch, self.recurrence.products))

    def stowage(self, product: Product | None = None) -> int:
        """The word at which a product's stowed weights start: after the sums, four notes, and the twins' exchange."""
        before = itertools.takewhile(lambda other: other is not product, self.recurrence.products)
        words = sum(4 * self.strips(other) * (self.chunks(other) - self.held(other)) for other in before)
        return self.sums + 4 + self.items * (words + self.recurrence.device.emulate_ptx * EXCHANGE_WORDS)

    @property
    def local_words(self) -> int:
        return self.stowage()

    @property
    def registers(self) -> int:
        products, sums = self.recurrence.products, 1 + self.on_tensor_cores
        weights = sum(4 * self.strips(product) * self.held(product) for product in products)
        passing = max(self.lines * (4 * self.chunks(p) + sums * self.strips(p) * self.chains(p)) for p in products)
        return weights + passing + _OTHER_REGISTERS + _STOWING_REGISTERS * (self.stowed > 0)

    def fitted(self) -> "Team | None":
        """With as few weights in local memory as the registers allow, or None if the device has no room."""
        device, network = self.recurrence.device, self.recurrence.network
        chunks = max(map(self.chunks, self.recurrence.products))
        if self.members * network.directions > device.compute_units or self.columns * self.rows > self.items:
            return None
        if 4 * chunks > device.item_registers or not all(map(self.exact_warps, self.recurrence.products)):
            return None
        teams = (replace(self, stowed=stowed) for stowed in range(chunks))
        team = next((team for team in teams if team.registers <= device.item_registers), None)
        room = HOPPER_LOCAL_BYTES if device.is_hopper else device.local_memory
        return team if team and 4 * team.local_words <= room else None

    def cycles(self) -> float:
        """Of one step."""
        total = 0.0
        for product in self.recurrence.products:
            chunks, strips = self.chunks(product), self.strips(product)
            loads = chunks * self.warps * (min(self.rows, self.slice_rows) if self.on_tensor_cores else 2 * self.rows)
            work = self.lines * strips * (chunks * (_MMA_CYCLES if self.on_tensor_cores else _FMA_CYCLES) + _SUM_CYCLES)
            work += strips * (chunks - self.held(product)) * _STOWED_CYCLES
            total += _TURN_CYCLES + self.members * _MEMBER_CYCLES + (self.columns < _WIDE_COLUMNS) * _NARROW_CYCLES
            total += (self.passes - 1) * _PASS_CYCLES + self.passes * (loads * _LOAD_CYCLES + work)
        return total


def best_team(recurrence: Recurrence) -> Team:
    network, device = recurrence.network, recurrence.device
    team = min(candidates(recurrence), key=Team.cycles, default=None)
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
    forms = [(dtypes.F32, False, rows) for rows in _FMA_ROWS]
    if dtype := _tensor_core_dtype(recurrence):
        forms += [(dtype, True, rows) for rows in _MMA_ROWS]
    items = group_size(recurrence.device, _ITEMS)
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
