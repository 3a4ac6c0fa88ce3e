"""Usage: run_block_load.py IDENTITY NAME. Reads a block, and prints what the program said."""

import json
import sys

from nvmetune.host import Host
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.fio.stream import Stream
from nvmetune_core.records import BlockRequest
from nvmetune_core.subjects import Subject

request = BlockRequest(*sys.argv[1:])
stream = Stream("randread", "psync", block_bytes=4096, jobs=1, iodepth=1, runtime_ms=100)
with Host().helper() as helper:
    helper.acquire_lease([], [stream.workload], blocks=[request])
    job = helper.start_load([PlacedStream(stream, [Subject.block(request.name)])]).job
    while not (ending := helper.read_job(job, seen=0).exit):
        pass
    helper.release_lease()
print(json.dumps(dict(line.split(": ", 1) for line in ending.messages.splitlines())))
