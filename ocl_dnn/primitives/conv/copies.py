"""The temporaries that bring x and w into the order that a kernel reads."""

import numpy as np

from ...core.abilities import Abilities
from ...core.desc import TensorDesc, laid_out
from ...core.layout import make_layout
from ...core.plan import Plan
from ...core.problems import elementwise as problems
from .. import elementwise


def channels_last(shape: tuple[int, ...], dtype: np.dtype) -> TensorDesc:
    return laid_out(shape, dtype, make_layout((0, *range(2, len(shape)), 1)[: len(shape)]))


def has_channels_innermost(desc: TensorDesc, channels: int = 1) -> bool:
    return desc.layout.blocks[-1][1] == channels if desc.layout.blocks else desc.strides[channels] == 1


def copied(name: str, source: TensorDesc, new_name: str, target: TensorDesc, device: Abilities) -> Plan:
    copy = elementwise.fastest(problems.copy(source, target), device) if target.size else Plan()
    return copy.renamed(src=name, dst=new_name) + Plan(temporaries={new_name: target})
