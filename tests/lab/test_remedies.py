"""The settings that cure a cause, against a real kernel and systemd."""

import pytest

_TIMER = "systemctl is-enabled fstrim.timer; systemctl is-active fstrim.timer"
_DIRTY = (
    "cd /proc/sys/vm; cat dirty_bytes dirty_ratio dirty_background_bytes dirty_background_ratio"
)


@pytest.fixture
def unmasked_timer(guest):
    guest.run("systemctl unmask fstrim.timer; systemctl disable --no-reload fstrim.timer")
    yield
    guest.undo_everything()
    guest.run("systemctl enable --no-reload fstrim.timer; systemctl mask --now fstrim.timer")


@pytest.mark.full
def test_the_trim_timer_goes_back_to_running_without_being_enabled(guest, unmasked_timer):
    def state():
        return guest.run(f"set +e; {_TIMER}; true").out.split()

    guest.nvmetune("apply --only trim-timer --yes")
    assert state() == ["enabled", "active"]
    guest.nvmetune("undo")
    assert state() == ["disabled", "inactive"]

    guest.run("systemctl start fstrim.timer")
    guest.nvmetune("apply --only trim-timer --yes")
    guest.nvmetune("undo")
    assert state() == ["disabled", "active"]


def test_each_dirty_limit_goes_back_to_the_twin_that_was_in_force(guest):
    ratio = guest.run("cat /proc/sys/vm/dirty_background_ratio").out
    guest.run("echo 200000000 > /proc/sys/vm/dirty_background_bytes")
    try:
        before = guest.run(_DIRTY).out.split()

        guest.nvmetune("apply --only dirty-limits --yes")
        limit, its_ratio, background, _ = map(int, guest.run(_DIRTY).out.split())
        guest.nvmetune("undo")

        assert (limit, its_ratio) == (4 * background, 0)
        assert guest.run(_DIRTY).out.split() == before == ["0", "20", "200000000", "0"]
    finally:
        guest.run(f"echo {ratio} > /proc/sys/vm/dirty_background_ratio")


def test_read_ahead_is_set_on_the_volume_and_left_on_its_drive(guest):
    disk = guest.disk("NODE0")
    guest.run(f"dmsetup create ahead --table '0 8192 linear {disk} 0'; udevadm settle")
    sectors = f"blockdev --getra /dev/mapper/ahead {disk}"
    try:
        guest.run(f"blockdev --setra 65536 /dev/mapper/ahead; blockdev --setra 512 {disk}")

        guest.nvmetune(f"apply --drive {disk} --only read-ahead --yes")
        assert guest.run(sectors).out.split() == ["256", "512"]
        guest.nvmetune("undo")
        assert guest.run(sectors).out.split() == ["65536", "512"]
    finally:
        guest.run(f"dmsetup remove --retry ahead; blockdev --setra 256 {disk}")
