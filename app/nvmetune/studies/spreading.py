"""How a load's jobs and its requests in flight are spread over drives."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from nvmetune.errors import BadInput
from nvmetune.machine.target import Target
from nvmetune.measure.context import StudyContext
from nvmetune.units import count
from nvmetune_core.fio.engines import ENGINES, Program
from nvmetune_core.fio.stream import DEEPEST_QUEUE, Stream


class Spread(NamedTuple):
    jobs: int
    #: Of each job, over all of its drives.
    depth: int
    #: As `Stream.drive_groups`.
    groups: int = 0

    def stream(
        self,
        context: StudyContext,
        target: Target,
        drives: int,
        workload: str,
        engine: str,
        cpus: Sequence[int],
    ) -> Stream:
        depth = min(self.depth, DEEPEST_QUEUE)
        if ENGINES[engine].program is not Program.FIO:  # Each of a job's drives gets the same.
            own = drives // (self.groups or 1)
            depth = min(math.ceil(depth / own), DEEPEST_QUEUE // own) * own
        stream = context.stream(
            target, depth * self.jobs, workload, engine=engine, jobs=self.jobs, cpus=cpus
        )
        # An engine without a queue has a job for each request, which may not divide.
        is_even = not stream.jobs % (self.groups or 1)
        return stream._replace(drive_groups=self.groups if is_even else 0)


def largest_divisor(number: int, most: int) -> int:
    return max(each for each in range(1, max(1, most) + 1) if number % each == 0)


def groups_for(drives: int, jobs: int, drives_per_job: int | None, is_chosen: bool) -> int:
    """As near to that many drives for each job as equal groups, each with its own jobs, allow."""
    if not drives_per_job:
        return 0
    if is_chosen:
        check_divides(drives, drives_per_job)
    return largest_divisor(math.gcd(drives, jobs), drives // drives_per_job)


def check_divides(drives: int, drives_per_core: int) -> None:
    if drives % drives_per_core:
        raise BadInput(
            f"{count(drives, 'drive')} cannot be dealt out {drives_per_core} to a core. Give a "
            "number that divides them."
        )


def over_each_drive(drives: int, jobs_per_drive: int, depth: int, cores: int) -> Spread:
    """So many jobs of this depth for each drive. With too few cores, fewer carry the same."""
    in_flight = jobs_per_drive * depth
    if cores >= drives:
        jobs = largest_divisor(in_flight, min(jobs_per_drive, cores // drives))
        return Spread(jobs * drives, in_flight // jobs, groups=drives)
    groups = largest_divisor(drives, cores)
    return Spread(groups, in_flight * drives // groups, groups)
