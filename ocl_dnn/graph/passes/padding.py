"""Zeros that are padded around an image become the padding of the conv that reads it."""

from dataclasses import replace

from ...core.problems.conv import Conv
from ...core.problems.copies import Pad
from ...core.problems.sliding import MAX_REACH
from .flow import Flow
from .geometry import identity
from .nodes import assemble, inputs_of, links_of


def absorb_pads(flow: Flow) -> None:
    for node in flow:
        conv = node.problem
        if not isinstance(conv, Conv) or conv.is_transposed or conv.a_zero_point:
            continue
        producer = flow.writer(node.operands["a"])
        if not producer or not isinstance(pad := producer.problem, Pad) or pad.chain.stages:
            continue
        image, widths = producer.operands["src"], pad.widths[2:]
        adds_zeros = pad.mode == "constant" and producer.operands["value"] == 0
        if not adds_zeros or not flow.is_stable(image) or not image.desc.size:
            continue
        if identity(node.operands["a"]) != identity(producer.operands["dst"]) or image.desc.dtype != conv.a.dtype:
            continue
        slides = tuple(
            slide._replace(before=slide.before + before, after=slide.after + after)
            for slide, (before, after) in zip(conv.slides, widths, strict=True)
        )
        if image.desc.shape[:2] == conv.a.shape[:2] and all(max(s.before, s.after) <= MAX_REACH for s in slides):
            inputs = inputs_of(node) | {"a": image}
            flow.replace(node, assemble(replace(conv, slides=slides), inputs, links_of(node), node.operands["dst"]))
