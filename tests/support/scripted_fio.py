"""Usage: scripted_fio.py ROOT [fio's options]. Reports invented figures for the job that it reads.

Real fio cannot tell a made-up machine's settings apart, and studies that judge settings need that.
There is no noise, so no test depends on the random order of its runs. For figures that are true to
a drive, use tests/model.
"""

import json
import re
import sys
from pathlib import Path

if "--version" in sys.argv or "--enghelp" in sys.argv:
    print("fio-3.40")
    sys.exit()
root = Path(sys.argv[1])
job = sys.stdin.read()
with open(root / "jobs", "a") as log:
    log.write(job + "\f")
factor = 1
for effect in filter(None, (root / "effects").read_text().splitlines()):
    # A fourth field limits the effect to the jobs that hold it.
    path, text, scale, *only_in = effect.split("\t")
    holds = text in (job if path.endswith("/job") else Path(path).read_text())
    if holds and all(each in job for each in only_in):
        factor *= float(scale)


def entry(text):
    options = dict(re.findall(r"^(\w+)=(\S+)", text, re.MULTILINE))
    depth = int(options.get("numjobs", 1)) * int(options.get("iodepth", 1))
    block = int(options["bs"])
    seconds = int(options.get("runtime", "1000ms").removesuffix("ms")) / 1000
    pause_s = int(options.get("thinktime", "0us").removesuffix("us")) / 1e6
    latency_s = depth / (4096e4 / block * min(depth, 8) * factor)
    rate = depth / (latency_s + pause_s)
    requests = max(1, round(rate * seconds))
    mean_ns = round(latency_s * 1e9)
    if (counters := root / "proc/interrupts").exists() and "hipri" not in options:
        so_far = int(counters.read_text().split()[2])
        counters.write_text(f"CPU0\n40: {so_far + requests} nvme1q1\n")
    latency = {
        "min": mean_ns,
        "max": mean_ns,
        "mean": mean_ns,
        "N": requests,
        "bins": {mean_ns: requests},
    }
    busy = {
        "total_ios": requests,
        "runtime": round(seconds * 1000),
        "iops": rate,
        "bw_bytes": rate * block,
        "lat_ns": latency,
        "slat_ns": {},
    }
    idle = busy | {"total_ios": 0, "lat_ns": {}}
    read, write = (idle, busy) if "write" in options["rw"] else (busy, idle)
    return {"error": 0, "read": read, "write": write, "usr_cpu": 5, "sys_cpu": 20}


common, *sections = re.split(r"^\[(?!global).*\]$", job, flags=re.MULTILINE)
entries = [entry(common + section) for section in sections]
print(json.dumps({"fio version": "", "timestamp_ms": 0, "jobs": entries}, indent=2))
