"""Where a program's time goes."""

from typing import NamedTuple

from .replay import Kernel


class Timing(NamedTuple):
    kernel: Kernel
    seconds: float


class Profile(tuple[Timing, ...]):
    """A timing for each kernel, in the order of their launches. It prints as a table."""

    @property
    def seconds(self) -> float:
        return sum(timing.seconds for timing in self)

    def __str__(self) -> str:
        total = self.seconds
        rows = [*self, (f"{len(self)} kernels", total)]
        return "\n".join(f"{1e6 * seconds:10.1f} us {seconds / (total or 1):6.1%}  {what}" for what, seconds in rows)
