"""AlexNet's first LRN layer, against every peer that has it."""

from ..command_case import CommandCase


def cases(is_cpu: bool) -> list[CommandCase]:
    shape = f"{32 if is_cpu else 256}x96x55x55"
    return [CommandCase(primitive, (shape,), compiled_peer=not is_cpu) for primitive in ("lrn", "lrn_backward")]
