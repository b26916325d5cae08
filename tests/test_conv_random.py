"""Seeded random convolutions: the twin against PyTorch, and every implementation against the twin."""

import numpy as np
import pytest
from conv_support import operands
from support import ON_GPU, bfloat16, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post

DTYPES = [(np.float16, None)] * 3 + [(np.float32, None), (bfloat16, None), (np.uint8, np.int8), (np.int8, np.float16)]


def drawn(seed):
    """The function's name, the shapes of x and w, and its parameters."""
    rng = np.random.default_rng(seed)
    rank, is_transposed = rng.choice([1, 2, 2, 2, 3]), seed % 3 == 2
    groups = int(rng.choice([1, 1, 1, 2, 5]))
    inputs, outputs = (int(rng.choice([1, 3, 8, 17, 40, 72])) for _ in range(2))
    sizes, strides, dilations = (rng.choice(values, rank) for values in ([1, 2, 3, 3, 5], [1, 1, 2, 3], [1, 1, 1, 2]))
    if is_transposed:
        strides[:-1] = np.minimum(strides[:-1], 4 - rank)
    spans = (sizes - 1) * dilations + 1
    padding = rng.integers(0, spans[:, None], (rank, 2)) * rng.integers(2)
    options = {
        "stride": strides.tolist(),
        "padding": padding.tolist(),
        "dilation": dilations.tolist(),
        "groups": groups,
    }
    x_shape = (int(rng.integers(1, 4)), groups * inputs, *(spans + rng.integers(0, 30 // rank, rank)).tolist())
    if not is_transposed:
        return "conv", x_shape, (groups * outputs, inputs, *sizes.tolist()), options
    options["output_padding"] = rng.integers(0, strides).tolist()
    return "conv_transpose", x_shape, (groups * inputs, outputs, *sizes.tolist()), options


@pytest.mark.parametrize("seed", range(30))
def test_the_twin_matches_pytorch(seed):
    torch = pytest.importorskip("torch")
    name, x_shape, w_shape, options = drawn(seed)
    x, w = random(x_shape, np.float64), random(w_shape, np.float64, 1)
    got = getattr(dnn.reference, name)(x, w, **options)
    function = getattr(torch.nn.functional, f"{name}{len(x_shape) - 2}d")
    widths = [width for pair in reversed(options.pop("padding")) for width in pair]
    x, w = torch.from_numpy(x), torch.from_numpy(w)
    if name == "conv":
        wanted = function(torch.nn.functional.pad(x, widths), w, **options)
    else:
        wanted = torch.nn.functional.pad(function(x, w, **options), [-width for width in widths])
    np.testing.assert_allclose(got, wanted.numpy(), atol=1e-11)


@on("nvidia" if ON_GPU else "cpu")
@pytest.mark.parametrize("seed", range(48) if ON_GPU else [1])
def test_every_implementation_matches_the_twin(engine, seed):
    name, x_shape, w_shape, options = drawn(seed)
    rng, spatial = np.random.default_rng([seed, 1]), "dhw"[5 - len(x_shape) :]
    layouts = [f"n{spatial}c", f"n{spatial}c", f"nc{spatial}", f"nC{spatial}16c", f"NC{spatial}2n4c"]
    dtype, w_dtype = DTYPES[rng.integers(len(DTYPES))]
    x, w = operands(x_shape, w_shape, dtype, rng.choice(layouts), w_dtype)
    if x.dtype.kind in "iu" and rng.integers(3):
        options["x_zero_point"] = 100
    shape = getattr(dnn.reference, name)(x, w, **options).shape
    broadcast = tuple(extent if rng.integers(4) else 1 for extent in shape)
    operand = dnn.asarray(random(broadcast, dtype), layout=rng.choice(layouts[:4]))
    options |= {"post_ops": [post.binary("max", operand)], "layout": rng.choice([None, *layouts[:4]])}
    assert check(name, x, w, random(shape[1:2], dtype), **options)[-1] == "direct"
