"""The devices that an engine can plan for, whatever it really runs on."""

from typing import Any

from ...runtime.engine import Engine

_PORTABLE = {"nvidia_sm": 0, "portable": True}
_GPU = {"is_cpu": False, "max_group_size": 64, "local_memory": 48 << 10}
_LIMITS = "max_group_size", "local_memory", "max_argument_bytes", "max_allocation", "fp64"

PROFILES: dict[str, dict[str, Any]] = {
    "native": {},
    "relay": {"in_relay": True},
    "portable": _PORTABLE,
    "cpu": _PORTABLE | {"is_cpu": True},
    "gpu": _PORTABLE | _GPU,
    "twins": _GPU | {"nvidia_sm": 80, "emulate_ptx": True},
    "small": _PORTABLE
    | _GPU
    | {"local_memory": 16 << 10, "max_argument_bytes": 1024, "max_allocation": 1 << 20, "fp64": False},
}


def profiled(engine: Engine, profile: str) -> Engine:
    """A profile never promises more than the device has."""
    changes = PROFILES[profile]
    lowered = {name: min(changes[name], getattr(engine.abilities, name)) for name in _LIMITS if name in changes}
    return engine.pretending(**changes | lowered)
