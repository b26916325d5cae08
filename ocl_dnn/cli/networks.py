"""Recurrent networks with random weights, from a command line's parameters."""

from typing import Any

import numpy as np

import ocl_dnn as dnn

from ..core import checks, dtypes
from ..core.errors import InvalidArgument
from ..core.recurrent.cells import as_cell
from ..core.recurrent.network import DIRECTIONS

PARAMETERS = (
    *("cell", "hidden", "layers", "projection", "peephole", "activation", "alpha", "int8"),
    *("direction", "lengths", "training", "scale", "zero_point", "h_scale", "h_zero_point", "math"),
)
_MAX_WIDTH, _MAX_LAYERS = 1 << 14, 64


def random_weights(
    cell: str,
    inputs: int,
    units: int,
    *,
    layers: int = 1,
    directions: int = 1,
    projection: int = 0,
    peephole: bool = False,
    dtype: Any = np.float32,
    activation: str = "tanh",
    alpha: float = 0.0,
) -> dnn.RNNWeights:
    """Scaled so that the gates neither saturate nor stay linear, and so that errors fade from step to step."""
    structure, rng = as_cell(cell, activation, alpha), np.random.default_rng([inputs, units])

    def array(rows: int, *shape: int) -> np.ndarray:
        values = rng.standard_normal((layers, directions, rows, *shape), np.float32)
        return (values * (0.5 / max(rows, 1) ** 0.5)).astype(dtype)

    return dnn.RNNWeights(
        cell,
        array(inputs, structure.gates, units),
        array(projection or units, structure.gates, units),
        array(structure.bias_rows, units),
        peephole=array(3, units) if peephole else None,
        projection=array(units, projection) if projection else None,
        activation=activation,
        alpha=alpha,
    )


def rnn_arguments(x: dnn.Tensor, parameters: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `rnn`. Layers stack as in PyTorch, so that they take any widths."""
    if x.ndim != 3:
        raise InvalidArgument(f"x has shape {x.shape}; it must be STEPSxBATCHxWIDTH")
    given = dict(parameters)
    cell, width = given.pop("cell", "lstm"), x.shape[2]
    units = checks.integer("hidden", given.pop("hidden", width), 1, _MAX_WIDTH)
    projection = checks.integer("projection", given.pop("projection", 0), 0, _MAX_WIDTH)
    layers = checks.integer("layers", given.pop("layers", 1), 1, _MAX_LAYERS)
    direction = checks.choice("direction", given.get("direction", "forward"), DIRECTIONS)
    real = x.dtype if dtypes.is_float(x.dtype) else dtypes.F32
    options: dict[str, Any] = {name: given.pop(name) for name in ("peephole", "activation", "alpha") if name in given}
    options |= {"directions": DIRECTIONS[direction], "projection": projection, "dtype": real}
    output = (projection or units) * (2 if direction == "bidirectional" else 1)
    weights = [random_weights(cell, output if layer else width, units, **options) for layer in range(layers)]
    if given.pop("int8", False) or x.dtype == dtypes.U8:
        weights = [stack.quantize() for stack in weights]
    if weights[0].structure.has_attention:
        given["attention"] = dnn.asarray(np.random.default_rng(0).random((*x.shape[:2], 1)), dtype=real)
    if "lengths" in given:
        given["lengths"] = np.atleast_1d(given["lengths"])
    return {"x": x, "weights": weights, **given}
