"""A load of two streams: one that is measured, and one that gets in its way."""

from dataclasses import dataclass

from nvmetune_core.errors import InvalidRequest
from nvmetune_core.fio.engines import Reach
from nvmetune_core.fio.stream import Stream

#: The foreground's end stops the background, whose own time only has to be long enough.
_SPARE_MS = 500


@dataclass(frozen=True, init=False)
class Beside:
    """To shared code it looks like its foreground. Both start together, and end together."""

    foreground: Stream
    background: Stream

    def __init__(self, foreground: Stream, background: Stream) -> None:
        if background.most_bytes:  # It could be over before a warm-up is.
            foreground = foreground._replace(ramp_ms=0)
        runtime_ms = foreground.ramp_ms + foreground.runtime_ms + _SPARE_MS
        background = background._replace(in_background=True).lasting(runtime_ms, 0)
        object.__setattr__(self, "foreground", foreground)
        object.__setattr__(self, "background", background)

    @property
    def workload(self) -> str:
        return self.foreground.workload

    @property
    def engine(self) -> str:
        return self.foreground.engine

    @property
    def block_bytes(self) -> int:
        return self.foreground.block_bytes

    @property
    def jobs(self) -> int:
        return self.foreground.jobs

    @property
    def iodepth(self) -> int:
        return self.foreground.iodepth

    @property
    def cpus(self) -> tuple[int, ...]:
        return self.foreground.cpus

    @property
    def rate_iops(self) -> int:
        return self.foreground.rate_iops

    @property
    def runtime_ms(self) -> int:
        return self.foreground.runtime_ms

    @property
    def ramp_ms(self) -> int:
        return self.foreground.ramp_ms

    def lasting(self, runtime_ms: int, ramp_ms: int) -> "Beside":
        return Beside(self.foreground.lasting(runtime_ms, ramp_ms), self.background)

    def check(self) -> None:
        for stream in streams_of(self):
            stream.check()
            if stream.traits.reach is not Reach.KERNEL:
                raise InvalidRequest(
                    f"A load beside a writer needs one of the kernel's engines, not "
                    f"{stream.engine}."
                )
            if stream.times_waking:
                raise InvalidRequest("Beside a writer, the drive gets no pause.")


#: What one run of fio or of SPDK's programs makes.
StreamLoad = Stream | Beside


def streams_of(load: object) -> tuple[Stream, ...]:
    """The measured one first. Paging and a user's job file have none."""
    if isinstance(load, Beside):
        return load.foreground, load.background
    return (load,) if isinstance(load, Stream) else ()
