"""The memory of intermediates, which they share by lifetime."""

import bisect
import weakref
from collections.abc import Collection, Iterator, Sequence

from ..runtime.engine import Engine
from ..runtime.memory import Storage
from .model import Placeholder
from .schedule import Job

_MAX_GROWTH = 4  # a buffer that is far too small is better kept for a small tensor


class Workspace:
    """A program's recordings share these buffers too, since the engine runs one call at a time."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._buffers: weakref.WeakSet[Storage] = weakref.WeakSet()

    def place(self, jobs: Sequence[Job], intermediates: Collection[Placeholder]) -> dict[Storage, Storage]:
        sizes, places = share(jobs, intermediates)
        spare = sorted(self._buffers, key=lambda storage: storage.buffer.size)
        buffers = {}
        for place in sorted(range(len(sizes)), key=lambda place: -sizes[place]):
            largest = spare[-1].buffer.size if spare else 0
            # With room to grow, or ever longer inputs would each leave their own buffers behind.
            grown = max(sizes[place], min(largest * 3 // 2, self._engine.abilities.max_allocation))
            buffers[place] = spare.pop() if spare and largest >= sizes[place] else self._engine.allocate(grown)
        self._buffers.update(buffers.values())
        return {storage: buffers[place] for storage, place in places.items()}


def share(jobs: Sequence[Job], intermediates: Collection[Placeholder]) -> tuple[list[int], dict[Storage, int]]:
    """The sizes of the buffers that it takes, and the buffer of each intermediate."""
    uses = [[s for s in job.storages if isinstance(s, Placeholder) and s in intermediates] for job in jobs]
    last_use = {storage: place for place, used in enumerate(uses) for storage in used}
    sizes: list[int] = []
    places: dict[Storage, int] = {}
    free: list[tuple[int, int]] = []  # size and place, smallest first

    def take(nbytes: int) -> int:
        fit = min(bisect.bisect_left(free, (nbytes, 0)), len(free) - 1)
        if fit < 0 or _MAX_GROWTH * free[fit][0] < nbytes:
            sizes.append(0)
            return len(sizes) - 1
        return free.pop(fit)[1]

    for now, (job, used) in enumerate(zip(jobs, uses, strict=True)):
        ending = [storage for storage in used if last_use[storage] == now]
        for storage in sorted((s for s in used if s not in places), key=lambda s: -s.nbytes):
            donor = next((other for other in _overwritable(job, storage) if other in ending and other in places), None)
            if donor:
                ending.remove(donor)
            place = places[storage] = places[donor] if donor else take(storage.nbytes)
            sizes[place] = max(sizes[place], storage.nbytes)
        for storage in ending:
            bisect.insort(free, (sizes[places[storage]], places[storage]))
    return sizes, places


def _overwritable(job: Job, target: Storage) -> Iterator[Placeholder]:
    """The memory whose place the job's dst could take: it reads each element only to compute that very one."""
    problem, reads, dst = job.node.problem, job.node.reads, job.node.operands.get("dst")
    if dst is None or dst.storage is not target:
        return
    allowed = {
        name: (view.desc, view.offset) == (dst.desc, dst.offset)
        and (problem.inputs_in_place or name not in problem.inputs)
        for name, view in reads.items()
    }
    barred = {reads[name].storage for name in reads if not allowed[name]}
    yield from (s for view in reads.values() if isinstance(s := view.storage, Placeholder) and s not in barred)
