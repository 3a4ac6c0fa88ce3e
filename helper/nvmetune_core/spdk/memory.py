"""SPDK's pools, and the memory that holds them. Its own sizes run out at 32 threads."""

import math
from typing import NamedTuple

from nvmetune_core.fio.stream import Stream

#: What each thread sets aside, for the block layer and for the accel framework together.
_SMALL_CACHE = 256
_LARGE_CACHE = 32
_REQUEST_CACHE = 256
_SMALL_BYTES = 8 << 10
_LARGE_BYTES = 132 << 10
_REQUEST_BYTES = 2 << 10
#: With its requests and their buffers, to a drive or over the network.
_QUEUE_BYTES = 1 << 20
_OWN_BYTES = 128 << 20
_STEP_MB = 64
_LEAST_MB = 512
_USUAL_LARGE_BUFFERS = 1024
_SMALL_FOR_EACH_LARGE = 8
_USUAL_REQUESTS = 65535
#: The program's first thread, and one that is still ending.
_OTHER_THREADS = 2


class Pools(NamedTuple):
    small_buffers: int
    large_buffers: int
    requests: int
    request_cache: int
    #: Of all that the program needs, with its queues and its own buffers.
    memory_mb: int


def for_load(stream: Stream, devices: int) -> Pools:
    """Each job is a thread, with a queue to each of its devices and buffers of its own."""
    threads = stream.jobs + _OTHER_THREADS
    queues = stream.jobs * stream.drives_of_a_job(devices)
    cache = max(_REQUEST_CACHE, stream.iodepth)
    return _pools(
        small=max(_USUAL_LARGE_BUFFERS * _SMALL_FOR_EACH_LARGE, threads * _SMALL_CACHE),
        large=max(_USUAL_LARGE_BUFFERS, threads * _LARGE_CACHE),
        requests=threads * cache,
        request_cache=cache,
        other_bytes=queues * _QUEUE_BYTES + 2 * stream.depth * stream.block_bytes,
    )


def for_target(cores: int, drives: int, connections: int, buffers: int) -> Pools:
    """The transport takes half of each pool, so the threads' caches must fit into the other."""
    threads = cores + _OTHER_THREADS
    buffers = buffers or _USUAL_LARGE_BUFFERS
    return _pools(
        small=2 * threads * _SMALL_CACHE + buffers * _SMALL_FOR_EACH_LARGE,
        large=2 * threads * _LARGE_CACHE + buffers,
        requests=threads * _REQUEST_CACHE,
        request_cache=_REQUEST_CACHE,
        other_bytes=(cores * drives + connections) * _QUEUE_BYTES,
    )


def _pools(*, small: int, large: int, requests: int, request_cache: int, other_bytes: int) -> Pools:
    requests = max(_USUAL_REQUESTS, requests)
    pools_bytes = small * _SMALL_BYTES + large * _LARGE_BYTES + requests * _REQUEST_BYTES
    steps = math.ceil((_OWN_BYTES + pools_bytes + other_bytes) / (_STEP_MB << 20))
    return Pools(small, large, requests, request_cache, max(_LEAST_MB, steps * _STEP_MB))
