"""The whole time loop in one launch on NVIDIA's GPUs, with the weights in registers all over the chip."""

from dataclasses import dataclass, field

from ...codegen.walk import group_size
from ...core import dtypes
from ...core.errors import Unsupported
from ...core.plan import Plan
from ..windows import Window
from .builder import Builder
from .recurrence import Recurrence
from .team_choice import best_team
from .teams import Team
from .tensors import Dim, Tensors
from .time_loop import PER_STEP

# The looks at a mailbox before a work-group gives up: some tens of milliseconds. A CPU runs few groups at once anyway.
_PATIENCE, _TWIN_PATIENCE = 1 << 16, 1 << 6
_EMPTYING_GROUPS_PER_UNIT = 8
_MIN_PREFETCHING_BATCH = 8


@dataclass(frozen=True)
class FetchedTensors(Tensors):
    """The cell loads from registers, which are filled while the factor is on its way, and mails the factors."""

    fetched: dict[tuple[str, int], int] = field(default_factory=dict)  # the lanes of the tensors and gates that it uses

    def takes(self, name: str) -> bool:
        return name in self or f"{name}_matrix" in self

    def load_bits(self, name: str, gate: int = 0) -> str:
        self.fetched[name, gate] = self.lanes
        return f"FETCHED->{name}_{gate}"

    def store(self, name: str, value: str, gate: int = 0, at: str = "at") -> str:
        calls = [f"send_{name}(a, {at}, {gate}, {value})"] if f"{name}_matrix" in self else []
        if name in self:
            calls.append(super().store(name, value, gate, at))
        if name == "diff_c0":  # the first step of the backward pass reads it back at once
            calls.append(f"{self.load_bits(name)} = {value}")
        return ", ".join(calls)


def plan(recurrence: Recurrence) -> Plan:
    if not recurrence.device.nvidia_sm:
        raise Unsupported("it needs an NVIDIA GPU from sm_80 on, and portable=False")
    if recurrence.network.real != dtypes.F32:
        raise Unsupported("it does not sum in float64")
    team, builder = best_team(recurrence), Builder(recurrence.device)
    network, device, groups = recurrence.network, recurrence.device, team.teams * team.members
    for product in recurrence.products:
        recurrence = recurrence.with_packed(builder, product, team.weights_dtype, f"acdB{team.chunk}b")
    if recurrence.side == "forward":
        # Codes are kept in floats, so that no two members write to one sector of the cache.
        dtype = network.real if network.is_quantized else network.state_dtype
        state = Window.new("own_state", network.per_layer(network.channels)[1:], dtype)
        recurrence = recurrence.with_tensor("state", state, Dim.DIRECTION, Dim.SEQUENCE, Dim.CHANNEL)
    if team.has_mail:
        recurrence, emptiers = _with_mail(recurrence, team), _EMPTYING_GROUPS_PER_UNIT * device.compute_units
        builder.plan += recurrence.kernel("empty_mailboxes", "empty", group_size(device), emptiers, team=team)
    loop = recurrence.kernel(
        "persistent",
        f"persistent_{team.rows}x{team.columns}",
        team.items,
        groups,
        kind=FetchedTensors,
        lanes=team.lanes,
        files=["tensor_cores.cl", "mailbox.cl", "hopper.cl"],
        scratch=("uint", team.local_words),
        prefetches=network.batch >= _MIN_PREFETCHING_BATCH,
        team=team,
        accumulator=team.accumulator,
        patience=_PATIENCE if device.inline_ptx else _TWIN_PATIENCE,
    )
    return builder.plan + loop


def _with_mail(recurrence: Recurrence, team: Team) -> Recurrence:
    """Add each product's mailboxes, and the notes that a rescue needs."""
    network = recurrence.network
    for product in recurrence.products:
        shape = network.steps + 1, network.directions, team.mail_rows, team.mail_chunks(product) * team.chunk
        name = f"{PER_STEP}{product.name}_mailbox_{team.dtype.name}_{shape[-2]}x{shape[-1]}"
        dims = Dim.STEP, Dim.DIRECTION, Dim.SEQUENCE, product.depth
        recurrence = recurrence.with_tensor(f"{product.name}_mailbox", Window.new(name, shape, team.dtype), *dims)
    for name in "departures", "progress":
        recurrence = recurrence.with_tensor(name, Window.new(name, (recurrence.device.compute_units,), dtypes.S32))
    return recurrence
