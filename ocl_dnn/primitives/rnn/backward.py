"""The backward pass: for each layer from the top, its time loop, then products over all steps for the gradients."""

from collections.abc import Mapping
from typing import Any

from ...core.abilities import Abilities
from ...core.plan import Plan
from ...core.problems.rnn import RnnBackward
from ...core.recurrent.network import Layer, Network
from ..windows import Window
from .builder import Builder
from .forward import layer_input
from .recurrence import Recurrence, factor_dtype, forward_products, shared_tensors
from .tensors import Dim, Placed, per_sequence, per_step
from .time_loop import Implementation, time_loop


def plan(problem: RnnBackward, device: Abilities, recur: Implementation) -> Plan:
    network, builder = problem.network, Builder(device)
    operands = builder.operands_of(problem)
    diff_outputs = operands.get("diff_y")
    attention_terms = Window.new("attention_terms", network.per_step(len(network.layers), network.units), network.real)
    for layer in reversed(network.layers):
        history = _history(network, layer, device, operands)
        if layer.cell.has_attention:
            history["attention_terms"] = per_step(attention_terms[:, :, :, layer.number], Dim.UNIT)
        if network.batch:
            builder.plan += time_loop(_recurrence(network, layer, device, operands, history, diff_outputs), recur)
        windows = {name: placed.window for name, placed in history.items()}
        _weight_gradients(builder, network, layer, operands, windows)
        diff_outputs = _input_gradient(builder, network, layer, operands, windows["deltas"])
    if "diff_attention" in operands:
        terms = attention_terms.merged(2).merged(0, 2).transposed(1, 0)
        builder.column_sums("diff_attention", terms, operands["diff_attention"].merged(0))
    return builder.plan


def _history(network: Network, layer: Layer, device: Abilities, operands: Mapping[str, Any]) -> dict[str, Placed]:
    """What the time loop writes for each step. A delta is the gradient of a gate's argument, or of a product's sums."""
    dtype = factor_dtype(network, device)

    def by_gates(name: str, gates: int, dtype: Any) -> dict[str, Placed]:
        return {name: per_step(Window.new(name, network.per_step(gates, network.units), dtype), Dim.GATE, Dim.UNIT)}

    history = by_gates("deltas", layer.cell.gates, dtype)
    if layer.cell.family == "lbr_gru":
        history |= by_gates("linear_deltas", layer.cell.gates, dtype)
    if f"peephole{layer.stack}" in operands:
        history |= by_gates("peephole_terms", 3, network.real)
    if network.has_projection:
        deltas = Window.new("projection_deltas", network.per_step(network.channels), dtype)
        history["projection_deltas"] = per_step(deltas, Dim.CHANNEL)
    return history


def _recurrence(
    network: Network,
    layer: Layer,
    device: Abilities,
    operands: Mapping[str, Any],
    history: Mapping[str, Placed],
    diff_outputs: Window | None,
) -> Recurrence:
    carry = Window.new("carry", network.per_layer(network.channels)[1:], network.real)
    placed = {**shared_tensors(layer, operands), **history, "carry": per_sequence(carry, Dim.CHANNEL)}
    placed["gates"] = per_step(operands[f"gates{layer.number}"], Dim.GATE, Dim.UNIT)
    placed["states"] = per_step(operands[f"states{layer.number}"], Dim.CHANNEL)
    if diff_outputs and network.sums_directions(layer):
        placed["diff_outputs"] = Placed(diff_outputs, (Dim.TIME, Dim.SEQUENCE, Dim.CHANNEL))
    elif diff_outputs:
        placed["diff_outputs"] = per_step(diff_outputs.reshaped(*network.per_step(network.channels)), Dim.CHANNEL)
    for name, along in ("diff_h", Dim.CHANNEL), ("diff_h0", Dim.CHANNEL), ("diff_c", Dim.UNIT), ("diff_c0", Dim.UNIT):
        if name in operands:
            placed[name] = per_sequence(operands[name][layer.number], along)
    products = tuple(product.transposed() for product in reversed(forward_products(network, layer, operands)))
    return Recurrence(network, layer, device, "backward", products, placed, {})


def _weight_gradients(
    builder: Builder, network: Network, layer: Layer, operands: Mapping[str, Any], history: Mapping[str, Window]
) -> None:
    number, deltas, gates = layer.number, history["deltas"], layer.cell.gates

    def gradient_of(role: str) -> Window:
        return operands[f"diff_{role}{layer.stack}"][layer.place]

    def multiply(name: str, inputs: Window, terms: Window, gradient: Window) -> None:
        builder.product(
            f"diff_{name}{number}", inputs.transposed(0, 2, 1), terms.by_direction(), gradient, network.math
        )

    def add_up(name: str, terms: Window, gradient: Window) -> None:
        builder.column_sums(f"diff_{name}{number}", terms.by_direction(), gradient.merged(1))

    source = operands[f"outputs{number - 1}" if number else "x"]
    multiply("layer", layer_input(network, layer, source), deltas, gradient_of("layer").merged(2))
    recurrent = history.get("linear_deltas", deltas)
    for product in forward_products(network, layer, operands, prefix="diff_"):
        if product.name == "state":
            inputs, terms = operands[f"states{number}"], recurrent[..., : product.sums.gates, :]
        else:
            inputs, terms = operands[f"middles{number}"], history.get("projection_deltas") or deltas[..., -1, :]
        multiply(product.name, inputs.by_direction(), terms, product.matrix)
    if f"bias{layer.stack}" in operands:
        add_up("bias", deltas, gradient_of("bias")[:, :gates])
        if "linear_deltas" in history:
            add_up("linear_bias", recurrent[..., -1, :], gradient_of("bias")[:, -1])
    if "peephole_terms" in history:
        add_up("peephole", history["peephole_terms"], gradient_of("peephole"))


def _input_gradient(
    builder: Builder, network: Network, layer: Layer, operands: Mapping[str, Any], deltas: Window
) -> Window:
    scope, diff = f"diff_input{layer.number}", operands["diff_x"]
    weights = operands[f"layer{layer.stack}"][layer.place].merged(2).transposed(0, 2, 1)
    if layer.number:
        shape = network.output_shape(network.layers[layer.number - 1])
        diff = Window.new(f"diff_outputs_of_width_{shape[2]}", shape, network.real)
    if layer.place:
        builder.product(scope, deltas.by_direction(), weights, layer_input(network, layer, diff), network.math)
        return diff
    # Both directions read this input, so one product sums over them, with their weights one below the other.
    if network.directions > 1:
        weights = builder.copy(weights, Window.new(f"{scope}_weights", weights.shape, weights.desc.dtype))
    builder.product(scope, deltas.merged(2).merged(0, 2), weights.merged(0, 2), diff.merged(0, 2), network.math)
    return diff
