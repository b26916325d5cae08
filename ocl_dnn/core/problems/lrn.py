"""Local response normalisation, forward and backward."""

from dataclasses import dataclass
from typing import Any

from .. import checks, dtypes
from ..chain import Chain, Value
from ..desc import OperandDesc, TensorDesc, dense_desc
from ..errors import InvalidArgument
from .base import Call, Problem, chain_and_dst, required, same_shape, takes

MAX_SIZE = 2**20


@dataclass(frozen=True)
class Window:
    """omega = k + alpha / summands * (sum of x^2 from `before` places back to `after` places on, along `dims`)."""

    size: int
    alpha: float
    beta: float
    k: float
    dims: tuple[int, ...]

    @property
    def before(self) -> int:
        return (self.size - 1) // 2

    @property
    def after(self) -> int:
        return self.size // 2

    @property
    def summands(self) -> int:
        return self.size ** len(self.dims)


@dataclass(frozen=True)
class Lrn(Problem):
    window: Window
    src: TensorDesc
    workspace: TensorDesc | None

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return {"src": self.src}

    @property
    def outputs(self) -> dict[str, TensorDesc]:
        return {"dst": self.dst} | ({"workspace": self.workspace} if self.workspace else {})


@dataclass(frozen=True)
class LrnBackward(Problem):
    window: Window
    diff_dst: TensorDesc
    src: TensorDesc
    workspace: TensorDesc | None

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        inputs = {"diff_dst": self.diff_dst, "src": self.src, "workspace": self.workspace}
        return {name: desc for name, desc in inputs.items() if desc is not None}

    @property
    def title(self) -> str:
        return "lrn_backward"


@takes("x")
def lrn(call: Call, size: Any, alpha: Any, beta: Any, k: Any, mode: Any, training: Any) -> Lrn:
    src = required("x", call.inputs[0])
    window = _window(src, size, alpha, beta, k, mode)
    chain, dst = _chain_and_dst(call, src)
    workspace = dense_desc(src.shape, chain.real, dst.layout) if training else None
    return Lrn(chain, dst, window, src, workspace)


@takes("diff_dst", "src", "workspace")
def lrn_backward(call: Call, size: Any, alpha: Any, beta: Any, k: Any, mode: Any) -> LrnBackward:
    diff_dst, src, workspace = required("diff_dst", call.inputs[0]), required("src", call.inputs[1]), call.inputs[2]
    window = _window(src, size, alpha, beta, k, mode)
    same_shape("diff_dst", diff_dst, "src", src)
    if workspace:
        same_shape("workspace", workspace, "src", src)
        if workspace.dtype not in (dtypes.F32, dtypes.F64):
            raise InvalidArgument(f"workspace holds {workspace.dtype}; pass the one from lrn(..., training=True)")
    return LrnBackward(*_chain_and_dst(call, diff_dst, src), window, diff_dst, src, workspace)


def _window(src: TensorDesc, size: Any, alpha: Any, beta: Any, k: Any, mode: Any) -> Window:
    rank = len(src.shape)
    if not 2 <= rank <= 5:
        raise InvalidArgument(f"LRN takes shape (N, C) with up to 3 spatial dims, not {src.shape}")
    across = checks.choice("mode", mode, ("across", "within")) == "across"
    return Window(
        checks.integer("size", size, 1, MAX_SIZE),
        checks.finite("alpha", alpha, minimum=0),
        checks.finite("beta", beta),
        checks.finite("k", k, minimum=0),
        (1,) if across else tuple(range(2, rank)),
    )


def _chain_and_dst(call: Call, first: TensorDesc, *others: TensorDesc) -> tuple[Chain, TensorDesc]:
    real = dtypes.float_for(first.dtype, *(other.dtype for other in others))
    return chain_and_dst(call, first.shape, Value(real), first.dtype, first.layout)
