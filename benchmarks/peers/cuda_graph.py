"""PyTorch without its launch costs."""

import torch

from ..harness import Contender


def replayed(eager: Contender, calls: int) -> Contender:
    """The replay of a CUDA graph that holds so many calls."""
    with torch.cuda.stream(torch.cuda.Stream()):  # autograd must not tie its nodes to the default stream
        eager.call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(calls):
            result = eager.call()
    return eager._replace(call=graph.replay, sample=lambda _: eager.sample(result), calls=calls)
