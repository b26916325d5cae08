"""The layers in PyTorch, each as a function of a job's arguments. Images have two spatial dims."""

import torch
from torch.nn import functional

_REDUCTIONS = {
    "sum": torch.sum,
    "mean": torch.mean,
    "max": torch.amax,
    "argmax": torch.argmax,
    "norm_l2": torch.linalg.vector_norm,
}


def _pool(job):
    if job.alg == "max":
        return functional.max_pool2d(job.x, job.kernel, job.stride, job.padding)
    return functional.avg_pool2d(job.x, job.kernel, job.stride, job.padding, count_include_pad=job.count_include_pad)


def _pad(job):
    widths = [width for pair in reversed(job.widths[2:]) for width in pair]
    return functional.pad(job.x, widths, job.mode)


LAYERS = {
    "softmax": lambda job: torch.softmax(job.x, job.axis),
    "log_softmax": lambda job: torch.log_softmax(job.x, job.axis),
    "layer_norm": lambda job: functional.layer_norm(job.x, job.x.shape[job.axis :], job.scale, job.shift, job.eps),
    "rms_norm": lambda job: functional.rms_norm(job.x, job.x.shape[job.axis :], job.scale, job.eps),
    "group_norm": lambda job: functional.group_norm(job.x, job.groups, job.scale, job.shift, job.eps),
    "batch_norm": lambda job: functional.batch_norm(job.x, job.mean, job.var, job.scale, job.shift, eps=job.eps),
    "reduce": lambda job: _REDUCTIONS[job.alg](job.x, dim=job.axes, keepdim=job.keepdims),
    "pool": _pool,
    "resample": lambda job: functional.interpolate(job.x, job.size, mode=job.mode.replace("linear", "bilinear")),
    "where": lambda job: torch.where(job.condition, job.a, job.b),
    "concat": lambda job: torch.cat(job.tensors, job.axis),
    "pad": _pad,
    "gather": lambda job: torch.index_select(job.x, job.axis, job.indices),
    "scatter": lambda job: torch.index_add(job.x, job.axis, job.indices, job.updates),
    "accumulate": lambda job: torch.cumsum(job.x, job.axis),
    "argsort": lambda job: torch.argsort(job.x, dim=job.axis, descending=job.descending, stable=True),
    "random_normal": lambda job: torch.randn(job.shape, dtype=getattr(torch, job.dtype), device=job.seed.device),
}
