"""The one way through: a call becomes a problem, which is run or recorded."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import pyopencl.array as cla

from ..core.abilities import Abilities
from ..core.chain import unpack
from ..core.desc import MAX_LANES, NUMBER_TYPES, dense_desc, describe_number
from ..core.errors import DeviceError, InvalidArgument
from ..core.layout import Layout
from ..core.problems import elementwise
from ..core.problems.base import Call, Problem, operand_name
from ..primitives import Refusals, plans
from ..runtime.engine import Engine
from ..runtime.launch import Executable
from ..runtime.memory import Frozen
from .intake import as_tensor, engine_of
from .recorder import active
from .tensor import Tensor

log = logging.getLogger("ocl_dnn.dispatch")

MAX_EXECUTABLES = 2048


def dispatch(
    build: Callable[..., Problem],
    parameters: tuple[Any, ...],
    inputs: tuple[Any, ...],
    post_ops: Any = (),
    dtype: Any = None,
    layout: Any = None,
    out: Any = None,
    numbers_from: int | None = None,
) -> list[Tensor]:
    """Run `build(call, *parameters)` and return its outputs.

    An absent input is None. Inputs from place `numbers_from` on may be numbers; before it, a number is an array.
    """
    count = len(inputs)
    structure: tuple[Any, ...] = ()
    if post_ops is not None and (type(post_ops) is not tuple or post_ops):
        structure, post_operands = unpack(post_ops)
        inputs += tuple(post_operands)
    engine = inputs[0].engine if type(inputs[0]) is Tensor else engine_of((*inputs, out))

    operands: list[Any] = []
    descs: list[Any] = []
    for value in inputs:
        desc: Any
        if type(value) is Tensor and value.engine is engine:
            desc = value.desc
        elif value is None:
            descs.append(None)
            continue
        elif isinstance(value, NUMBER_TYPES) and len(descs) >= (count if numbers_from is None else numbers_from):
            value, desc = describe_number(value)
        else:
            value = as_tensor(value, engine, operand_name(build, len(descs), count))
            desc = value.desc
        operands.append(value)
        descs.append(desc)
    if out is not None:
        out = _as_out(out, engine)

    key = (build, count, tuple(descs), structure, dtype, layout, None if out is None else out.desc, *parameters)
    try:
        problem = _problem(*key)
    except TypeError:  # a parameter cannot be hashed
        problem = _problem.__wrapped__(*key)
    return submit(problem, operands, engine, []) if out is None else submit_safely(problem, operands, engine, [out])


def dispatch_named(
    build: Callable[..., Problem], parameters: tuple[Any, ...], inputs: tuple[Any, ...], engine: Engine
) -> dict[str, Tensor]:
    """For a primitive with many outputs and no chain. Its inputs are the engine's Tensors, numbers or None."""
    descs = tuple(x.desc if isinstance(x, Tensor) else None if x is None else describe_number(x)[1] for x in inputs)
    problem = _problem(build, len(descs), descs, (), None, None, None, *parameters)
    return dict(zip(problem.outputs, submit(problem, [x for x in inputs if x is not None], engine, []), strict=True))


def submit_safely(problem: Problem, operands: list[Any], engine: Engine, outputs: list[Tensor]) -> list[Tensor]:
    """As `submit`, after copying the inputs that writing dst could change before they are read."""
    for place in _overlapping(problem, operands, outputs[0]):
        operands[place] = clone(operands[place])
    return submit(problem, operands, engine, outputs)


def submit(problem: Problem, operands: list[Any], engine: Engine, outputs: list[Tensor]) -> list[Tensor]:
    """Run or record a problem. Its outputs beyond those given are allocated."""
    sizes = problem.output_sizes[len(outputs) :] if outputs else problem.output_sizes
    if recorder := active.recorder:
        if recorder.engine is not engine:
            raise InvalidArgument(
                f"compile() records for {recorder.engine}, but this call's tensors have another engine"
            )
        outputs += [Tensor(desc, recorder.allocate(nbytes), engine) for desc, nbytes in sizes]
        recorder.record(problem, operands + outputs)
        return outputs
    executable = engine.executables.get(problem.key) or _prepare_and_keep(problem, engine)
    with engine.lock:
        for desc, nbytes in sizes:
            outputs.append(Tensor(desc, engine.pool.allocate(nbytes), engine))
        operands, shared = operands + outputs, []
        for value in operands:
            if type(value) is Tensor and value.storage.events is not None:
                shared.append(value.storage)
        executable.run(engine, operands, shared)
    if log.isEnabledFor(logging.DEBUG):
        log.debug("%s", executable.report)
    return outputs


def prepare(problem: Problem, engine: Engine, only: str | None = None, device: Abilities | None = None) -> Executable:
    """Build the first implementation that accepts the problem, or the one named."""
    for _, nbytes in problem.output_sizes:
        engine.pool.check_size(nbytes)
    refusals = Refusals(problem)
    failure = None
    for name, plan in plans(problem, device or engine.abilities, refusals, only):
        try:
            return Executable(engine, plan, problem.operands, name, f"{problem}: ran {name}{refusals}")
        except DeviceError as error:
            log.warning("%s: the driver refused %s: %s", problem, name, error)
            refusals.add(name, "the driver did not build it")
            failure = error
    raise failure or refusals.error()


def copy(tensor: Tensor, layout: Layout) -> Tensor:
    return dispatch(elementwise.reorder, (), (tensor,), layout=layout)[0]


def clone(tensor: Tensor) -> Tensor:
    """A copy under the very same description, gaps and alignment included, so that it fits the same problem."""
    low, high = (0, tensor.nbytes) if tensor.desc.compensation else tensor.desc.span
    offset = tensor.offset and -low + (tensor.offset + low) % MAX_LANES + MAX_LANES
    itemsize, engine = tensor.dtype.itemsize, tensor.engine
    twin = Tensor(tensor.desc, (active.recorder or engine).allocate((offset + high) * itemsize), engine, offset)
    # In elements, since a recorded input's offset is patched in elements.
    line = dense_desc((high - low,), tensor.dtype)
    source, target = (Tensor(line.at_offset(x.offset + low), x.storage, engine, x.offset + low) for x in (tensor, twin))
    submit(elementwise.copy(source.desc, target.desc), [source], engine, [target])
    return twin


def _prepare_and_keep(problem: Problem, engine: Engine) -> Executable:
    executable = prepare(problem, engine)
    with engine.lock:
        if len(engine.executables) >= MAX_EXECUTABLES:
            del engine.executables[next(iter(engine.executables))]
        engine.executables[problem.key] = executable
    return executable


def _overlapping(problem: Problem, operands: list[Any], out: Tensor) -> list[int]:
    memory, places = out.storage.origin()[0], []
    for place, value in enumerate(operands):
        if value is out and problem.inputs_in_place:
            continue
        if type(value) is Tensor and value.storage.origin()[0] == memory:
            (_, low, high), (_, out_low, out_high) = value.byte_range(), out.byte_range()
            same_view = (low, high) == (out_low, out_high) and _placement(value) == _placement(out)
            in_place = same_view and (problem.inputs_in_place or place >= len(problem.inputs))
            if low < out_high and out_low < high and not in_place:
                places.append(place)
    return places


def _placement(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.desc.strides, tensor.layout.blocks, tensor.dtype.itemsize


@functools.lru_cache(maxsize=4096, typed=True)
def _problem(
    build: Callable[..., Problem],
    count: int,
    descs: tuple[Any, ...],
    structure: tuple[Any, ...],
    dtype: Any,
    layout: Any,
    out: Any,
    *parameters: Any,
) -> Problem:
    return build(Call(descs[:count], structure, descs[count:], dtype, layout, out), *parameters)


def _as_out(out: Any, engine: Engine) -> Tensor:
    if not isinstance(out, (Tensor, cla.Array)):
        raise InvalidArgument(f"out is a {type(out).__name__}; it must be a Tensor or a pyopencl array")
    tensor = as_tensor(out, engine, "out")
    if tensor.is_reshaped_copy:
        raise InvalidArgument("out is a copy that reshape() made, so writing it would not reach the original")
    if isinstance(tensor.storage, Frozen):
        raise InvalidArgument("out belongs to an RNNWeights, which never changes; make a new one from the new values")
    return tensor
