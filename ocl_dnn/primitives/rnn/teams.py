"""How the work-groups of a persistent time loop share out the weights and the batch."""

import itertools
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...codegen.walk import WARP
from ...core import dtypes
from ...core.abilities import HOPPER_LOCAL_BYTES
from ..matmul.tensor_cores import EXCHANGE_WORDS
from .recurrence import Product, Recurrence

CHUNK_BYTES = 64  # of a factor: sixteen for each lane of a quad
STRIP = 8  # rows of the transposed matrix: one for each quad of a warp
_MMA_SEQUENCES = 8
OTHER_REGISTERS = 44  # for the cell and the addresses
_STOWING_REGISTERS = 12  # for weights on their way from local memory
_CHAINS = 4  # independent sums that hide the latency of a multiply-add
EXACT_DEPTH = 512  # products of a code and a byte whose sum float32 holds exactly

# The model's constants, in cycles, measured on an H100 and an H200.
_TURN_CYCLES, _PASS_CYCLES, _MEMBER_CYCLES = 1100, 1000, 10
_WIDE_COLUMNS, _NARROW_CYCLES = 16, 200  # a cache line that many members write settles late
_LOAD_CYCLES, _STOWED_CYCLES, _FMA_CYCLES, _MMA_CYCLES, _SUM_CYCLES = 2.5, 16, 10, 12, 12


@dataclass(frozen=True)
class Team:
    """Work-groups that together hold the matrices of one direction, and take one slice of the batch through time.

    Each member holds `columns` of every gate. Its warps share out the depth, and multiply `rows` sequences in a pass.
    """

    recurrence: Recurrence
    dtype: np.dtype  # of the factors in the mail
    on_tensor_cores: bool
    items: int
    columns: int
    rows: int
    stowed: int = 0  # chunks of each warp's weights that are in local memory

    template: ClassVar[str] = "team_product"
    has_mail: ClassVar[bool] = True
    places: ClassVar[int] = 1  # the sequences of a pass for which a work-item runs the cell
    lanes: ClassVar[int] = 0  # the columns for which it does, if not as in other kernels
    block: ClassVar[int] = 1  # sequences whose mail is interleaved

    @property
    def warps(self) -> int:
        return self.items // WARP

    @property
    def multiplies_bytes(self) -> bool:
        """Codes still travel in 16 bits, as a byte has no pattern to spare for an empty mailbox."""
        return self.on_tensor_cores and self.recurrence.network.is_quantized

    @property
    def weights_dtype(self) -> np.dtype:
        return dtypes.S8 if self.multiplies_bytes else self.dtype

    @property
    def factor_dtypes(self) -> tuple[np.dtype, np.dtype]:
        """In the order in which the tensor cores take them."""
        return self.weights_dtype, dtypes.U8 if self.multiplies_bytes else self.dtype

    @property
    def members(self) -> int:
        return -(-max(product.width for product in self.recurrence.products) // self.columns)

    @property
    def slice_rows(self) -> int:
        network = self.recurrence.network
        rows = -(-network.batch // (self.recurrence.device.compute_units // (self.members * network.directions)))
        return rows + -rows % self.block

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

    def mail_chunks(self, product: Product) -> int:
        return self.warps * self.chunks(product)

    @property
    def mail_rows(self) -> int:
        batch = self.recurrence.network.batch
        return batch + -batch % self.block

    def held(self, product: Product) -> int:
        """The chunks in registers."""
        return max(1, self.chunks(product) - self.stowed)

    def strips(self, product: Product) -> int:
        """Tensor cores take them in pairs."""
        strips = -(-self.columns * product.sums.gates // STRIP)
        return strips + strips % 2 * self.on_tensor_cores

    def weight_vectors(self, product: Product) -> int:
        """Of 16 bytes, that a lane has of one chunk of the weights."""
        return self.strips(product) // (1 + self.multiplies_bytes)

    def chains(self, product: Product) -> int:
        independent = self.lines * self.strips(product) // (1 + self.on_tensor_cores)
        return min(max(1, _CHAINS // independent), (1 if self.multiplies_bytes else 2) * self.chunks(product))

    def exact_warps(self, product: Product) -> int:
        """How many warps' sums may be added up as floats."""
        if self.multiplies_bytes or not self.recurrence.network.is_quantized:
            return self.warps
        return EXACT_DEPTH // (self.chunk * self.chunks(product))

    @property
    def accumulator(self) -> np.dtype:
        """In which the cell gets its sums. Adding two exact floats rounds as converting their integer sum would."""
        has_more = any(self.warps > 2 * self.exact_warps(product) for product in self.recurrence.products)
        network = self.recurrence.network
        return network.accumulator if has_more or self.multiplies_bytes else network.real

    def pitch(self, product: Product) -> int:
        """Between two sequences' sums in local memory; padded against bank conflicts."""
        return STRIP * self.strips(product) + 4

    @property
    def sums(self) -> int:
        return self.warps * self.rows * max(map(self.pitch, self.recurrence.products))

    def stowage(self, product: Product | None = None) -> int:
        """The word at which a product's stowed weights start: after the sums, four notes, and the twins' exchange."""
        before = itertools.takewhile(lambda other: other is not product, self.recurrence.products)
        words = sum(4 * self.weight_vectors(other) * (self.chunks(other) - self.held(other)) for other in before)
        return self.sums + 4 + self.items * (words + self.recurrence.device.emulate_ptx * EXCHANGE_WORDS)

    @property
    def local_words(self) -> int:
        return self.stowage()

    @property
    def registers(self) -> int:
        products, sums = self.recurrence.products, 1 + self.on_tensor_cores
        weights = sum(
            4 * self.weight_vectors(p) * self.held(p) + self.strips(p) * self.multiplies_bytes for p in products
        )
        passing = max(self.lines * (4 * self.chunks(p) + sums * self.strips(p) * self.chains(p)) for p in products)
        return weights + passing + OTHER_REGISTERS + _STOWING_REGISTERS * (self.stowed > 0)

    def fitted(self) -> "Team | None":
        """With as few weights in local memory as the registers allow, or None if the device has no room."""
        device, chunks = self.recurrence.device, max(map(self.chunks, self.recurrence.products))
        if self.columns * self.rows > self.items:
            return None
        if 4 * chunks > device.item_registers or not all(map(self.exact_warps, self.recurrence.products)):
            return None
        teams = (replace(self, stowed=stowed) for stowed in range(chunks))
        team = next((team for team in teams if team.registers <= device.item_registers), None)
        return team if team and team.has_room else None

    @property
    def has_room(self) -> bool:
        """Whether the device has a unit for each member, with enough local memory."""
        device, directions = self.recurrence.device, self.recurrence.network.directions
        room = HOPPER_LOCAL_BYTES if device.is_hopper else device.local_memory
        return self.members * directions <= device.compute_units and 4 * self.local_words <= room

    def cycles(self) -> float:
        """Of one step."""
        total = 0.0
        for product in self.recurrence.products:
            chunks, strips, vectors = self.chunks(product), self.strips(product), self.weight_vectors(product)
            loads = chunks * self.warps * (min(self.rows, self.slice_rows) if self.on_tensor_cores else 2 * self.rows)
            products = vectors * chunks * (_MMA_CYCLES if self.on_tensor_cores else _FMA_CYCLES)
            work = self.lines * (products + strips * _SUM_CYCLES)
            work += vectors * (chunks - self.held(product)) * _STOWED_CYCLES
            total += _TURN_CYCLES + self.members * _MEMBER_CYCLES + (self.columns < _WIDE_COLUMNS) * _NARROW_CYCLES
            total += (self.passes - 1) * _PASS_CYCLES + self.passes * (loads * _LOAD_CYCLES + work)
        return total
