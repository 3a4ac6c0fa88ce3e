"""NVMe over TCP within one machine, and its card's settings."""

import pytest

from tests.lab.leftovers import leaves_nothing

full = pytest.mark.full
THEIRS = "nqn.2020-01.example:theirs"
_NVMET = "/sys/kernel/config/nvmet"
_STOP_THEIRS = "vgchange -qan theirs; mdadm --stop --scan"
#: An array that was stopped can stay behind, with no members.
_STARTED = "find /sys/devices/virtual/block -path '*/slaves/*'"


@pytest.fixture
def their_target(guest):
    """The user's own export of a drive, on the usual port."""
    subsystem = f"{_NVMET}/subsystems/{THEIRS}"
    port = f"{_NVMET}/ports/1"
    guest.run(f"""
        modprobe nvmet-tcp; mkdir {subsystem} {subsystem}/namespaces/1 {port}
        echo 1 > {subsystem}/attr_allow_any_host; cd {subsystem}/namespaces/1
        echo {guest.disk("LBA4K")} > device_path; echo 1 > enable; cd {port}
        echo tcp > addr_trtype; echo ipv4 > addr_adrfam; echo 127.0.0.1 > addr_traddr
        echo 4420 > addr_trsvcid; ln -s {subsystem} subsystems/
    """)
    yield
    guest.run(f"rm {port}/subsystems/*; rmdir {port} {subsystem}/namespaces/1 {subsystem}")


@pytest.mark.usefixtures("their_target")
def test_a_null_device_is_measured_beside_the_users_own_target(guest):
    with leaves_nothing(guest):
        result = guest.nvmetune("run tcp-stacks --seconds 2 --workload randrw70 --port 4421 --json")

    point = result.json["points"][0]
    assert point["read"]["samples"] > point["write"]["samples"] > 20
    assert ("DH-HMAC-CHAP key" in result.json["notes"][-1]) == (guest.kernel == "6.12")
    assert "DHHC" not in result.out


@full
@pytest.mark.usefixtures("their_target")
def test_an_existing_target_is_only_read_and_its_port_is_not_taken(guest):
    study = "run tcp-host-cores --seconds 1 --workload randread"
    before = guest.checksum("LBA4K")

    with leaves_nothing(guest):
        result = guest.nvmetune(f"{study} --target tcp://127.0.0.1/{THEIRS} --json").json
        assert "cannot listen" in guest.nvmetune(study, status=3).err

    assert [point["jobs"] for point in result["points"]] == [1, 2]
    assert guest.checksum("LBA4K") == before


@pytest.fixture
def _volumes_on_their_drive(guest):
    """A whole volume group and a whole array, which udev starts wherever it finds them."""
    disk = guest.disk("LBA4K")
    # The target's drive is in this machine too, where it must not be found under its own name.
    rules = "/run/udev/rules.d/00-lab.rules"
    unseen = 'ENV{DEVTYPE}=="partition", ATTRS{serial}=="LBA4K*", '
    unseen += 'ENV{UDEV_DISABLE_PERSISTENT_STORAGE_RULES_FLAG}="1"'
    guest.run(f"""
        mkdir -p /run/udev/rules.d; echo '{unseen}' > {rules}; udevadm control --reload
        printf ',32M\\n,32M\\n' | sfdisk -q --label gpt {disk}; udevadm settle
        vgcreate -qy theirs {disk}p1; lvcreate -qy -L 8M -n data theirs
        mdadm --create /dev/md/theirs --run --force --level=1 --raid-devices=1 {disk}p2
        udevadm settle; {_STOP_THEIRS}; partx --delete {disk}; udevadm settle
        test -z "$({_STARTED})"
    """)
    yield
    guest.run(f"""
        set +e; {_STOP_THEIRS}; blkdiscard -fz {disk}; partx --delete {disk}; udevadm settle
        rm {rules}; udevadm control --reload; udevadm trigger --settle {disk}
    """)


@pytest.mark.usefixtures("_volumes_on_their_drive", "their_target")
def test_reading_their_target_starts_neither_its_volume_nor_its_array(guest):
    study = f"run tcp-connections --seconds 8 --connections 1 --target tcp://127.0.0.1/{THEIRS}"
    subsystem = f"$(dirname $(grep -l {THEIRS} /sys/class/nvme-subsystem/*/subsysnqn))"
    before = guest.checksum("LBA4K")

    with leaves_nothing(guest):
        guest.start(f"nvmetune {study}", "study")
        guest.wait_for("grep -qs ^Measuring /tmp/study.err || test -s /tmp/study.status")
        during = guest.run(f"udevadm settle; {_STARTED}").out
        read_only = guest.run(f"cat {subsystem}/*/*p[12]/ro").out
        assert guest.finish("study").status == 0

    assert (during, read_only.split(), guest.checksum("LBA4K")) == ("", ["1", "1"], before)
    try:  # The same connection without nvmetune does start them.
        guest.run(f"nvme connect -t tcp -a 127.0.0.1 -s 4420 -n {THEIRS}")
        guest.wait_for("ls -d /sys/block/dm-*/slaves/* /sys/block/md*/slaves/*", 60)
    finally:
        guest.run(f"set +e; udevadm settle; {_STOP_THEIRS}; nvme disconnect -n {THEIRS}")


@full
def test_drives_are_exported_only_with_a_key_and_without_their_old_data(guest):
    disks = guest.disk("NODE0"), guest.disk("NODE1")
    guest.run(f"echo old secrets | dd of={disks[0]} bs=1M seek=200 conv=fsync")
    study = f"run tcp-connections --target {disks[0]} --target {disks[1]} --erase NODE0"
    study += " --erase NODE1 --address 127.0.0.1,127.0.0.2 --size 16M --seconds 2"
    study += " --workload randread --connections 2 --engine io_uring-polled --json"
    has_keys = guest.kernel != "6.1"

    with leaves_nothing(guest):
        done = guest.nvmetune(study, status=0 if has_keys else 3)

    assert (b"old secrets" in (guest.folder / "NODE0.img").read_bytes()) != has_keys
    if has_keys:
        (point,) = done.json["points"]
        assert (point["voided_by"], point["read"]["samples"] > 20) == ([], True)
        assert "2 subsystems on 2 addresses" in " ".join(done.json["notes"])
    else:
        assert "only with a key" in done.err


@full
@pytest.mark.usefixtures("real_spdk")
@pytest.mark.parametrize("engine", ["spdk-perf", "spdk-bdevperf", "spdk-fio-nvme", "spdk-fio-bdev"])
def test_each_of_spdks_engines_is_an_initiator(guest, engine):
    study = f"run tcp-connections --engine {engine} --subsystems 2 --connections 1 --depths 4"

    with leaves_nothing(guest):
        result = guest.nvmetune(f"{study} --workload randread --seconds 3 --json").json

    (point,) = result["points"]
    assert point["read"]["samples"] > 20
    assert "SPDK 2" in point["conditions"]["program"]


@full
@pytest.mark.usefixtures("real_spdk")
def test_the_kernel_and_spdk_serve_one_drive_to_its_own_machine(guest):
    if guest.kernel == "6.1":
        pytest.skip("Its initiator cannot use a key.")
    study = f"run tcp-connections --target {guest.disk('NODE1')} --erase NODE1 --size 16M"
    study += " --target-stack both --connections 1 --workload randread --seconds 4 --repeats 2"

    with leaves_nothing(guest):
        result = guest.nvmetune(f"{study} --json -o /share/both.json --pdf /share/both.pdf").json

    kernel, spdk = result["points"]
    assert (kernel["runs"], spdk["runs"], spdk["series"]) == (2, 2, "SPDK target")
    assert 0 < spdk["figures"]["target_work_share"] <= 1


@full
def test_a_helper_that_is_killed_tears_down_at_its_restart(guest):
    with leaves_nothing(guest):
        guest.start("nvmetune run tcp-connections --seconds 200", "study")
        guest.wait_for("grep -qs ^Measuring /tmp/study.err")
        assert guest.run(f"cat {_NVMET}/subsystems/*/attr_allow_any_host").out == "0"
        assert guest.run(f"cat {_NVMET}/ports/*/addr_traddr").out == "127.0.0.1"
        assert not guest.run(
            "grep -rs DHHC /sys/class/nvme/*/dh* /sys/kernel/config", "visitor", None
        ).out
        stranger = f"nvme connect -t tcp -a 127.0.0.1 -s 4420 -n $(ls {_NVMET}/subsystems)"
        assert guest.run(stranger, status=None).status

        guest.run("systemctl kill --kill-whom main -s KILL nvmetune-helper")

        assert guest.finish("study").status == 3


@full
def test_a_change_to_the_card_goes_back_unless_it_is_confirmed(guest):
    mtu = f"/sys/class/net/{guest.card}/mtu"
    vlans = "/sys/class/net/lab.7/mtu"
    before = guest.settings()
    guest.run(f"echo 9000 > {mtu}; ip link add link {guest.card} name lab.7 type vlan id 7")
    try:
        guest.nvmetune("apply --profile tcp-target --yes")
        assert guest.run(f"cat {mtu} /proc/sys/net/core/rmem_max").out.split() == [
            "1500",
            "8388608",
        ]
        guest.wait_for(f"grep -q 9000 {mtu} && grep -q 9000 {vlans}")
        guest.run("nvmetune apply --profile tcp-target --yes; nvmetune confirm; sleep 32", "admin")
        guest.nvmetune("check --profile tcp-target")
        guest.nvmetune("undo")
        assert guest.settings() == before | {mtu: "9000"}
        assert guest.run(f"cat {vlans}").out == "9000"
    finally:
        guest.run(f"ip link delete lab.7; echo 1500 > {mtu}")


@full
def test_adq_changes_nothing_here_and_a_kernels_refusal_rolls_it_back(guest):
    card = guest.card
    before = guest.settings()
    shaping = guest.run(f"tc qdisc show dev {card}").out

    assert "Nothing to change" in guest.nvmetune("apply --profile adq --yes").err
    for step in ("traffic-classes,2", "adq-filter,192.0.2.1:4420"):
        refusal = guest.script("apply", "busy-poll,on", f"{step},net:{card}", status=1).err
        assert "tc failed" in refusal
        assert "Everything was put back" in refusal

    assert (guest.settings(), guest.run(f"tc qdisc show dev {card}").out) == (before, shaping)
