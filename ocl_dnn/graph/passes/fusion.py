"""An elementwise call becomes post-ops of the call whose result only it reads."""

from ...core import dtypes
from ...core.chain import BITWISE, COMPARISONS, DIVISIONS, MAX_POST_OPS_WITH_TENSORS, Stage
from ...core.problems.elementwise import Elementwise
from ...core.problems.normalisation import BatchNorm
from ...primitives.batch_norm import as_elementwise
from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import alongside, innermost, is_whole, moved, new_view, with_rank
from .nodes import Link, assemble, binary, elementwise, inputs_of, is_rewritable, links_of

# What a binary stage becomes when its sides change places.
_MIRRORED = {alg: alg for alg in ("add", "mul", "min", "max", "eq", "ne", *BITWISE)}
_MIRRORED |= {"ge": "le", "le": "ge", "gt": "lt", "lt": "gt"}
# A stage that jumps would turn a skipped rounding into a different result.
_JUMPS = {*COMPARISONS, *BITWISE, *DIVISIONS, "round", "ceil", "floor", "trunc", "sign"}


def fuse_followers(flow: Flow) -> None:
    order: dict[Node | None, int] = {}
    for node in flow:
        order[node] = len(order)
        if isinstance(node.problem, BatchNorm) and flow.has_one_use(node.operands["src"]):
            _lower_batch_norm(flow, node)
        if not isinstance(node.problem, Elementwise) or not is_rewritable(node):
            continue
        # The later producer first: fusing the other would keep its inputs alive for longer.
        for source, links in sorted(_readings(node), key=lambda reading: -order.get(flow.writer(reading[0]), -1)):
            if fused := _fused(flow, node, source, links):
                flow.replace(node, fused)
                break


def _lower_batch_norm(flow: Flow, node: Node) -> None:
    assert isinstance(node.problem, BatchNorm)
    prepare, apply, given = *as_elementwise(node.problem), node.operands
    scales = [given["scale"]] if "scale" in given else []
    factor = new_view(prepare.dst)
    flow.insert(Node(prepare, dict(zip(prepare.operands, [given["var"], *scales, factor], strict=True))), node)
    chained = [operand for link in links_of(node) for operand in link.operands]
    operands = [given["src"], given["mean"], factor, *chained, given["dst"]]
    flow.replace(node, Node(apply, dict(zip(apply.operands, operands, strict=True))))


def _readings(node: Node) -> list[tuple[View, list[Link]]]:
    """The ways to see the node as a chain that starts from one of its tensors."""
    src, links = node.operands["src"], links_of(node)
    readings = [(src, links)]
    if links and links[0].stage.kind == "binary":
        alg, (other,) = links[0].stage.alg, links[0].operands
        if alg in _MIRRORED:
            readings.append((other, [binary(_MIRRORED[alg], src), *links[1:]]))
        elif alg == "sub" and isinstance(other, View) and dtypes.is_float(other.desc.dtype):
            readings.append((other, [binary("mul", -1.0), binary("add", src), *links[1:]]))
    return [(source, chain) for source, chain in readings if isinstance(source, View)]


def _fused(flow: Flow, follower: Node, source: View, links: list[Link]) -> Node | None:
    producer, dst = flow.writer(source), follower.operands["dst"]
    if not producer or not flow.has_one_use(source) or not is_whole(source) or source.desc.size != dst.desc.size:
        return None
    if not is_rewritable(producer) or not all(map(flow.is_stable, producer.reads.values())):
        return None
    problem, between = producer.problem, producer.operands["dst"]
    if flow.is_folded(producer) != flow.is_folded(follower) or problem.chain.real != follower.problem.chain.real:
        return None
    if source.desc.compensation:
        return None
    source = source if len(source.desc.shape) == len(dst.desc.shape) else with_rank(source, len(dst.desc.shape))
    target = moved(between, source, dst)
    links = [Link(stage, tuple(alongside(between, source, x) for x in operands)) for stage, operands in links]
    if target is None or any(operand is None for link in links for operand in link.operands):
        return None
    links = [*links_of(producer), *_store_and_load(producer, links, dst), *links]
    if sum(max(1, len(link.operands)) for link in links) > MAX_POST_OPS_WITH_TENSORS:
        return None
    if isinstance(problem, Elementwise):
        return elementwise(problem.name, producer.operands["src"], links, target, problem.chain.real)
    # Only the elementwise kernels transpose well.
    if (innermost(target.desc), target.desc.layout.blocks) != (innermost(between.desc), between.desc.layout.blocks):
        return None
    return assemble(problem, inputs_of(producer), links, target)


def _store_and_load(producer: Node, links: list[Link], dst: View) -> list[Link]:
    """What stands in for the intermediate: a cast, unless it would change nothing or only lose precision."""
    chain, stored = producer.problem.chain, producer.problem.dst.dtype
    bounds = chain.last.bounds
    if not dtypes.is_float(stored):
        low, high = dtypes.integer_range(stored)
        is_needless = bounds is not None and low <= bounds[0] and bounds[1] <= high
    elif bounds is None and stored != chain.real:
        is_deliberate = isinstance(producer.problem, Elementwise) and producer.problem.name == "reorder"
        jumps = any(link.stage.alg in _JUMPS or link.stage.kind == "cast" for link in links)
        is_needless = not is_deliberate and not jumps and dst.desc.dtype == stored
    else:
        is_needless = bounds is None
    return [] if is_needless else [Link(Stage("cast", old_dtype=stored))]
