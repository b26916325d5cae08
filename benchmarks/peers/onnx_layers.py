"""The layers as ONNX nodes, each made from a job's arguments. Images have two spatial dims."""

import numpy as np

_REDUCTIONS = {"sum": "ReduceSum", "mean": "ReduceMean", "max": "ReduceMax", "norm_l2": "ReduceL2"}


def _node(graph, operator, x, *parameters, **attributes):
    constants = (graph.constant(parameter, parameter.dtype) for parameter in parameters)
    return graph.node(operator, graph.feed(x), *constants, **attributes)


def _group_norm(graph, job):
    """As PyTorch exports it, which runs faster than the function that onnxruntime expands GroupNormalization to."""
    rows = graph.node("Reshape", graph.feed(job.x), graph.constant([0, job.groups, -1], np.int64))
    one, zero = (graph.constant(np.full(job.groups, value), job.x.dtype) for value in (1, 0))
    y = graph.node("InstanceNormalization", rows, one, zero, epsilon=job.eps)
    y = graph.node("Reshape", y, graph.constant(job.x.shape, np.int64))
    scale, shift = (graph.constant(parameter[:, None, None], job.x.dtype) for parameter in (job.scale, job.shift))
    return graph.node("Add", graph.node("Mul", y, scale), shift)


def _reduce(graph, job):
    if job.alg == "argmax":
        return _node(graph, "ArgMax", job.x, axis=job.axes, keepdims=job.keepdims)
    axes = [] if job.axes is None else [np.int64(np.atleast_1d(job.axes))]
    return _node(graph, _REDUCTIONS[job.alg], job.x, *axes, keepdims=job.keepdims)


def _pool(graph, job):
    if job.x.shape[2:] == (job.kernel, job.kernel) and job.alg == "avg":
        return _node(graph, "GlobalAveragePool", job.x)
    window = {"kernel_shape": [job.kernel] * 2, "strides": [job.stride or job.kernel] * 2, "pads": [job.padding] * 4}
    return _node(graph, "MaxPool" if job.alg == "max" else "AveragePool", job.x, **window)


def _resample(graph, job):
    sizes = graph.constant([*job.x.shape[:2], job.size, job.size], np.int64)
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"} if job.mode == "nearest" else {}
    return graph.node("Resize", graph.feed(job.x), "", "", sizes, mode=job.mode, **nearest)


LAYERS = {
    "softmax": lambda graph, job: _node(graph, "Softmax", job.x, axis=job.axis),
    "log_softmax": lambda graph, job: _node(graph, "LogSoftmax", job.x, axis=job.axis),
    "layer_norm": lambda graph, job: _node(
        graph, "LayerNormalization", job.x, job.scale, job.shift, axis=job.axis, epsilon=job.eps
    ),
    "rms_norm": lambda graph, job: _node(
        graph, "SimplifiedLayerNormalization", job.x, job.scale, axis=job.axis, epsilon=job.eps
    ),
    "group_norm": _group_norm,
    "batch_norm": lambda graph, job: _node(
        graph, "BatchNormalization", job.x, job.scale, job.shift, job.mean, job.var, epsilon=job.eps
    ),
    "reduce": _reduce,
    "accumulate": lambda graph, job: _node(graph, "CumSum", job.x, np.int64(job.axis)),
    "pool": _pool,
    "resample": _resample,
    "where": lambda graph, job: graph.node("Where", *map(graph.feed, (job.condition, job.a, job.b))),
    "concat": lambda graph, job: graph.node("Concat", *map(graph.feed, job.tensors), axis=job.axis),
    "pad": lambda graph, job: _node(graph, "Pad", job.x, np.int64(job.widths).T.ravel(), mode=job.mode),
    "gather": lambda graph, job: graph.node("Gather", graph.feed(job.x), graph.feed(job.indices), axis=job.axis),
}
