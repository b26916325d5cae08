"""What the command line knows of each primitive."""

from typing import NamedTuple


class Primitive(NamedTuple):
    """The names of a public function's tensor arguments. A required one that is left out is like the first."""

    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


PRIMITIVES = {
    "binary": Primitive(("a", "b")),
    "eltwise": Primitive(("x",)),
    "eltwise_backward": Primitive(("diff_dst", "src")),
    "lrn": Primitive(("x",)),
    "lrn_backward": Primitive(("diff_dst", "src")),
    "matmul": Primitive(("a", "b"), ("bias",)),
    "reorder": Primitive(("x",)),
    "rnn": Primitive(("x",)),
    "rnn_backward": Primitive(("x",)),
}
