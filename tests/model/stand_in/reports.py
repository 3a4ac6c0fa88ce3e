"""Cumulative reports, laid out as fio's json+ is."""

import json
import time

from tests.model.stand_in.latencies import Latencies

#: Made-up time begins at noon on 1 January 2025.
EPOCH_S = 1_735_732_800
_NO_LATENCIES = Latencies().summary(with_percentiles=False)
_NO_LOGS = {
    **{"bw_min": 0, "bw_max": 0, "bw_agg": 0.0, "bw_mean": 0.0, "bw_dev": 0.0, "bw_samples": 0},
    **{"iops_min": 0, "iops_max": 0, "iops_mean": 0.0, "iops_stddev": 0.0, "iops_samples": 0},
}


class Counts:
    """Of one direction in one entry of the report."""

    def __init__(self):
        self.requests = 0
        self.short_requests = 0
        self.moved_bytes = 0
        self.latencies = Latencies()


class Entry:
    """One element of `jobs`: a job, or with `group_reporting` a group of them."""

    def __init__(self, section, group):
        self.section = section
        self.group = group
        self.error = 0
        self.reset()

    def reset(self):
        """fio starts counting anew after the warm-up."""
        self.counts = {name: Counts() for name in ("read", "write", "trim", "sync")}
        self.runtime_s = self.jobs_runtime_s = 0.0
        self.user_s = self.system_s = 0.0
        self.context_switches = 0

    def document(self):
        jobs_runtime_s = self.jobs_runtime_s or 1
        return {
            "jobname": self.section.name,
            "groupid": self.group,
            "error": self.error,
            "eta": 0,
            "elapsed": int(self.runtime_s) + 1,
            "job options": self.section.own,
            **{name: self._direction(self.counts[name]) for name in ("read", "write", "trim")},
            # fio 3.33 leaves this total at 0, and only the latencies count the flushes.
            "sync": {"total_ios": 0, "lat_ns": self.counts["sync"].latencies.summary(True)},
            "job_runtime": round(self.jobs_runtime_s * 1e3),
            "usr_cpu": round(100 * self.user_s / jobs_runtime_s, 6),
            "sys_cpu": round(100 * self.system_s / jobs_runtime_s, 6),
            "ctx": self.context_switches,
            "majf": 0,
            "minf": 0,
        }

    def _direction(self, counts):
        runtime_ms = max(1, round(self.runtime_s * 1e3)) if counts.requests else 0
        bytes_s = counts.moved_bytes * 1000 // (runtime_ms or 1)
        is_total = self.section.has("lat_percentiles")
        return {
            "io_bytes": counts.moved_bytes,
            "io_kbytes": counts.moved_bytes >> 10,
            "bw_bytes": bytes_s,
            "bw": bytes_s >> 10,
            "iops": round(counts.requests * 1000 / (runtime_ms or 1), 6),
            "runtime": runtime_ms,
            "total_ios": counts.requests,
            "short_ios": counts.short_requests,
            "drop_ios": 0,
            "slat_ns": _NO_LATENCIES,
            "clat_ns": counts.latencies.summary(with_percentiles=not is_total),
            "lat_ns": counts.latencies.summary(with_percentiles=is_total),
            **_NO_LOGS,
        }


def report_text(world, entries):
    now_s = EPOCH_S + world.clock_s
    document = {
        "fio version": world.version,
        "timestamp": int(now_s),
        "timestamp_ms": round(now_s * 1e3),
        "time": time.asctime(time.gmtime(now_s)),
        "global options": entries[0].section.common,
        "jobs": [entry.document() for entry in entries if entry.section.is_reported],
    }
    return _laid_out(document, "\n") + "\n"


def _laid_out(value, line_start):
    """As `json.dumps` with an indent would, but several times faster."""
    inner = line_start + "  "
    if isinstance(value, list):
        return f"[{inner}{f',{inner}'.join(_laid_out(each, inner) for each in value)}{line_start}]"
    if not isinstance(value, dict):
        return json.dumps(value) if isinstance(value, str) else repr(value)
    members = (f'"{name}" : {_laid_out(each, inner)}' for name, each in value.items())
    return f"{{{inner}{f',{inner}'.join(members)}{line_start}}}"
