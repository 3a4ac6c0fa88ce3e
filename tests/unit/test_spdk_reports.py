"""What perf and bdevperf print while they run, as samples."""

import json

from nvmetune.measure.spdk_reports import SpdkReports
from nvmetune_core.fio.stream import Stream
from tests.support import spdk_outputs


def sample_of(engine, text, ended=False, is_warming_up=False):
    report = {"clock_s": 1, "cpu_s": 1, "text": text}
    report |= {"ended": ended, "is_warming_up": is_warming_up}
    reports = SpdkReports(Stream("randread", engine, 4096, jobs=1, iodepth=1, runtime_ms=2000))
    return reports(json.dumps(report).encode())[0]


def test_bdevperfs_line_is_a_mean_and_perfs_is_one_second():
    means = "     1000.00 IOPS,     3.91 MiB/s\r     2000.50 IOPS,     7.81 MiB/s\r"
    seconds = "     1000 IOPS,     3.91 MiB/s\r     3001 IOPS,     7.81 MiB/s\r"

    assert sample_of("spdk-bdevperf", means).ios == sample_of("spdk-perf", seconds).ios == 4001
    assert not sample_of("spdk-bdevperf", means).is_warm_up
    assert sample_of("spdk-bdevperf", means, is_warming_up=True).is_warm_up
    assert sample_of("spdk-perf", f"[warmup] {seconds[:30]}").is_warm_up


def test_the_last_report_adds_up_the_rows_and_merges_their_histograms():
    text = spdk_outputs.perf(["Disk A", "Disk B"], histograms=True)

    reads = sample_of("spdk-perf", text, ended=True).tallies["read"]

    assert (reads.ios, reads.latencies) == (4000, {20_000: 3940, 300_000: 60})


def test_failed_requests_give_no_figure():
    sample = sample_of("spdk-bdevperf", spdk_outputs.bdevperf(failures=3), ended=True)

    assert ("failed 3 requests" in sample.error, sample.tallies) == (True, {})
