"""Each cause is named where it is planted, with no more certainty than its symptom gives."""

import shlex
import shutil

import pytest

from nvmetune.causes.evidence import NotApplicable, RuledOut, Unchecked
from nvmetune.machine.io_sources import Source
from nvmetune.results.caveats import CPU_BOUND, DRIVE_SHARED
from tests.support.machines import CPU
from tests.support.made_up_cases import (
    CLOCK,
    DISK,
    DRIVE,
    GROUPS,
    OWN_GROUP,
    PORT,
    RATED,
    TIMER_LINK,
    Patient,
    grid,
)
from tests.support.made_up_volumes import add_btrfs, add_device, add_luks, add_lvm, add_partition

pytestmark = pytest.mark.usefixtures("half_free")


@pytest.fixture
def half_free(monkeypatch):
    """The folder is a real one, on a file system that may be as full as it likes."""

    def set_free(share):
        space = {"f_blocks": 10**6, "f_bavail": int(share * 10**6), "f_frsize": 4096}
        monkeypatch.setattr("os.statvfs", lambda _: type("Space", (), space))

    set_free(0.5)
    return set_free


@pytest.fixture
def patient(machine, folder):
    return Patient(machine, folder)


def partition_at(patient, sector):
    name = add_partition(patient.machine, "nvme0n1")
    patient.machine.put(f"{DISK}/{name}", start=sector, stat=" ".join(["0"] * 17))
    return name


def luks(patient, lower, **queue):
    return patient.give_a_queue(add_luks(patient.machine, "dm-0", lower), **queue)


def lvm(patient, lower, **queue):
    return patient.give_a_queue(add_lvm(patient.machine, "dm-1", lower), **queue)


def mirror(patient, *members, **md):
    patient.give_a_queue(add_device(patient.machine, "md0", *members))
    patient.machine.put("sys/block/md0/md", **{"sync_action": "idle", "degraded": 0} | md)
    return "md0"


STACKS = {
    "bare": lambda p: "nvme0n1",
    "partition": lambda p: partition_at(p, 2048),
    "lvm-on-luks": lambda p: lvm(p, luks(p, partition_at(p, 2048))),
    "luks-on-lvm-on-mirror": lambda p: luks(p, lvm(p, mirror(p, "nvme0n1", "nvme1n1"))),
}


@pytest.mark.parametrize("stack", STACKS)
@pytest.mark.parametrize("points", [None, grid(), grid(CPU_BOUND())], ids=["look", "load", "busy"])
def test_nothing_is_named_on_a_healthy_machine(patient, stack, points):
    patient.mount(STACKS[stack](patient))

    said = patient.examine(points, RATED)

    assert said.found == {}
    for name in ("io-cap", "other-io", "no-trim", "nearly-full", "iommu-strict", "sync-mount"):
        assert said[name] == RuledOut()


def test_a_drive_that_is_just_slow_makes_nothing_likely(patient):
    patient.machine.put(f"{DISK}/queue", scheduler="none [mq-deadline]")
    (patient.machine.root / TIMER_LINK).unlink()
    patient.mount(partition_at(patient, 63))

    said = patient.examine(grid(read=0.4, write=0.4, randread=0.4, randwrite=0.4), RATED)

    assert set(said.found.values()) == {"possible"}


def mounted(options="rw", file_system="ext4"):
    return lambda patient: patient.mount(file_system=file_system, options=options)


def with_file(path, text):
    def plant(patient):
        patient.machine.write(path, text)
        patient.mount()

    return plant


def without_timer(patient):
    (patient.machine.root / TIMER_LINK).unlink()
    patient.mount()


SLOW_WRITES = grid(write=0.2, randwrite=0.2)
FULL_CORES = grid(CPU_BOUND(), randread=0.5)
#: Each with its plant, the points that are its symptom, and words of its evidence and its advice.
WITH_A_SYMPTOM = {
    "sync-mount": (mounted("rw,sync"), grid(write_us=900), "900 µs", "mount -o remount,async /"),
    "data-journal": (mounted("rw,data=journal"), SLOW_WRITES, "20%", "another file system"),
    "fuse": (mounted(file_system="fuseblk"), grid(read=0.1), "fuseblk", "ntfs3"),
    "no-trim": (without_timer, SLOW_WRITES, "fstrim.timer is off", "--only trim-timer"),
    "misaligned": (lambda p: p.mount(partition_at(p, 63)), SLOW_WRITES, "sector 63", "whole MiB"),
    "scheduler": (with_file(f"{DISK}/queue/scheduler", "none [bfq]"), FULL_CORES, "bfq", "--only"),
    "no-hmb": (
        with_file("sys/class/nvme/nvme0/hmb", 0),
        grid(randread=0.2),
        "nvme0",
        "max_host_mem_size_mb",
    ),
    "governor": (
        with_file(f"{CPU}/cpufreq/policy2/energy_performance_preference", "power"),
        FULL_CORES,
        "keeps its clock low",
        "--only governor",
    ),
    "iommu-strict": (
        with_file("sys/kernel/iommu_groups/0/type", "DMA"),
        FULL_CORES,
        "nvme0",
        "`echo DMA-FQ | sudo tee /sys/kernel/iommu_groups/0/type`",
    ),
    "clocksource": (
        with_file(f"{CLOCK}/current_clocksource", "hpet"),
        FULL_CORES,
        "hpet",
        "`echo tsc | sudo tee",
    ),
    "swiotlb": (with_file("proc/cmdline", "ro swiotlb=force"), grid(read=0.3), "30%", "drop"),
}


@pytest.mark.parametrize("name", WITH_A_SYMPTOM)
def test_what_is_there_is_possible_and_only_likely_with_its_symptom(patient, name):
    plant, symptom, evidence, advice = WITH_A_SYMPTOM[name]
    plant(patient)

    assert patient.examine().found == {name: "possible"}
    assert patient.examine(grid(), RATED).found == {name: "possible"}
    said = patient.examine(symptom, RATED)
    assert [each for each in said.found.items() if each[1] != "possible"] == [(name, "likely")]
    assert evidence in said[name].evidence
    assert advice in said[name].advice


def test_advice_quotes_the_folder(machine, on_disk):
    folder = on_disk / "my disk;'$(x)"
    folder.mkdir()
    patient = Patient(machine, folder)
    patient.mount(options="rw,sync")

    command = patient.examine()["sync-mount"].advice.split("`")[1]

    assert shlex.split(command) == ["sudo", "mount", "-o", "remount,async", str(folder)]


@pytest.mark.parametrize(
    ("free", "found"),
    [(0.2, {}), (0.12, {"nearly-full": "possible"}), (0.05, {"nearly-full": "likely"})],
)
def test_fullness_counts_once_it_leaves_no_room_for_a_test(patient, half_free, free, found):
    half_free(free)
    patient.mount()

    assert patient.examine().found == found


class TestTrim:
    def test_the_lowest_layer_that_blocks_it_is_named(self, patient):
        below = luks(patient, partition_at(patient, 2048), discard_max_bytes=0)
        patient.mount(lvm(patient, below, discard_max_bytes=0), options="rw,discard")

        said = patient.examine()

        assert said.found == {"no-trim": "possible"}
        assert "encrypted volume private-dm-0" in said["no-trim"].evidence
        assert "cryptsetup refresh" not in said["no-trim"].advice
        assert said["no-trim"].fix is None

    def test_a_volume_needs_a_restart_once_the_layer_below_allows_it(self, patient):
        below = luks(patient, partition_at(patient, 2048))
        patient.mount(lvm(patient, below, discard_max_bytes=0), options="rw,discard")

        assert "make that last, and restart" in patient.examine()["no-trim"].advice

    def test_a_disk_that_takes_none_is_no_fault(self, patient):
        patient.mount(patient.give_a_queue(add_device(patient.machine, "vda"), discard_max_bytes=0))

        assert patient.examine()["no-trim"] == NotApplicable()

    def test_a_usb_bridge_may_hide_it(self, patient):
        patient.mount(patient.add_usb_disk())
        patient.machine.put("sys/block/sda/queue", discard_max_bytes=0)

        assert "firmware" in patient.examine()["no-trim"].advice

        patient.machine.put("sys/block/sda/queue", rotational=1)
        assert "spinning disk" in patient.examine()["no-trim"].reason

    @pytest.mark.parametrize(
        ("line", "is_named"), [("@weekly root fstrim -a", False), ("# fstrim -a", True)]
    )
    def test_cron_can_stand_in_for_the_timer(self, patient, line, is_named):
        without_timer(patient)
        patient.machine.write("etc/cron.d/trim", line)

        assert ("no-trim" in patient.examine().found) == is_named

    def test_a_masked_timer_is_left_to_its_owner(self, patient):
        (patient.machine.root / "etc/systemd/system/fstrim.timer").symlink_to("/dev/null")
        patient.mount()

        found = patient.examine()["no-trim"]

        assert found.fix is None
        assert "systemctl unmask" in found.advice

    def test_the_timer_skips_what_fstab_does_not_list(self, patient):
        patient.machine.write("etc/fstab", "/dev/nvme1n1p1 / ext4 defaults 0 1")
        patient.mount()
        assert isinstance(patient.examine()["no-trim"], Unchecked)

        patient.machine.write("proc/uptime", 20 * 86400)
        assert "20 days" in patient.examine()["no-trim"].evidence

        patient.machine.write("etc/fstab", f"UUID=1 {patient.folder}/ ext4 defaults 0 2")
        assert patient.examine()["no-trim"] == RuledOut()

    @pytest.mark.parametrize(
        ("file_system", "option", "advice"),
        [
            ("ext4", "discard", "remount,nodiscard"),
            ("btrfs", "discard", "remount,discard=async"),
            ("xfs", "discard", "Mount it again"),
            ("btrfs", "discard=async", None),
            ("f2fs", "discard", None),
        ],
    )
    def test_continuous_discard(self, patient, file_system, option, advice):
        patient.mount(file_system=file_system, options=f"rw,{option}")

        said = patient.examine()

        assert said["no-trim"] == RuledOut()
        assert said.found.get("continuous-discard") == (advice and "possible")
        assert not advice or advice in said["continuous-discard"].advice

    def test_discards_that_take_the_drives_time_are_likely(self, patient):
        patient.mount(options="rw,discard")
        patient.at_work.append(lambda s: patient.count(discards=40 * s, discard_ms=800 * s))

        assert patient.examine().found == {"continuous-discard": "likely"}


class TestBtrfs:
    FOLDER = "sys/fs/btrfs/0123-4567"

    @pytest.fixture(autouse=True)
    def on_two_drives(self, patient):
        patient.mount(add_btrfs(patient.machine, "nvme0n1", "nvme1n1"), "btrfs")

    def test_by_itself_it_only_copies_on_write(self, patient):
        assert patient.examine(grid(), RATED).found == {"copy-on-write": "possible"}

    @pytest.mark.parametrize(
        ("mode", "commit_ms", "certainty"),
        [("qgroup", 90, "possible"), ("qgroup", 15000, "likely"), ("squota", 15000, None)],
    )
    def test_quotas(self, patient, mode, commit_ms, certainty):
        patient.machine.put(f"{self.FOLDER}/qgroups", enabled=1, mode=mode)
        patient.machine.put(self.FOLDER, commit_stats=f"commits 9\nmax_commit_ms {commit_ms}")

        found = patient.examine().found

        assert found.get("btrfs-quotas") == certainty
        assert next(iter(found)) == ("btrfs-quotas" if certainty else "copy-on-write")

    def test_a_balance_is_not_taken_for_another_program(self, patient):
        patient.machine.put(self.FOLDER, exclusive_operation="balance")
        patient.keep_reading(2e8, disk="nvme1n1")

        assert patient.examine().found == {"array-resync": "likely", "copy-on-write": "possible"}


class TestLayers:
    def test_a_resync_on_another_partition_counts(self, patient):
        other = add_partition(patient.machine, "nvme0n1", 2)
        mirror(patient, other, sync_action="check", sync_speed=200000, sync_completed="25 / 100")
        patient.mount(partition_at(patient, 2048))
        patient.keep_reading(2e8)

        said = patient.examine(grid())

        assert said.found == {"array-resync": "likely"}
        assert "md0 is checking itself at 205 MB/s, and is 25%" in said["array-resync"].evidence

    def test_a_degraded_array(self, patient):
        patient.mount(mirror(patient, "nvme0n1", degraded=1))

        assert "lacks 1 member" in patient.examine()["array-resync"].evidence

    @pytest.mark.parametrize(("kib", "is_named"), [(0, True), (4096, False), (32768, True)])
    def test_read_ahead_is_the_top_devices(self, patient, kib, is_named):
        patient.machine.put(f"{DISK}/queue", read_ahead_kb=0 if not is_named else 128)
        patient.mount(lvm(patient, "nvme0n1", read_ahead_kb=kib))

        said = patient.examine()

        assert said.found == ({"read-ahead": "possible"} if is_named else {})
        assert not is_named or said["read-ahead"].fix == "read-ahead"

    def test_an_array_may_read_two_stripes_ahead(self, patient):
        patient.mount(mirror(patient, "nvme0n1", "nvme1n1"))
        patient.machine.put("sys/block/md0/queue", read_ahead_kb=8192, optimal_io_size=4 << 20)

        assert patient.examine().found == {}

    @pytest.mark.parametrize(
        ("drives_ms", "share_of_rating", "certainty"),
        [(2000, 0.3, "measured"), (9000, 0.3, "possible"), (2000, 1, "possible")],
    )
    def test_encryption_counts_where_the_time_is_lost_in_it(
        self, patient, drives_ms, share_of_rating, certainty
    ):
        patient.mount(luks(patient, "nvme0n1", logical_block_size=512))

        def load():
            patient.count("dm-0", reads=5000, read_ms=10_000)
            patient.count("nvme0n1", reads=5000, read_ms=drives_ms)

        said = patient.examine(grid(read=share_of_rating), RATED, during=load)

        assert said.found == {"encryption": certainty}
        assert said["encryption"].cost == (0.8 if certainty == "measured" else None)
        assert "private-dm-0 works in sectors of 512 bytes" in said["encryption"].evidence


class TestUsb:
    @pytest.mark.parametrize(
        ("speed", "mb_s", "certainty"),
        [(480, 38, "measured"), (480, 9, "likely"), (5000, 430, "measured"), (10000, 430, None)],
    )
    def test_its_speed(self, patient, speed, mb_s, certainty):
        patient.mount(patient.add_usb_disk(speed))
        share = mb_s / 7000

        said = patient.examine(grid(read=share, write=share, randread=1e-3, randwrite=1e-3))

        assert said.found.get("usb-link") == certainty
        assert said["iommu-strict"] == NotApplicable()

    def test_a_bridge_without_uas(self, patient):
        patient.mount(patient.add_usb_disk(10000, "usb-storage"))
        assert patient.examine().found == {"usb-link": "possible"}

        flat = grid(read=0.04, write=0.04, randread=0.004, randwrite=0.004, read_us=260)
        assert patient.examine(flat).found == {"usb-link": "likely"}

    def test_aborted_commands(self, patient):
        patient.mount(patient.add_usb_disk())
        patient.log("sd 7:0:0:0: [sdb] tag#1 uas_eh_abort_handler 0 uas-tag 2 inflight: CMD")
        patient.log("usb 2-1: reset SuperSpeed USB device number 2 using xhci_hcd")
        assert patient.examine().found == {}

        patient.log("sd 6:0:0:0: [sda] tag#1 uas_eh_abort_handler 0 uas-tag 2 inflight: CMD")
        assert "usb-storage.quirks=152d:0578:u" in patient.examine()["resets"].advice


class TestTheLog:
    TIMEOUT = "nvme nvme0: I/O tag 7 (1007) opcode 0x2 (I/O Cmd) QID 2 timeout, aborting"

    @pytest.fixture(autouse=True)
    def on_the_drive(self, patient):
        patient.mount()

    def test_freezes_are_cured_by_apst_and_then_by_aspm(self, patient):
        patient.log("nvme nvme0: controller is down; will reset: CSTS=0xffffffff, PCI_STATUS=0x10")
        patient.log(self.TIMEOUT)
        first = patient.examine()
        patient.machine.write("sys/class/nvme/nvme0/power/pm_qos_latency_tolerance_us", 0)
        second = patient.examine()
        patient.sleep(7200)

        assert first.found == {"resets": "likely"}
        assert "1 drop-out of nvme0 in this boot and 1 timeout" in first["resets"].evidence
        assert (first["resets"].fix, second["resets"].fix) == ("apst", "aspm")
        assert patient.examine().found == {"resets": "possible"}

    def test_one_during_the_load_is_measured(self, patient):
        said = patient.examine(grid(), during=lambda: patient.log(self.TIMEOUT))

        assert said.found == {"resets": "measured"}

    def test_another_drives_troubles_are_not_this_ones(self, patient):
        patient.log("nvme nvme1: I/O 7 QID 2 timeout, reset controller")
        patient.log("nvme nvme0: pci function 0000:02:00.0")
        patient.log(self.TIMEOUT)
        patient.log("pcieport 0000:00:1d.0: PCIe Bus Error: severity=Correctable")

        assert patient.examine().found == {}

    def test_a_lost_interrupt_is_not_put_down_to_power_saving(self, patient):
        patient.log("nvme nvme0: I/O 7 QID 2 timeout, completion polled")

        assert patient.examine()["resets"].fix is None

    def test_an_unread_boot_rules_nothing_out(self, patient):
        assert patient.examine()["resets"] == Unchecked(
            "Only root can read the last boot's log.", needs_root=True
        )
        (patient.machine.root / "dev/kmsg").unlink()
        assert patient.examine()["resets"].needs_root

    def test_a_refused_host_memory_buffer(self, patient):
        patient.log("nvme nvme0: min host memory (200 MiB) above limit (128 MiB).")

        assert patient.examine().found == {"no-hmb": "possible"}

    def test_a_full_bounce_buffer(self, patient):
        line = "nvme 0000:17:00.0: swiotlb buffer is full (sz: 131072 bytes), total 32768 (slots)"

        assert patient.examine(grid(), during=lambda: patient.log(line)).found == {
            "swiotlb": "likely"
        }

    def test_link_errors_count_at_either_end_and_only_when_many(self, patient):
        def count(errors):
            patient.machine.put(PORT, aer_dev_correctable=f"RxErr 1\nTOTAL_ERR_COR {errors}")

        count(3)
        assert patient.examine(grid()).found == {"pcie-errors": "possible"}

        said = patient.examine(grid(), during=lambda: count(43))
        assert said.found == {"pcie-errors": "likely"}
        assert "its port (0000:16:02.0)" in said["pcie-errors"].evidence
        assert "40 came during the test" in said["pcie-errors"].evidence
        assert said["pcie-errors"].fix == "aspm"

    def test_a_link_that_counts_nothing_is_not_ruled_out(self, patient):
        (patient.machine.root / DRIVE / "aer_dev_correctable").unlink()

        assert isinstance(patient.examine()["pcie-errors"], Unchecked)


class TestOtherPrograms:
    @pytest.fixture(autouse=True)
    def on_the_drive(self, patient):
        patient.mount()

    def test_a_program_is_named_with_its_share(self, patient):
        patient.keep_reading(2e8, program="rsync")

        said = patient.examine(grid(), during=lambda: patient.count(read_sectors=6e9 / 512))

        assert said.found == {"other-io": "measured"}
        assert said["other-io"].cost == 0.25
        assert "rsync at 200 MB/s" in said["other-io"].evidence
        assert said.result.look.private_names["rsync"] == "program"

    def test_a_unit_is_named_and_not_the_slice_above_it(self, patient):
        patient.keep_reading(2e8, group="system.slice/backup.service")

        said = patient.examine()

        assert said.found == {"other-io": "likely"}
        assert said["other-io"].evidence.endswith("Most was for backup.service at 200 MB/s.")

    def test_another_users_program_shows_by_its_units_pressure(self, patient):
        def wait(_):
            for group in ("system.slice", "system.slice/updatedb.service"):
                total = f"some avg10=1 total={patient.monotonic() * 900_000}"
                patient.machine.write(f"{GROUPS}/{group}/io.pressure", total)

        wait(0)
        patient.at_work.append(wait)
        patient.keep_reading(2e8)

        found = patient.examine()["other-io"]

        assert "Meanwhile updatedb.service waited" in found.evidence
        assert "password" in found.advice

    def test_an_unnamed_one_is_measured_by_the_points(self, patient):
        patient.keep_reading(2e8)
        points = grid(DRIVE_SHARED())
        points[0].add_caveats(DRIVE_SHARED())

        assert patient.examine(points).found == {"other-io": "measured"}

    def test_a_burst_that_ends_is_no_cause(self, patient):
        patient.keep_reading(2e8)

        assert patient.examine(grid(), during=patient.at_work.clear).found == {}

    def test_a_program_on_another_drive_is_not_blamed(self, patient):
        patient.keep_reading(2e8, disk="nvme1n1", program="rsync")

        said = patient.examine(grid(), during=lambda: patient.count(read_sectors=6e9 / 512))

        assert said["other-io"] == RuledOut()

    def test_the_kernels_work_for_our_own_load_is_not_another_program(self, patient):
        def journal():
            patient.set_process(300, "btrfs-transacti", 3e9, group="", parent=2)
            patient.count(read_sectors=6e9 / 512)

        assert patient.examine(grid(), during=journal).found == {}

    def test_a_shell_does_not_inherit_the_blame_for_its_ended_child(self, patient):
        patient.set_process(100, "bash", 4096)
        patient.set_process(101, "cp", 9e9, parent=100)

        def end_the_child():
            shutil.rmtree(patient.machine.root / "proc/101")
            patient.set_process(100, "bash", 9e9 + 4096)
            patient.count(read_sectors=6e9 / 512)

        assert patient.examine(grid(), during=end_the_child).found == {}

    def test_counters_that_are_off_do_not_show_an_idle_drive(self, patient):
        patient.machine.put(f"{DISK}/queue", iostats=0)

        assert "iostats" in patient.examine(grid())["other-io"].reason

    @pytest.mark.parametrize("has_a_source", [False, True])
    def test_swapping_is_its_own_cause(self, patient, has_a_source):
        def swap(_):
            if has_a_source:
                patient.set_process(300, "hog", patient.monotonic() * 2e8)
            patient.machine.write("proc/vmstat", f"pswpin {patient.monotonic() * 50_000}")

        patient.machine.write("proc/swaps", "Filename\n/dev/nvme0n1 partition 100 90 -2")
        assert patient.examine()["swapping"] == RuledOut()
        swap(0)
        patient.at_work.append(swap)
        patient.keep_reading(2e8)

        assert patient.examine().found == {"swapping": "likely"}


class TestCaps:
    def cap(self, patient, group, limits, device="nvme0n1", file="io.max"):
        number = patient.machine.read(f"sys/block/{device}/dev")
        patient.machine.write(f"{GROUPS}/{group}/{file}", f"{number} {limits}")

    def test_one_far_above_us_on_a_volume_is_measured(self, patient):
        patient.mount(lvm(patient, "nvme0n1"))
        (patient.machine.root / TIMER_LINK).unlink()
        self.cap(patient, "user.slice", "rbps=max wbps=2000000 riops=max", device="dm-1")

        said = patient.examine(grid(write=2 / 5000, randwrite=5e-4), RATED)

        assert said.found == {"io-cap": "measured", "no-trim": "possible"}
        assert (
            "/user.slice, which nvmetune runs in, holds writes on dm-1" in said["io-cap"].evidence
        )
        assert "wbps=max' | sudo tee /sys/fs/cgroup/user.slice/io.max" in said["io-cap"].advice

    def test_one_that_is_not_reached_is_only_there(self, patient):
        patient.mount()
        self.cap(patient, OWN_GROUP, "riops=9000000")

        assert patient.examine(grid(), RATED).found == {"io-cap": "possible"}

    def test_one_on_another_drive_is_nothing(self, patient):
        patient.mount()
        self.cap(patient, OWN_GROUP, "rbps=2000000", device="nvme1n1")

        assert patient.examine(grid(), RATED).found == {}

    def test_another_groups_is_measured_only_in_a_watch(self, patient):
        patient.mount()
        self.cap(patient, "db.service", "rbps=2000000")
        assert patient.examine(grid(read=2 / 7000)).found == {"io-cap": "possible"}

        patient.keep_reading(2e6)
        said = patient.examine(watched=[Source("postgres", 20_000_000, 0, "db.service")])
        assert said.found["io-cap"] == "measured"

    def test_a_siblings_latency_target(self, patient):
        patient.mount()
        patient.machine.write(f"{GROUPS}/system.slice/io.max", "")
        self.cap(patient, "system.slice", "target=500", file="io.latency")

        assert "500 µs" in patient.examine()["io-cap"].evidence

    def test_the_first_version_of_control_groups(self, patient):
        patient.mount()
        patient.machine.write("proc/self/cgroup", "5:blkio:/slow\n0::/")
        self.cap(patient, "blkio/slow", "2000000", file="blkio.throttle.read_bps_device")

        said = patient.examine(grid(read=2 / 7000, randread=4e-4))

        assert said.found == {"io-cap": "measured"}

    def test_a_container_may_hide_one(self, patient):
        patient.mount()
        patient.machine.write(f"{GROUPS}/cgroup.type", "domain")

        assert isinstance(patient.examine()["io-cap"], Unchecked)
