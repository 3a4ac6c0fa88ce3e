"""Several initiators' runs, started together and followed as one."""

import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from nvmetune.measure.processes import Stopped
from nvmetune.measure.samples import Sample, added_up

#: One initiator's whole run, given what stops it and what takes its samples.
Follower = Callable[[threading.Event, Callable[[Sample], None]], Sample]


def follow_together(
    followers: Sequence[Follower], stop: threading.Event, on_sample: Callable[[Sample], None]
) -> Sample:
    """One's failure ends them all, and is the one that is raised."""
    arrivals: queue.SimpleQueue[tuple[int, Sample]] = queue.SimpleQueue()
    enough = threading.Event()
    start = threading.Barrier(len(followers))

    def run(place: int) -> Sample:
        start.wait()
        return followers[place](enough, lambda sample: arrivals.put((place, sample)))

    with ThreadPoolExecutor(len(followers)) as threads:
        runs = [threads.submit(run, place) for place in range(len(followers))]
        fresh: dict[int, Sample] = {}
        try:
            while not all(each.done() for each in runs) or not arrivals.empty():
                for each in runs:
                    if each.done():
                        each.result()
                if stop.is_set():
                    raise Stopped
                try:
                    place, sample = arrivals.get(timeout=0.05)
                except queue.Empty:
                    continue
                fresh[place] = sample
                if len(fresh) == len(runs):
                    on_sample(merged(list(fresh.values())))
                    fresh = {}
            return merged([each.result() for each in runs])
        finally:
            enough.set()


def merged(samples: Sequence[Sample]) -> Sample:
    """It is past its warm-up once all of them are."""
    if len(samples) == 1:
        return samples[0]
    whole = added_up(samples, raw=b"[" + b",".join(sample.raw for sample in samples) + b"]")
    if all(sample.tallies for sample in samples):
        return whole
    return whole._replace(tallies={}, rate_only=not any(each.is_warm_up for each in samples))
