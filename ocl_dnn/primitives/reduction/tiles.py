"""Group norm with the channels innermost, in one pass: work-groups hold the pixels, and mail their summaries."""

import math

from ...codegen.access import GPU_ACCESS_BYTES, Access
from ...codegen.chain import Epilogue, worth_fetching
from ...codegen.kernel import Kernel
from ...codegen.space import collapse
from ...codegen.syntax import literal
from ...codegen.walk import WARP, Axis, group_size
from ...core import dtypes
from ...core.abilities import HOPPER_LOCAL_BYTES, Abilities
from ...core.desc import dense_desc
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.normalisation import Normalisation
from .statistics import STATISTICS

# Two such work-groups fill a compute unit's local memory. More and smaller ones would wait longer for their mail.
_ITEMS = 320
_DEPTH = 20  # vectors that a work-item holds; with as few as fit in OpenCL's 48 KiB, reading src twice is faster
_MAX_PARTS = 96  # each part reads the mail of all
_FIELDS = len(STATISTICS["group_norm"].fields)
# The looks at a mailbox before a work-group stops waiting. A CPU runs few groups at once anyway.
_PATIENCE, _TWIN_PATIENCE = 1 << 11, 1


def plan(problem: Normalisation, device: Abilities) -> Plan:
    src, dst, groups = problem.src, problem.dst, problem.groups
    if not device.nvidia_sm:
        raise Unsupported("it needs an NVIDIA GPU from sm_80 on, and portable=False")
    if not groups or any(desc.layout.blocks or desc.strides[1] != 1 for desc in (src, dst)):
        raise Unsupported("it is for group_norm with the channels innermost")
    if problem.chain.real != dtypes.F32 or src.dtype.itemsize not in (2, 4):
        raise Unsupported("it takes 16 and 32 bits, and sums in float32")
    space, items = collapse(src.shape, problem.operands, keep=(0, 1)), group_size(device, _ITEMS)
    images, channels, pixels = *src.shape[:2], math.prod(src.shape[2:])
    width = GPU_ACCESS_BYTES // src.dtype.itemsize
    if (
        channels % width
        or space.alignment("src", space.dim_of(1)) % width
        or channels > width * items
        or groups > items
        or pixels == 1
    ):
        raise Unsupported("a work-group cannot share out whole pixels in aligned vectors")
    rows = items // (channels // width)
    parts = -(-pixels // (rows * _DEPTH))
    words = items * (4 * _DEPTH + width + device.emulate_ptx) + _FIELDS * groups + 1
    if 4 * words > (HOPPER_LOCAL_BYTES if device.is_hopper else device.local_memory):
        raise Unsupported("the local memory is too small")
    if parts > min(device.compute_units, _MAX_PARTS):
        raise Unsupported("an image does not fit in the work-groups that run at once")

    mail = dense_desc((images, parts, groups, _FIELDS), dtypes.S32)
    emptying = Kernel("group_norm_empty", device, space, items, mail.size)
    kernel = Kernel(f"group_norm_tiles_{rows}x{_DEPTH}x{width}", device, space, items, mail.size)
    kernel.files += ["tensor_cores.cl", "statistics.cl", "mailbox.cl", "hopper.cl"]
    kernel.defines["EPSILON"] = literal(problem.eps, dtypes.F32)
    access = Access(kernel, space.dim_of(1), width)
    pixel_dims = [dim for dim in reversed(range(space.rank)) if dim not in (space.dim_of(0), access.along)]
    fetched = worth_fetching(problem.chain, space)
    alike_for_pixels = [name for name in fetched if not any(space.placements[name][dim] for dim in pixel_dims)]
    emptied = emptying.plan("reduction/empty_mail.mako", -(-mail.size // items), mail=mail)
    normalised = kernel.plan(
        "reduction/tiles.mako",
        images * parts,
        scratch=("uint", words),
        problem=problem,
        access=access,
        epilogue=Epilogue(access, problem.chain, alike_for_pixels),
        pixel_axes=[Axis(dim, 1, space.extents[dim]) for dim in pixel_dims],
        mail=mail,
        rows=rows,
        depth=_DEPTH,
        team=min(1 << (items // groups).bit_length() - 1, WARP),
        patience=_PATIENCE if device.inline_ptx else _TWIN_PATIENCE,
    )
    return emptied + normalised + Plan(temporaries={"mail": mail})
