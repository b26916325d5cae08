"""The eltwise algorithms and their parameters."""

from typing import Any, NamedTuple

from . import checks
from .errors import InvalidArgument

_REQUIRED = None
# Functions that C and OpenCL C know by these names.
C_FUNCTIONS = (
    *("ceil", "floor", "trunc", "expm1", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"),
)
FORWARD_ONLY = ("erf", "sign", *C_FUNCTIONS)
# Each algorithm's defaults for alpha and beta, as far as it takes them.
DEFAULTS: dict[str, tuple[float | None, ...]] = {
    "abs": (),
    "clip": (_REQUIRED, _REQUIRED),
    "clip_v2": (_REQUIRED, _REQUIRED),
    "elu": (1.0,),
    "exp": (),
    "gelu_erf": (),
    "gelu_tanh": (),
    "hardsigmoid": (1 / 6, 0.5),
    "hardswish": (1 / 6, 0.5),
    "linear": (1.0, 0.0),
    "log": (),
    "logistic": (),
    "mish": (),
    "pow": (_REQUIRED, _REQUIRED),
    "relu": (0.0,),
    "round": (),
    "soft_relu": (1.0,),
    "sqrt": (),
    "square": (),
    "swish": (1.0,),
    "tanh": (),
    **dict.fromkeys(FORWARD_ONLY, ()),
}
GRADIENT_FROM_DST = ("clip_v2", "elu", "exp", "logistic", "relu", "sqrt", "tanh")
CLIPS = ("clip", "clip_v2")


class Function(NamedTuple):
    alg: str
    parameters: tuple[float, ...]  # alpha and beta, as far as the algorithm takes them

    def __str__(self) -> str:
        return ":".join([self.alg, *(f"{parameter:g}" for parameter in self.parameters)])


def as_function(alg: Any, alpha: Any, beta: Any) -> Function:
    alg = checks.choice("alg", alg, DEFAULTS)
    defaults = DEFAULTS[alg]
    parameters = []
    for place, (name, value) in enumerate((("alpha", alpha), ("beta", beta))):
        if place >= len(defaults):
            # oneDNN's callers pass 0 for a parameter that is not used.
            if value is not None and checks.real(name, value) != 0:
                raise InvalidArgument(f"{name} is {value!r}, but {alg} takes no {name}")
        elif value is None and defaults[place] is _REQUIRED:
            raise InvalidArgument(f"{alg} needs both alpha and beta")
        else:
            check = checks.real if alg in CLIPS else checks.finite
            parameters.append(check(name, defaults[place] if value is None else value))
    if alg in CLIPS and parameters[1] < parameters[0]:
        raise InvalidArgument(f"{alg} needs alpha <= beta, not {alpha!r} and {beta!r}")
    if alg == "soft_relu" and parameters[0] == 0:
        raise InvalidArgument("alpha is 0, but soft_relu divides by it")
    return Function(alg, tuple(parameters))
