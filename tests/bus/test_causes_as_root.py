"""The causes that take the helper to see, and the settings that cure some."""

import pytest

from nvmetune.causes.evidence import RuledOut
from nvmetune.causes.looking import with_root_facts
from nvmetune.machine.target_lookup import target_to_check
from nvmetune_core.errors import NoAgent
from tests.support.made_up_cases import (
    DISK,
    RATED,
    TIMER_LINK,
    Patient,
    Said,
    grid,
    health_page,
)
from tests.support.made_up_volumes import add_luks, add_lvm

_DIRTY = ("dirty_bytes", "dirty_ratio", "dirty_background_bytes", "dirty_background_ratio")


@pytest.fixture
def patient(machine, folder):
    patient = Patient(machine, folder)
    machine.put("features", **{"6": 1, "8": 0})
    (machine.root / "health-log").write_bytes(health_page())
    return patient


@pytest.fixture
def at_the_machine(patient, bus):
    """A user who may ask the drives without a password."""
    bus.allow("read-health")
    patient.host = bus.host(patient.machine)
    patient.mount()
    return patient


def with_a_password(patient, said):
    seen = patient.host.machine()
    target = target_to_check(patient.host.system, seen, str(patient.folder), captured=False)
    said.result.look = with_root_facts(said.result.look, patient.host, seen, target)
    return Said(said.result)


def test_a_write_cache_that_is_off_is_only_named_while_flushes_are_sent(at_the_machine):
    patient = at_the_machine
    assert patient.examine()["write-cache-off"] == RuledOut()

    patient.machine.write("features/6", 0)
    said = patient.examine(grid(write_us=900))
    assert said.found["write-cache-off"] == "likely"
    assert "`sudo nvme set-feature /dev/nvme0 -f 6 -v 1`" in said["write-cache-off"].advice

    patient.machine.put(f"{DISK}/queue", write_cache="write through")
    assert "write-cache-off" not in patient.examine(grid(write_us=900)).found


def test_coalescing_counts_where_it_is_most_of_a_reads_time(at_the_machine):
    patient = at_the_machine
    patient.machine.write("features/8", 0x020A)

    assert patient.examine().found["interrupt-coalescing"] == "possible"
    assert patient.examine(grid(read_us=260)).found["interrupt-coalescing"] == "likely"
    assert patient.examine(grid(read_us=60))["interrupt-coalescing"] == RuledOut()


def test_heat_is_no_sign_of_failing_and_its_throttlings_are_counted(at_the_machine):
    patient = at_the_machine
    log = patient.machine.root / "health-log"
    log.write_bytes(health_page(warning_bits=2, throttlings=4))

    said = patient.examine(grid(), during=lambda: log.write_bytes(health_page(throttlings=7)))
    assert said["failing-drive"] == RuledOut()
    assert said.result.look.drives[0].health.new_throttlings == 3

    log.write_bytes(health_page(warning_bits=4, media_errors=12))
    said = patient.examine(grid(read=0.2), RATED)
    assert said.found["failing-drive"] == "likely"
    assert (
        "reliability is degraded and it has had 12 media errors" in said["failing-drive"].evidence
    )


def test_looking_never_prompts_and_the_further_step_prompts_once(patient, mock_polkit_bus):
    bus = mock_polkit_bus
    bus.allow(otherwise="ask")
    patient.host = bus.host(patient.machine)
    patient.mount(patient.give_a_queue(add_luks(patient.machine, "dm-0", "nvme0n1")))
    patient.keep_reading(2e8)

    said = patient.examine()
    assert not any(may_prompt for _, _, may_prompt in bus.questions)
    for name in ("write-cache-off", "failing-drive", "encryption", "resets"):
        assert said[name].needs_root

    with pytest.raises(NoAgent):
        with_a_password(patient, said)
    assert [action for action, _, may_prompt in bus.questions if may_prompt] == [
        "org.nvmetune.read"
    ]


def test_the_further_step_adds_what_was_not_checked(patient, bus):
    bus.allow("tune")
    patient.host = bus.host(patient.machine)
    patient.mount()
    patient.machine.write("features/6", 0)
    said = patient.examine()
    assert said["write-cache-off"].needs_root

    bus.allow("read", "read-health")
    said = with_a_password(patient, said)

    assert "write-cache-off" in said.found
    assert not any(getattr(each, "needs_root", False) for each in said.values())


def test_each_fix_that_a_cause_names_cures_it_and_is_undone_exactly(patient, tune):
    machine = patient.machine
    (machine.root / TIMER_LINK).unlink()
    machine.put(f"{DISK}/queue", scheduler="none [bfq]")
    volume = patient.give_a_queue(add_lvm(machine, "dm-1", "nvme0n1"), read_ahead_kb=65536)
    patient.mount(volume)
    before = machine.state()
    said = patient.examine()
    fixes = {name: said[name].fix for name in said.found if said[name].fix}
    assert fixes == {"scheduler": "scheduler", "read-ahead": "read-ahead", "no-trim": "trim-timer"}

    for name, fix in fixes.items():
        assert tune("apply", "--target", patient.folder, "--only", fix, "--yes").status == 0
        assert name not in patient.examine().found

    assert tune("undo").status == 0
    assert machine.state() == before


def test_the_trim_timer_outlasts_a_restart_and_says_so(patient, tune, bus):
    (patient.machine.root / TIMER_LINK).unlink()

    plan = tune("apply", "--only", "trim-timer", "--dry-run", "--json").json
    assert [(c["from"], c["to"], c["persist"]) for c in plan["changes"]] == [("off", "on", True)]
    tune("apply", "--only", "trim-timer", "--yes")
    bus.kill_helper()
    patient.machine.new_boot_id()
    bus.serve(patient.machine)
    tune("undo")

    assert not (patient.machine.root / TIMER_LINK).exists()


def test_a_timer_that_was_masked_since_is_left_so(patient, tune):
    (patient.machine.root / TIMER_LINK).unlink()
    tune("apply", "--only", "trim-timer", "--yes")
    (patient.machine.root / "etc/systemd/system/fstrim.timer").symlink_to("/dev/null")

    assert "Something else has set it to 'masked'" in tune("undo").out


@pytest.mark.parametrize(
    ("before", "applied"),
    [
        ((0, 20, 0, 10), (256 << 20, 0, 64 << 20, 0)),
        ((4 << 30, 0, 0, 10), (256 << 20, 0, 64 << 20, 0)),
        ((0, 20, 1 << 20, 0), (256 << 20, 0, 1 << 20, 0)),
    ],
)
def test_dirty_limits_are_only_lowered_and_get_their_own_twin_back(patient, tune, before, applied):
    def limits():
        return tuple(int(patient.machine.read(f"proc/sys/vm/{name}")) for name in _DIRTY)

    patient.machine.put("proc/sys/vm", **dict(zip(_DIRTY, before, strict=True)))

    tune("apply", "--only", "dirty-limits", "--yes")
    assert limits() == applied
    tune("undo")
    assert limits() == before


def test_exports_carry_the_dirty_limits_and_say_what_they_leave_out(patient, nvmetune):
    (patient.machine.root / TIMER_LINK).unlink()
    patient.machine.put(f"{DISK}/queue", read_ahead_kb=0)
    only = ("--only", "dirty-limits,trim-timer,read-ahead")

    def exported(form):
        return nvmetune("export", form, *only, host=patient.host).out

    assert f"put {256 << 20} /proc/sys/vm/dirty_bytes" in exported("shell")
    assert "Left out: Weekly TRIM" in exported("shell")
    assert "read_ahead_kb" not in exported("shell")
    assert "dirty_bytes" not in exported("tuned")
