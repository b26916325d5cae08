"""How the work-groups of a persistent time loop share out the weights and the batch, and what that costs."""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ...codegen.walk import WARP
from ...core.abilities import HOPPER_LOCAL_BYTES
from .recurrence import Product, Recurrence

_CHUNK_BYTES = 64  # of the depth: sixteen for each lane of a quad
_STRIP = 8  # rows of the transposed matrix, or sequences of one `mma`: one for each quad of a warp
_OTHER_REGISTERS = 44  # for a cell and the addresses
_STOWING_REGISTERS = 12  # for weights on their way from local memory
_FETCHED_REGISTERS = 8  # of each further cell
_CHAINS = 4  # independent sums that hide the latency of a multiply-add
_EXACT_DEPTH = 512  # products of a code and a byte whose sum float32 holds exactly
_NOTE_WORDS = 4  # that a work-group shares
_EXCHANGE_WORDS = 6  # per work-item, for the twins

# The model's constants, in cycles, measured on an H100 and an H200.
_TURN_CYCLES, _PASS_CYCLES, _MEMBER_CYCLES, _CELL_CYCLES = 1100, 1000, 10, 700
_WIDE_COLUMNS, _NARROW_CYCLES = 16, 200  # a cache line that many members write settles late
_LOAD_CYCLES, _STOWED_CYCLES, _FMA_CYCLES, _MMA_CYCLES, _SUM_CYCLES = 2.5, 16, 10, 12, 12


@dataclass(frozen=True)
class Team(ABC):
    """Work-groups that together hold the matrices of one direction, and take one slice of the batch through time.

    Each member holds `columns` of every gate, and multiplies `rows` sequences in a pass.
    """

    recurrence: Recurrence
    dtype: np.dtype  # of the held weights, and of the factors in the mail
    on_tensor_cores: bool
    lines: int  # the sequences of a pass of which one lane holds a part
    items: int
    columns: int

    template: ClassVar[str]

    @property
    def warps(self) -> int:
        return self.items // WARP

    @property
    def depth_parts(self) -> int:
        return 1

    @property
    def rows(self) -> int:
        return self.lines * (_STRIP if self.on_tensor_cores else 1) * self.warps // self.depth_parts

    @property
    def cells(self) -> int:
        """Of one work-item in a pass."""
        return -(-self.rows * self.columns // self.items)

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
    def chunk(self) -> int:
        return _CHUNK_BYTES // self.dtype.itemsize

    def chunks(self, product: Product) -> int:
        """Of one warp."""
        return -(-product.matrix.shape[1] // (self.chunk * self.depth_parts))

    def mail_depth(self, product: Product) -> int:
        return self.depth_parts * self.chunks(product) * self.chunk

    def strips(self, product: Product) -> int:
        """Tensor cores take them in pairs."""
        strips = -(-self.columns * product.sums.gates // _STRIP)
        return strips + strips % 2 * self.on_tensor_cores

    def exact_parts(self, product: Product) -> int:
        """How many parts of the depth may be added up as floats."""
        if not self.recurrence.network.is_quantized:
            return self.depth_parts
        return _EXACT_DEPTH // (self.chunk * self.chunks(product))

    @property
    def sums(self) -> int:
        """The words of local memory through which the parts of the depth meet."""
        return 0

    def stowage(self, product: Product | None = None) -> int:
        """The word of local memory at which a product's weights start: after the sums, the notes and the exchange."""
        before = itertools.takewhile(lambda other: other is not product, self.recurrence.products)
        chunks = sum(self.strips(other) * (self.chunks(other) - self.held(other)) for other in before)
        exchange = self.recurrence.device.emulate_ptx * self.items * _EXCHANGE_WORDS
        return self.sums + _NOTE_WORDS + exchange + 4 * WARP * self.depth_parts * chunks

    @property
    def local_words(self) -> int:
        return self.stowage()

    def fitted(self) -> "Team | None":
        """None if the device has no room."""
        device, network = self.recurrence.device, self.recurrence.network
        fits = (
            self.members * network.directions <= device.compute_units
            and self.registers <= device.item_registers
            and 4 * self.local_words <= (HOPPER_LOCAL_BYTES if device.is_hopper else device.local_memory)
            and all(map(self.exact_parts, self.recurrence.products))
        )
        return self if fits else None

    def cycles(self) -> float:
        """Of one step."""
        waiting = _TURN_CYCLES + self.members * _MEMBER_CYCLES + (self.columns < _WIDE_COLUMNS) * _NARROW_CYCLES
        waiting += (self.passes - 1) * _PASS_CYCLES
        return sum(waiting + self.passes * self._pass_cycles(product) for product in self.recurrence.products)

    def _load_cycles(self, product: Product) -> float:
        sequences = min(self.rows, self.slice_rows) if self.on_tensor_cores else 2 * self.rows
        return sequences * self.chunks(product) * self.depth_parts * _LOAD_CYCLES

    @abstractmethod
    def held(self, product: Product) -> int:
        """A warp's chunks of the weights that are in registers. The others are stowed in local memory."""

    @property
    @abstractmethod
    def registers(self) -> int: ...

    @abstractmethod
    def _pass_cycles(self, product: Product) -> float: ...


@dataclass(frozen=True)
class ByDepth(Team):
    """The warps share out the depth, which gives a few sequences the shortest step."""

    stowed: int = 0  # chunks of each warp

    template = "warps_by_depth.mako"

    @property
    def depth_parts(self) -> int:
        return self.warps

    def held(self, product: Product) -> int:
        return max(1, self.chunks(product) - self.stowed)

    def chains(self, product: Product) -> int:
        independent = self.lines * self.strips(product) // (1 + self.on_tensor_cores)
        return min(max(1, _CHAINS // independent), 2 * self.chunks(product))

    def pitch(self, product: Product) -> int:
        """Between two sequences' sums in local memory; padded against bank conflicts."""
        return _STRIP * self.strips(product) + 4

    @property
    def sums(self) -> int:
        return self.warps * self.rows * max(map(self.pitch, self.recurrence.products))

    @property
    def registers(self) -> int:
        products, sums = self.recurrence.products, 1 + self.on_tensor_cores
        weights = sum(4 * self.strips(product) * self.held(product) for product in products)
        passing = max(self.lines * (4 * self.chunks(p) + sums * self.strips(p) * self.chains(p)) for p in products)
        return weights + passing + _OTHER_REGISTERS + _STOWING_REGISTERS * (self.stowed > 0)

    def fitted(self) -> Team | None:
        """With as few weights in local memory as the registers allow."""
        chunks = max(map(self.chunks, self.recurrence.products))
        if self.cells > 1 or 4 * chunks > self.recurrence.device.item_registers:
            return None
        return next(filter(None, (Team.fitted(replace(self, stowed=stowed)) for stowed in range(chunks))), None)

    def _pass_cycles(self, product: Product) -> float:
        chunks, strips = self.chunks(product), self.strips(product)
        work = self.lines * strips * (chunks * (_MMA_CYCLES if self.on_tensor_cores else _FMA_CYCLES) + _SUM_CYCLES)
        return self._load_cycles(product) + work + strips * (chunks - self.held(product)) * _STOWED_CYCLES


@dataclass(frozen=True)
class ByBatch(Team):
    """The warps share out the sequences, so that their loads overlap their products and no sums have to meet."""

    template = "warps_by_batch.mako"
    block: ClassVar[int] = 4  # chunks that are awaited together
    ring: ClassVar[int] = 3  # blocks in registers

    def chunks(self, product: Product) -> int:
        return -(-super().chunks(product) // self.block) * self.block

    def held(self, product: Product) -> int:
        return 0

    @property
    def registers(self) -> int:
        passing = self.lines * (4 * self.ring * self.block + 2 * max(map(self.strips, self.recurrence.products)))
        return passing + _OTHER_REGISTERS + _STOWING_REGISTERS + (self.cells - 1) * _FETCHED_REGISTERS

    def fitted(self) -> Team | None:
        return super().fitted() if self.columns >= 2 * _STRIP else None

    def _pass_cycles(self, product: Product) -> float:
        weights = self.strips(product) * self.chunks(product) * self.warps * _STOWED_CYCLES / 4
        return max(self._load_cycles(product), weights) + self.cells * _CELL_CYCLES
