"""The sums that follow int8 convolution weights in their buffer."""

import math

from ...codegen.access import Access
from ...codegen.kernel import Kernel
from ...codegen.space import collapse
from ...codegen.walk import Axis, group_size, memory_axes
from ...core.abilities import Abilities
from ...core.desc import MAX_LANES, TensorDesc
from ...core.plan import Plan
from .. import lanes

_FACTORS = {"s8s8": -128, "asymmetric": -1}


def compensation(dst: TensorDesc, device: Abilities) -> Plan:
    """One work-group sums the stored weights of one output channel."""
    assert dst.compensation
    channel_dims = range(dst.compensation.channel_dims)
    channels = math.prod(dst.padded_shape[dim] for dim in channel_dims)
    space = collapse(dst.shape, {"dst": dst}, keep=channel_dims)
    kept = [space.dim_of(dim) for dim in channel_dims]
    along = space.innermost("dst")
    width = 1 if along in kept else lanes.fitted(space, "dst", along, MAX_LANES)
    summed = [axis for axis in memory_axes(space, {along: width}) if axis.dim not in kept] or [Axis(kept[0], 0, 1)]
    kernel = Kernel(f"compensation_{width}", device, space, group_size(device))
    return kernel.plan(
        "elementwise/compensation.mako",
        channels,
        scratch=("int", kernel.group_size),
        access=Access(kernel, along, width, zero_outside=True),
        axes=[*summed, *(Axis(dim, 1, space.padded[dim]) for dim in reversed(kept))],
        items=math.prod(axis.count for axis in summed),
        channels=channels,
        dst=dst,
        factors=[_FACTORS[kind] for kind in dst.compensation.kinds],
    )
