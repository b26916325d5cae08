"""The forward pass: for each layer, one product over all steps of its input, then its time loop."""

from collections.abc import Mapping
from typing import Any

from ... import post
from ...codegen.walk import group_size
from ...core import dtypes, views
from ...core.abilities import Abilities
from ...core.plan import Plan
from ...core.problems.rnn import COPIED, Rnn
from ...core.recurrent.network import Layer, Network
from ..windows import Window
from .builder import Builder
from .recurrence import Recurrence, forward_products, row_chunks, shared_tensors
from .tensors import Dim, Placed, Tensors, per_sequence, per_step
from .time_loop import Implementation, time_loop


def plan(problem: Rnn, device: Abilities, recur: Implementation) -> Plan:
    network, builder = problem.network, Builder(device)
    operands = builder.operands_of(problem)
    source = _keep_inputs(builder, network, operands) if problem.training else _in_rows(builder, operands["x"])
    for layer in network.layers if network.batch else ():
        shape = network.per_step(layer.cell.gates, network.units)
        gates = operands.get(f"gates{layer.number}") or Window.new("gates", shape, network.real)
        _multiply_input(builder, network, layer, operands, source, gates)
        target, sums_directions = _target(network, layer, operands), network.sums_directions(layer)
        shape = network.per_step(network.channels)
        outputs = Window.new("addends", shape, network.state_dtype) if sums_directions else target.reshaped(*shape)
        builder.plan += time_loop(_recurrence(network, layer, device, operands, gates, outputs), recur)
        if sums_directions:
            _add_directions(builder, network, operands, outputs, target)
        source = target
    return builder.plan


def layer_input(network: Network, layer: Layer, source: Window) -> Window:
    """A matrix for each direction, or one that both share."""
    if layer.place:
        return source.reshaped(*network.per_step(network.channels)).by_direction()
    return source.merged(0, 2)[None]


def _target(network: Network, layer: Layer, operands: Mapping[str, Any]) -> Window:
    """In inference, layers share one temporary: a layer has read all its input before it writes any output."""
    name, shape = "y" if layer is network.layers[-1] else f"outputs{layer.number}", network.output_shape(layer)
    return operands.get(name) or Window.new(f"outputs_of_width_{shape[2]}", shape, network.state_dtype)


def _in_rows(builder: Builder, x: Window) -> Window:
    """A batch-first x is copied, since a product for each step would cost far more."""
    if views.reshaped(x.desc, (x.shape[0] * x.shape[1], x.shape[2])):
        return x
    return builder.copy(x, Window.new("x_in_rows", x.shape, x.desc.dtype))


def _keep_inputs(builder: Builder, network: Network, operands: Mapping[str, Any]) -> Window:
    """Past a sequence's end x may hold anything, even NaN, which must not reach the gradient of the weights."""
    x, masks = operands["x"], "lengths" in operands and operands["x"].desc.size > 0
    for name in COPIED:
        if name in operands and not (name == "x" and masks):
            builder.copy(operands[name], operands[f"copied_{name}"])
    if masks:
        dims, device = (Dim.TIME, Dim.SEQUENCE, Dim.CHANNEL), builder.device
        placed = {"x": Placed(x, dims), "masked": Placed(operands["copied_x"], dims)}
        placed["lengths"] = Placed(operands["lengths"], (Dim.SEQUENCE,))
        extents, chunks = dict(zip(dims, x.shape, strict=True)), row_chunks(device, x.shape[2], network.real)
        tensors = Tensors.for_kernel("rnn_mask", device, group_size(device), placed, extents, network.real)
        builder.plan += tensors.plan("mask", network.steps * network.batch * chunks, {}, chunks=chunks)
    return operands["copied_x"]


def _multiply_input(
    builder: Builder, network: Network, layer: Layer, operands: Mapping[str, Any], source: Window, gates: Window
) -> None:
    """gates = scales * (input @ weights) + bias."""
    count, origin, chain = layer.cell.gates, "h" if layer.number else "x", []
    if scale := operands.get(f"scale{layer.stack}"):
        chain.append(post.binary("mul", scale.merged(0)))
    if network.is_quantized:
        chain.append(post.binary("mul", operands[f"{origin}_scale"]))
    if bias := operands.get(f"bias{layer.stack}"):
        chain.append(post.binary("add", bias[layer.place, :, None, :count].merged(2)))
    builder.product(
        f"input{layer.number}",
        layer_input(network, layer, source),
        operands[f"layer{layer.stack}"][layer.place].merged(2),
        gates[..., :count, :].by_direction(),
        network.math,
        chain,
        operands.get(f"{origin}_zero_point"),
    )


def _recurrence(
    network: Network, layer: Layer, device: Abilities, operands: Mapping[str, Any], gates: Window, outputs: Window
) -> Recurrence:
    placed = shared_tensors(layer, operands)
    placed |= {"gates": per_step(gates, Dim.GATE, Dim.UNIT), "outputs": per_step(outputs, Dim.CHANNEL)}
    for name, along in ("h0", Dim.CHANNEL), ("h", Dim.CHANNEL), ("c0", Dim.UNIT), ("c", Dim.UNIT):
        if name in operands:
            placed[name] = per_sequence(operands[name][layer.number], along)
    for name, along in ("states", Dim.CHANNEL), ("middles", Dim.UNIT):
        if saved := operands.get(f"{name}{layer.number}"):
            placed[name] = per_step(saved, along)
    for name, dims in ("scale", (Dim.GATE, Dim.UNIT)), ("projection_scale", (Dim.CHANNEL,)):
        if scale := operands.get(f"{name}{layer.stack}"):
            placed[name] = Placed(scale, dims)
    if layer.cell.family == "lbr_gru" and (bias := operands.get(f"bias{layer.stack}")):
        placed["linear_bias"] = Placed(bias[layer.place, :, -1], (Dim.DIRECTION, Dim.UNIT))
    numbers = {name: operands[name] for name in ("h_scale", "h_zero_point") if name in operands}
    products = tuple(forward_products(network, layer, operands))
    return Recurrence(network, layer, device, "forward", products, placed, numbers)


def _add_directions(
    builder: Builder, network: Network, operands: Mapping[str, Any], outputs: Window, target: Window
) -> None:
    chain = [post.binary("add", outputs[:, :, 1])]
    if network.is_quantized:
        chain.append(post.binary("sub", operands["h_zero_point"]))
        if target.desc.dtype != dtypes.U8:
            chain.append(post.dequantize(operands["h_scale"], operands["h_zero_point"]))
    builder.copy(outputs[:, :, 0], target, chain)
