"""How the causes become one answer: their order, the verdict, and when the drive is blamed."""

import errno
import os

import pytest

from nvmetune.causes.answering import answer
from nvmetune.machine.look.model import DriveFeatures, DriveHealth
from nvmetune.results import caveats, stalls, store
from nvmetune.results.baseline import Baseline
from nvmetune.results.conditions import Conditions
from nvmetune.results.keys import Axis, Layout
from nvmetune.results.model import Drop, Stats
from tests.support.made_up_cases import DRIVE, GROUPS, OWN_GROUP, PORT, Patient, grid
from tests.support.results import made_up_result, runs_at, sequential_point


def probe(latency_us, axis=Axis.NONE, x=None, **fields):
    stats = Stats(100, 0.4, latency_us, 100, {}, max_us=latency_us)
    conditions = Conditions(pause_us=1000)
    usual = {"workload": "randread", "read": stats, "block_size": 4096, "iodepth": 1}
    return sequential_point(0, axis=axis, x=x, conditions=conditions, **usual | fields)


def probes(flush_us=2000, beside_us=500):
    return [
        probe(20, workload="flush", sync=Stats(1e6 / flush_us, 0, flush_us, 100, {})),
        probe(80, Axis.WRITERS_BESIDE, 0),
        probe(beside_us, Axis.WRITERS_BESIDE, 1),
        probe(80, Axis.PAUSE, 1),
        probe(80, Axis.PAUSE, 2100),
    ]


def reads(*mb_s, link=14_000):
    """Large reads at depths of 8, 32 and so on."""
    ceilings = {"own_link_iops": link, "link_limit_iops": link}
    return [
        sequential_point(rate, iodepth=8 * 4**place, label=f"read {place}", celsius=45, **ceilings)
        for place, rate in enumerate(mb_s)
    ]


@pytest.fixture
def examined(machine, folder, monkeypatch):
    """A result of a machine on which root could check everything."""
    half_free = os.statvfs_result((4096, 4096, 10**8, 10**8 // 2, 10**8 // 2, 0, 0, 0, 0, 255))
    monkeypatch.setattr(os, "statvfs", lambda _: half_free)
    patient = Patient(machine, folder)
    patient.mount()

    def result_of(points, rated=None):
        result = patient.examine(points, rated).result
        result.layout = Layout.WHY
        result.targets = made_up_result(machine).targets
        result.look.as_root = True
        result.look.log.has_last_boot = True
        result.look.drives[0].features = DriveFeatures(write_cache_on=True)
        result.look.drives[0].health = DriveHealth([], 0, 0, 0)
        return result

    return result_of


def counting(result):
    return [cause.id for cause in answer(result).counting]


def slow_drive(examined, *mb_s):
    return examined([*reads(*mb_s), grid()[1], *probes()], {"read": 7000})


def test_the_drive_is_blamed_when_its_curve_is_flat_and_all_else_is_ruled_out(examined):
    found = answer(slow_drive(examined, 3000, 3050))

    assert (found.verdict, [cause.id for cause in found.causes]) == ("limited", ["drive"])
    assert "3,000 MB/s with 8 in flight, and 3,050 MB/s with 32" in found.causes[0].evidence


@pytest.mark.parametrize("rates", [(3000,), (3000, 4000)])
def test_a_curve_that_may_still_rise_spares_the_drive(examined, rates):
    found = answer(slow_drive(examined, *rates))

    assert found.verdict == "unexplained"
    assert "nvmetune run sweep --workload read" in found.next_test


def test_one_cause_that_was_not_checked_spares_the_drive(examined):
    result = slow_drive(examined, 3000, 3050)
    result.look.caps = None

    assert answer(result).verdict == "unexplained"


def test_one_cause_that_is_merely_there_spares_the_drive(examined):
    result = slow_drive(examined, 3000, 3050)
    result.look.file_system.options.append("discard")

    found = answer(result)

    assert found.verdict == "unexplained"
    assert found.next_test.startswith("Take away continuous discard")


def test_a_share_just_short_of_the_line_is_not_rounded_across_it(examined):
    assert "89% of its rated" in answer(slow_drive(examined, 6290)).standing


def test_causes_come_in_the_order_of_their_cost(examined):
    for flush_us, order in ((900_000, ["slow-flush", "heat"]), (20_000, ["heat", "slow-flush"])):
        result = examined([*reads(7000), *probes(flush_us)])
        result.drop = Drop(1, 10**9, burst_mb_s=5000, sustained_mb_s=1000, hot=True)

        assert counting(result) == order


def test_what_a_cap_brings_on_is_not_named_beside_it(examined, machine):
    number = machine.read("sys/block/nvme0n1/dev")
    machine.write(f"{GROUPS}/{OWN_GROUP}/io.max", f"{number} rbps=2000000 wbps=max")
    result = examined([*reads(2), *probes(beside_us=300_000)])
    result.baselines = [Baseline("read 0", [7000, 7010], results=2, newest="2020-01-01")]

    found = answer(result)

    assert counting(result) == ["io-cap"]
    assert {cause.id for cause in found.merely_there} == {"write-stalls", "regression"}


@pytest.mark.parametrize(
    ("earlier", "runs", "is_named"),
    [
        ([7000, 7100], [5600, 5500], True),
        ([7000, 7100], [5700, 5700], False),  # Less than a fifth slower.
        ([7000, 7100], [3000, 6900], False),  # One run was as ever.
        ([9000, 9000, 5000], [5600, 5500], False),  # Within the spread.
    ],
)
def test_a_regression_is_a_fifth_worse_and_outside_the_spread(examined, earlier, runs, is_named):
    result = examined([*reads(sum(runs) / 2), *probes()])
    result.points[0].each_run = runs_at(*runs)
    result.baselines = [Baseline("read 0", earlier, results=2, newest="2020-01-01")]

    assert counting(result) == (["regression"] if is_named else [])


def test_a_guest_that_is_somewhat_slower_for_no_reason_raises_no_alarm(examined):
    result = examined([*reads(4000), *probes()])
    result.points[0].add_caveats(caveats.VIRTUAL_MACHINE())
    result.baselines = [Baseline("read 0", [7000, 7100], results=2, newest="2020-01-01")]
    assert counting(result) == []

    result.baselines[0].changes = ["Kernel: 6.1 → 6.12"]

    assert counting(result) == ["regression"]


def test_a_guest_is_allowed_longer_stalls(examined):
    result = examined([*reads(7000), *probes(beside_us=40_000)])
    assert counting(result) == ["write-stalls"]

    for point in result.points:
        point.add_caveats(caveats.VIRTUAL_MACHINE())

    assert counting(result) == []


@pytest.mark.parametrize(
    ("requests", "seconds", "tells"), [(9, 0.07, False), (150, 0.17, True), (9, 2, True)]
)
def test_a_copy_that_was_over_at_once_rules_out_no_stall(examined, requests, seconds, tells):
    result = examined([*reads(7000), *probes()])
    (beside,) = filter(stalls.is_beside_writer, result.points)
    beside.read.samples, beside.seconds = requests, seconds

    assert ("write-stalls" not in [each.id for each in answer(result).not_checked]) == tells


def test_short_pauses_alone_do_not_rule_out_a_slow_wake(examined):
    result = examined([*reads(7000), *probes()[:-1], probe(80, Axis.PAUSE, 150)])

    assert "slow-wake" in [each.id for each in answer(result).not_checked]


def test_a_full_uplink_is_named_and_not_the_link(examined):
    (point,) = reads(3500, link=7500)
    point.link_limit_iops = 3700

    assert counting(examined([point, *probes()])) == ["uplink"]


def test_a_link_that_lost_lanes_is_named_with_them(examined, machine):
    for function in (DRIVE, PORT):
        machine.write(f"{function}/current_link_width", 1)

    found = answer(examined([*reads(900, link=940), *probes()]))

    assert found.headline == "Only 1 of the drive's 4 lanes are connected."
    assert "seat the drive again" in found.causes[0].advice


def test_a_link_that_stayed_slow_under_load_is_named(examined):
    (point,) = reads(900)
    point.add_caveats(caveats.SLOW_LINK(drive="nvme0", now="PCIe 1.0 x4", best="PCIe 3.0 x4"))

    assert counting(examined([point, *probes()])) == ["link"]


def test_a_hot_drive_that_kept_its_speed_is_only_listed(examined):
    (point,) = reads(7000)
    point.add_caveats(caveats.AT_TEMPERATURE_LIMIT())

    found = answer(examined([point, *probes()]))

    assert (found.verdict, [cause.id for cause in found.causes]) == ("nothing-found", ["heat"])


def test_a_folder_without_direct_io_is_only_looked_at(nvmetune, machine, folder, monkeypatch):
    Patient(machine, folder).mount(file_system="fuseblk")
    real_open = os.open

    def refusing(path, flags, *rest, **named):
        if flags & os.O_DIRECT:
            raise OSError(errno.EINVAL, "Invalid argument")
        return real_open(path, flags, *rest, **named)

    monkeypatch.setattr(os, "open", refusing)

    ran = nvmetune("why", "--target", folder, "--json", host=machine.host())

    assert (ran.status, ran.json["causes"][0]["id"]) == (0, "fuse")
    assert "refuses direct I/O" in ran.json["standing"]
    assert store.load(ran.json["result"]).points == []


def test_an_answer_does_not_need_a_library_to_be_kept_in(nvmetune, machine, folder, monkeypatch):
    Patient(machine, folder).mount()
    (folder / "file").write_text("")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "file"))

    ran = nvmetune("why", "--target", folder, "--json", host=machine.host())

    assert (ran.status, ran.json["result"]) == (0, None)
