"""What the command line knows of each primitive."""

from typing import NamedTuple


class Primitive(NamedTuple):
    """The names of a public function's tensor arguments, in the order of the command line."""

    required: tuple[str, ...]
    like_first: tuple[str, ...] = ()  # made like the first if they are left out
    optional: tuple[str, ...] = ()


PRIMITIVES = {
    "accumulate": Primitive(("x",)),
    "argsort": Primitive(("x",)),
    "attention": Primitive(("q",), ("k", "v"), ("mask",)),
    "batch_norm": Primitive(("x", "mean", "var"), optional=("scale", "shift")),
    "binary": Primitive(("a",), ("b",)),
    "concat": Primitive(("tensors",)),
    "conv": Primitive(("x", "w"), optional=("bias",)),
    "conv_transpose": Primitive(("x", "w"), optional=("bias",)),
    "eltwise": Primitive(("x",)),
    "eltwise_backward": Primitive(("diff_dst",), ("src",)),
    "gather": Primitive(("x", "indices")),
    "group_norm": Primitive(("x",), optional=("scale", "shift")),
    "layer_norm": Primitive(("x",), optional=("scale", "shift")),
    "log_softmax": Primitive(("x",)),
    "lrn": Primitive(("x",)),
    "lrn_backward": Primitive(("diff_dst",), ("src",)),
    "matmul": Primitive(("a",), ("b",), ("bias",)),
    "pad": Primitive(("x",)),
    "pool": Primitive(("x",)),
    "random_normal": Primitive(("seed",)),
    "reduce": Primitive(("x",)),
    "reorder": Primitive(("x",)),
    "resample": Primitive(("x",)),
    "rms_norm": Primitive(("x",), optional=("scale",)),
    "rnn": Primitive(("x",)),
    "rnn_backward": Primitive(("x",)),
    "scatter": Primitive(("x", "indices", "updates")),
    "softmax": Primitive(("x",)),
    "where": Primitive(("a",), ("b", "condition")),
}
