"""The builder of one kernel: it gathers arguments and generated functions while a template renders."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from mako.lookup import TemplateLookup

from ..core import dtypes
from ..core.abilities import Abilities
from ..core.desc import TensorDesc
from ..core.errors import Unsupported
from ..core.plan import Argument, KernelPlan, Leg, Plan
from . import library, syntax
from .space import Space

templates = TemplateLookup(
    [str(Path(__file__).parents[1] / "templates")], strict_undefined=True, filesystem_checks=False
)
_POINTER = np.dtype(np.uint64)
_STRUCT_PADDING = 8  # at most, before and in the struct of sizes
# Coordinates overshoot by a tile, and sums of two offsets occur, so 32-bit indices leave a bit spare.
_MAX_SHORT_SPAN = 2**30
# A kernel with these words knows of other work-groups, or runs too long to gain from a relay.
_SOLITARY_WORDS, _SOLITARY_FILES = {"get_group_id", "get_num_groups"}, {"mailbox.cl", "cells.cl"}
_MAX_WAVES = 2  # of a leg's tiles over the compute units


def index_dtype_for(reach: int) -> np.dtype:
    return dtypes.S32 if reach <= _MAX_SHORT_SPAN else dtypes.S64


class Kernel:
    """A template defines `body(const args_t *a, uint tile, local scratch_t *scratch)`; the builder writes the rest."""

    def __init__(self, name: str, device: Abilities, space: Space, group_size: int, reach: int = 0) -> None:
        """`reach` is what indices must hold besides the tensors' offsets."""
        self.name, self.device, self.space, self.group_size = name, device, space, group_size
        spans = (max(-desc.span[0], desc.span[1], desc.padded_size) for desc in space.tensors.values())
        self.index_dtype = index_dtype_for(max(reach, *spans))
        self.unsigned_dtype = np.dtype(f"u{self.index_dtype.itemsize}")
        self.defines: dict[str, str] = {}
        self.files: list[str] = []  # what it needs of cl_kernels/ beyond the common files, each after those it uses
        self.real: tuple[np.dtype, int] | None = None  # the vector type that the math library is built for
        self._functions: dict[Any, tuple[str, str]] = {}
        self._buffers: dict[str, TensorDesc] = {}
        self._scalars: dict[str, Argument] = {}
        self._writes: set[str] = set()

    def buffer(self, name: str, desc: TensorDesc | None = None, *, written: bool = False) -> str:
        """The pointer to an operand's first element. One that is not in the space needs its `desc`."""
        self._buffers[name] = desc or self.space.tensors[name]
        if written:
            self._writes.add(name)
        return f"a->{name}"

    def number(self, name: str, dtype: np.dtype) -> str:
        """An operand that is a Python number."""
        self._scalars[name] = Argument("number", name, dtype)
        return f"a->{name}"

    def size(self, name: str, value: int, dtype: np.dtype | None = None) -> str:
        """An extent, stride or count. It is an argument, so that other shapes share the binary."""
        argument = Argument("size", name, self.index_dtype if dtype is None else dtype, value)
        assert self._scalars.setdefault(name, argument) == argument, name
        return f"a->{name}"

    def extent(self, dim: int) -> str:
        return self.size(f"extent{dim}", self.space.extents[dim])

    def quotient(self, dividend: str, name: str, divisor: int) -> str:
        """A non-negative index divided by a size, through a multiplication."""
        shift = (max(divisor, 1) - 1).bit_length()
        magic = (2**shift - divisor << 8 * self.index_dtype.itemsize) // divisor + 1 if divisor else 1
        factors = self.size(f"{name}_magic", magic, self.unsigned_dtype), self.size(f"{name}_shift", shift, dtypes.S32)
        suffix = "_in_64_bits" if self.device.is_cpu and self.index_dtype == dtypes.S32 else ""
        return f"divide_by_magic{suffix}({dividend}, {', '.join(factors)})"

    def point(self, base: str = "at", /, **shifts: int | str) -> str:
        """The point `base`, moved: `point(i1=2)`."""
        moved = {field: shift for field, shift in shifts.items() if shift}
        fields = [f"i{dim}" for dim in range(self.space.rank)]
        coordinates = (
            syntax.plus(f"{base}.{field}", shift) if isinstance(shift, int) else f"{base}.{field} + {shift}"
            for field, shift in ((field, moved.get(field, 0)) for field in fields)
        )
        return f"point({', '.join(coordinates)})" if moved else base

    def function(self, stem: str, template: str, definition: str, /, **parameters: Any) -> str:
        """The name of the function that a template's def renders from these parameters. It is generated once."""
        key = (template, definition, stem, *parameters.items())
        if key not in self._functions:
            text = self.render_def(template, definition, name="\0", **parameters)
            taken = sum(re.fullmatch(rf"{stem}(_\d+)?", name) is not None for name, _ in self._functions.values())
            name = f"{stem}_{taken + 1}" if taken else stem
            self._functions[key] = name, text.replace("\0", name)
        return self._functions[key][0]

    def render_def(self, template: str, definition: str, /, **parameters: Any) -> str:
        text = templates.get_template(template).get_def(definition).render(kernel=self, c=syntax, **parameters)
        return re.sub(r"\n\s*\n", "\n", text).strip()

    def plan(self, template: str, groups: int, *, scratch: tuple[str, int] | None = None, **context: Any) -> Plan:
        """Render the body. `scratch` is the element type and count of the local memory that it takes."""
        body = templates.get_template(template).render(kernel=self, c=syntax, **context).strip()
        needed = {"args_t", *library.words("\n".join([body, *self.defines.values()]))}
        functions = library.used((library.paragraph(text) for _, text in self._functions.values()), needed)
        math_files = [f"math_{self.real[0].name}.cl", "activations.cl"] if self.real else []
        local_bytes = scratch[1] * syntax.size_of(scratch[0]) if scratch else 0
        needed |= {"DECLARE_LARGE_LOCAL"} if local_bytes > self.device.local_memory else set()
        files = ["vectors.cl", "integers.cl", "conversions.cl", *math_files, *self.files]
        shared = library.used((part for file in files for part in library.read(file, self.device.inline_ptx)), needed)
        declared = [*(self.real or ())[:1], *(desc.dtype for desc in self._buffers.values())]
        declared += [scalar.dtype for scalar in self._scalars.values()]
        uses_double = dtypes.F64 in declared or any(word.startswith("double") for word in needed)
        if uses_double and not self.device.fp64:
            raise Unsupported("the device has no float64")
        arguments = self._arguments()

        def render(is_leg: bool) -> str:
            source = templates.get_template("common/kernel.mako").render(
                kernel=self,
                c=syntax,
                uses_double=uses_double,
                buffers=self._buffers,
                writes=self._writes,
                scalars=self._scalars,
                arguments=arguments,
                scratch=scratch if local_bytes else None,
                scratch_type=scratch[0] if scratch else "uchar",
                large_bytes=local_bytes * (local_bytes > self.device.local_memory),
                paragraphs=[*shared, *functions],
                body=body,
                awaits_inputs="AWAIT_INPUTS" in needed,
                has_barriers="barrier" in needed,
                is_leg=is_leg,
            )
            return library.tidied(source)

        leg = Leg("", self.group_size, local_bytes + -local_bytes % 16, "AWAIT_INPUTS" in needed)
        joining = leg._replace(code=render(True)) if self._can_join_relay(leg, groups, needed) else None
        writes = frozenset(self._writes)
        return Plan((KernelPlan(self.name, render(False), arguments, writes, groups, self.group_size, leg=joining),))

    def _can_join_relay(self, leg: Leg, groups: int, words: set[str]) -> bool:
        limits = self.device.relay
        if not (self.device.in_relay and limits) or words & _SOLITARY_WORDS or _SOLITARY_FILES & set(self.files):
            return False
        if self.group_size % 32 or ("barrier" in words and not limits.has_barriers):
            return False
        # Work-groups with barriers need company on their compute unit, of which a relay has less than a launch.
        waves = 1 if "barrier" in words and not leg.awaits_inputs else _MAX_WAVES
        return 0 < groups <= waves * self.device.compute_units * leg.most_abreast(limits)

    def _arguments(self) -> tuple[Argument, ...]:
        """Wide ones first, so that none needs padding. Sizes that the device has no room for become literals."""
        arguments = [Argument("buffer", name, _POINTER) for name in self._buffers]
        arguments += [Argument("offset", name, dtypes.S64) for name, d in self._buffers.items() if d.offset_alignment]
        arguments += [scalar for scalar in self._scalars.values() if scalar.kind == "number"]
        room = self.device.max_argument_bytes - sum(argument.dtype.itemsize for argument in arguments)
        if room < 0:
            raise Unsupported(f"the operands exceed the device's {self.device.max_argument_bytes} bytes of arguments")
        room -= _STRUCT_PADDING
        for scalar in self._scalars.values():
            if scalar.kind == "size" and scalar.dtype.itemsize <= room:
                arguments.append(scalar)
                room -= scalar.dtype.itemsize
        return tuple(sorted(arguments, key=lambda argument: -argument.dtype.itemsize))
