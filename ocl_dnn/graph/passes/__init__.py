"""Rewriting a graph into one that gives the same results, up to rounding, with less work."""

from ...runtime.engine import Engine
from ..model import Graph
from .affine import merge_affine_stages
from .attention import recognise_attention
from .broadcasts import shrink_broadcasts
from .copies import concatenate_in_place, skip_copies
from .duplicates import share_duplicates
from .flow import Flow
from .formulas import recognise_formulas
from .fusion import fuse_followers
from .layouts import choose_layouts
from .merging import merge_matmuls
from .padding import absorb_pads
from .quantised import add_integers, multiply_integers

PASSES = (
    share_duplicates,
    recognise_formulas,
    recognise_attention,
    absorb_pads,
    multiply_integers,
    add_integers,
    shrink_broadcasts,
    fuse_followers,
    merge_affine_stages,
    choose_layouts,
    skip_copies,
    merge_matmuls,
    concatenate_in_place,
)


def optimised(graph: Graph, engine: Engine) -> Graph:
    flow = Flow(graph, engine)
    for rewrite in PASSES:
        rewrite(flow)
    return flow.graph()
