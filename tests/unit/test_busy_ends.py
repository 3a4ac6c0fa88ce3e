"""What each end of a network study costs, and which of them was the limit."""

import csv
import io
from types import SimpleNamespace

import pytest

from nvmetune.measure.backends.fabric import busy_ends
from nvmetune.measure.samples import Sample
from nvmetune.present.charts.standard import result_charts
from nvmetune.present.report import spreadsheet
from nvmetune.present.tables.figures import ends_table
from nvmetune.results.keys import Axis, Facet
from nvmetune.results.model import Point, Result, Stats
from nvmetune.results.network import add_network_figures
from nvmetune_core.fio.stream import Stream


class MadeUpEnd:
    """Each CPU is busy for its share of the time, and SPDK's target for `work` of it."""

    def __init__(self, clock, shares, work=0):
        self.busy_seconds = lambda: {str(n): clock.now * share for n, share in enumerate(shares)}
        self.helper = SimpleNamespace(target_work_s=lambda: clock.now * work * 2)


@pytest.mark.parametrize(
    ("stack", "engine", "studies_target", "target", "work", "initiator", "caveat"),
    [
        ("kernel", "libaio", False, (0.95, 0.97, 0.1), 0, (0.4, 0.4), "target-was-full"),
        ("kernel", "libaio", False, (0.6, 0.7, 0.1), 0, (1, 1), None),
        ("spdk", "libaio", False, (1, 1, 0), 0.95, (0.4, 0.4), "target-was-full"),
        ("spdk", "libaio", False, (1, 1, 0), 0.4, (1, 1), None),
        ("spdk", "libaio", True, (1, 1, 0), 0.4, (1, 0.9, 0), "initiator-was-full"),
        ("spdk", "libaio", True, (1, 1, 0), 1, (0.5, 0.5, 1), None),
        ("spdk", "spdk-fio-bdev", True, (1, 1, 0), 0.4, (1, 1), "target-had-room"),
        ("spdk", "spdk-fio-bdev", True, (1, 1, 0), 0.95, (1, 1), None),
    ],
)
def test_the_end_that_is_not_under_study_is_named_when_it_was_the_limit(
    monkeypatch, *, stack, engine, studies_target, target, work, initiator, caveat
):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(busy_ends, "time", clock)
    far, near = MadeUpEnd(clock, target, work), MadeUpEnd(clock, initiator)
    both = SimpleNamespace(target=far, initiators=[near], facts={far: None, near: None})
    job = SimpleNamespace(
        wiring=SimpleNamespace(target_stack=stack, target_cpus=(0, 1)),
        stream=Stream("randread", engine, 4096, jobs=2, iodepth=1, runtime_ms=2000),
        studies_target=studies_target,
        seconds=2,
    )
    busy = busy_ends.BusyEnds(both, job)

    for clock.now in (0, 1, 2):
        busy.see(Sample(clock.now, 1, rate_only=True))
    figures, found = busy.finish({near: (0, 1)})

    assert [each.id for each in found] == ([caveat] if caveat else [])
    assert figures["target_cores"] == pytest.approx(sum(target))
    assert figures["host_cores"] == pytest.approx(sum(initiator))


def at_four_connections(arm, iops, target_cores, spdk_target):
    return Point(
        f"4 connections, {arm}",
        "libaio",
        jobs=32,
        iodepth=64,
        block_size=4096,
        runs=1,
        read=Stats(iops, iops / 256, 1000, iops, {}),
        key={Facet.COUNT: "4 connections", Facet.ARM: arm},
        series=arm,
        x=4,
        figures={"target_cores": target_cores, "host_cores": 20, "spdk_target": spdk_target},
    )


def test_the_bit_rate_and_the_iops_a_core_are_in_the_result_its_table_charts_and_csv():
    points = [
        at_four_connections("kernel target", 3_000_000, 50, spdk_target=0),
        at_four_connections("SPDK target", 3_600_000, 30, spdk_target=1),
    ]
    result = Result(1, "tcp-connections", True, None, points, axis=Axis.CONNECTIONS, ends=[None])

    kernel, spdk = csv.DictReader(io.StringIO(spreadsheet.render([result]).decode()))
    titles = [chart.title for chart in result_charts(result, most_curves=4)]
    table = ends_table(result)
    add_network_figures(points)

    assert (spdk["gbit_s"], spdk["target_cores"], spdk["host_cores"]) == ("117.965", "30", "20")
    assert (kernel["iops_per_target_core"], kernel["iops_per_core_over_kernels"]) == ("60000.0", "")
    assert spdk["iops_per_core_over_kernels"] == "2.0"
    assert points[1].figures["iops_per_core_over_kernels"] == 2
    assert (table.header[-1], table.rows[1][-1]) == ("Over the kernel's", "2.00")
    assert {"Gb/s against connections", "Busy cores against connections"} <= set(titles)
    assert "IOPS a core, over the kernel's against connections" in titles
