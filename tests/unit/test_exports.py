"""The plan as a shell script and as a TuneD profile, run on made-up machines."""

import os
import shutil
import subprocess

import pytest

from nvmetune.checklist import profiles
from nvmetune.tuning.choice import Choice
from nvmetune.tuning.export import ExportFormat
from nvmetune.tuning.export.writing import export_text, selection_for
from tests.support.machines import CARD, CPU, HUGE_PAGES
from tests.support.made_up_tuned import MadeUpTuned, moved_into, read_profile

DRASTIC = "smt,turbo,c-states,p-states"
BEST_KNOWN = ("--profile", "best-known")
POLICY = f"{CPU}/cpufreq/policy0"
SWAPS = "Filename Type Size Used Priority"
in_both_formats = pytest.mark.parametrize("kind", ["shell", "tuned"])


@pytest.fixture(autouse=True)
def _complete(machine):
    machine.add_card()
    for cpu in range(4):
        machine.put(f"{CPU}/cpu{cpu}/power", pm_qos_resume_latency_us=0, energy_perf_bias=6)


@pytest.fixture
def export(nvmetune, machine):
    def text_of(kind, *options):
        ran = nvmetune("export", kind, "--root", machine.root, *options)
        assert ran.status == 0, ran.err
        return ran.out

    return text_of


@pytest.fixture
def run_script(machine, tmp_path):
    (tmp_path / "bin").mkdir()
    tools = dict.fromkeys(("systemctl", "ethtool", "tc"), "true")
    for name, body in (tools | {"findmnt": "echo /dev/dm-0"}).items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)

    def run(script):
        return subprocess.run(
            ["sh", "-c", moved_into(machine, script)],
            env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
            cwd=tmp_path,
            check=False,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def use(machine, run_script):
    def apply(kind, text):
        """The files that the export changed."""
        before = machine.state()
        if kind == "tuned":
            MadeUpTuned(machine).apply(text)
        else:
            ran = run_script(text)
            assert ran.returncode == 0, ran.stderr
        return {path for path, value in machine.state().items() if value != before.get(path)}

    return apply


def names_in(paths):
    return {os.path.basename(path) for path in paths}


def drives_in(paths):
    return {path.split("/nvme/")[1].partition("/")[0] for path in paths if "/nvme/" in path}


def make_amd(machine):
    shutil.rmtree(machine.root / CPU / "intel_pstate")
    machine.put(f"{CPU}/cpufreq", boost=1)


def make_multipath(machine):
    disk = (machine.root / machine.disk(0)).resolve()
    head = "sys/devices/virtual/nvme-subsystem/nvme-subsys0/nvme0n1"
    shutil.copytree(disk, machine.root / head)
    disk.rename(disk.with_name("nvme0c0n1"))
    (machine.root / "sys/block/nvme0n1").unlink()
    machine.link("sys/block/nvme0n1", head)
    return "sys/class/nvme/nvme0/nvme0c0n1", head


def swap_on_second_drive(machine):
    machine.put("proc", swaps=f"{SWAPS}\n/dev/nvme1n1p1 partition 100 0 1")
    machine.put(f"{machine.disk(1)}/queue", scheduler="[none] mq-deadline", nr_requests=500)


@in_both_formats
def test_an_export_settles_the_checklist(nvmetune, machine, export, use, kind):
    only = (*BEST_KNOWN, "--only", f"governor,{DRASTIC},scheduler,apst,aspm")

    use(kind, export(kind, *only))

    left = nvmetune("apply", "--dry-run", "--json", "--root", machine.root, *only).json["changes"]
    assert left == []
    assert machine.read(f"{CPU}/cpu1/power/pm_qos_resume_latency_us") == "n/a"
    assert machine.read(f"{CPU}/cpu1/cpuidle/state1/disable") == "0"


@in_both_formats
def test_drastic_settings_stay_out_unless_named(nvmetune, machine, export, use, kind):
    drastic_files = {"control", "no_turbo", "pm_qos_resume_latency_us", "scaling_min_freq"}
    ran = nvmetune("export", kind, "--root", machine.root, *BEST_KNOWN)

    changed = names_in(use(kind, ran.out))

    assert "scaling_governor" in changed
    assert not changed & drastic_files
    for name in DRASTIC.split(","):
        assert f"`--also {name}`" in ran.err
    named = export(kind, *BEST_KNOWN, "--only", "apst", "--also", "turbo")
    assert names_in(use(kind, named)) & drastic_files == {"no_turbo"}


@in_both_formats
def test_the_windows_export_holds_nothing_drastic_either(machine, use, kind):
    host = machine.host()
    seen = host.machine()
    choice = Choice(profile="best-known")
    plan = choice.plan(seen, choice.findings(host, seen))

    text = export_text(ExportFormat(kind), selection_for(ExportFormat(kind), plan, None), seen)

    assert not names_in(use(kind, text)) & {"control", "no_turbo", "scaling_min_freq"}
    assert "# Left out: Turbo." in text


@in_both_formats
def test_the_locked_frequency_is_that_of_the_machine_that_uses_it(machine, export, use, kind):
    text = export(kind, *BEST_KNOWN, "--only", "p-states")
    for cpu in range(4):
        machine.put(f"{CPU}/cpufreq/policy{cpu}", scaling_max_freq=5100000)

    use(kind, text)

    assert machine.read(f"{POLICY}/scaling_min_freq") == "5100000"


@in_both_formats
def test_turbo_that_was_exported_on_intel_goes_off_on_amd(machine, export, use, kind):
    text = export(kind, *BEST_KNOWN, "--only", "turbo")
    make_amd(machine)

    assert use(kind, text) == {f"{CPU}/cpufreq/boost"}


@in_both_formats
@pytest.mark.parametrize("same", [(), ("model",), ("model", "serial")], ids=str)
def test_a_chosen_drive_is_the_only_one_changed(machine, export, use, kind, same):
    for name in same:
        machine.write(f"sys/class/nvme/nvme1/{name}", machine.read(f"sys/class/nvme/nvme0/{name}"))

    changed = use(kind, export(kind, "--profile", "workstation", "--drive", "nvme0"))

    assert drives_in(changed) == {"nvme0"}
    assert not any("0000:02:00.0" in path for path in changed)


def test_the_script_finds_the_model_whatever_its_name_and_text(machine, export, use, tmp_path):
    model = "Odd'; touch broken; $(touch broken) \"SSD"
    machine.put("sys/class/nvme/nvme0", model=model)
    script = export("shell", "--only", "apst", "--drive", "nvme0")
    machine.put("sys/class/nvme/nvme0", model="Another")
    machine.put("sys/class/nvme/nvme1", model=f"{model}     ")

    assert drives_in(use("shell", script)) == {"nvme1"}
    assert f"only to drives of the model {model}." in script
    assert not (tmp_path / "broken").exists()


@in_both_formats
def test_swaps_queue_settings_go_only_to_the_drive_with_swap(machine, export, use, kind):
    swap_on_second_drive(machine)

    changed = use(kind, export(kind, "--profile", "swap"))

    assert drives_in(changed) == {"nvme1"}
    assert machine.read(f"{machine.disk(1)}/queue/max_sectors_kb") == "32"


@pytest.mark.parametrize("area", ["/dev/dm-0 partition", "/my\\040swap file"])
def test_the_script_finds_swap_through_volumes_where_it_runs(machine, export, use, area):
    swap_on_second_drive(machine)
    script = export("shell", "--profile", "swap")
    machine.put("proc", swaps=f"{SWAPS}\n/dev/zram0 partition 100 0 9\n{area} 100 0 1")
    machine.put("sys/block/dm-0/slaves/md0p1")
    machine.put("sys/block/md0/slaves/nvme0n1p3")

    assert drives_in(use("shell", script)) == {"nvme0"}


def test_the_script_spares_a_zoned_drive_and_a_dead_one(machine, export, run_script):
    script = export("shell", "--only", "scheduler,apst")
    machine.add_drive(2, "pci0000:16/0000:16:02.0/0000:18:00.0", "16.0")
    machine.put(f"{machine.disk(0)}/queue", zoned="host-managed")
    machine.put("sys/class/nvme/nvme1", state="dead")

    ran = run_script(script)

    schedulers = [machine.read(f"{machine.disk(n)}/queue/scheduler") for n in range(3)]
    assert schedulers == ["none [mq-deadline]", "none [mq-deadline]", "none"]
    assert machine.read("sys/class/nvme/nvme1/power/pm_qos_latency_tolerance_us") == "100000"
    assert "nvme0n1 keeps its scheduler" in ran.stderr
    assert "nvme1 is left alone: its controller is dead" in ran.stderr
    assert ran.returncode == 0


def test_tuned_spares_a_zoned_namespace_beside_a_plain_one(machine, export, use):
    zoned = "sys/class/nvme/nvme0/nvme0n2"
    shutil.copytree(machine.root / machine.disk(0), machine.root / zoned)
    machine.link("sys/block/nvme0n2", zoned)
    machine.put(zoned, wwid="eui.00000000000000aa", dev="259:5", nsid=2)
    machine.put(f"{zoned}/queue", zoned="host-managed")

    changed = use("tuned", export("tuned", "--only", "scheduler"))

    assert {path.split("/")[-3] for path in changed} == {"nvme0n1", "nvme1n1"}


@in_both_formats
def test_a_multipath_drive_gets_its_settings_on_path_and_disk(machine, export, use, kind):
    path, head = make_multipath(machine)

    use(kind, export(kind, "--profile", "throughput"))

    assert [machine.read(f"{each}/queue/iostats") for each in (path, head)] == ["0", "0"]
    assert machine.read(f"{path}/queue/scheduler") in ("none", "[none] mq-deadline")


@in_both_formats
def test_limits_are_only_raised(machine, export, use, kind):
    network = export(kind, "--profile", "tcp-host")
    pages = export(kind, "--profile", "spdk")
    machine.put("proc/sys/net/core", rmem_max=1 << 27)
    machine.put("proc/sys/net/ipv4", tcp_mtu_probing=2, tcp_rmem=f"8192\t262144\t{1 << 27}")
    machine.put("proc/sys/net/ipv4", tcp_wmem="1024\t2048\t4096")
    machine.put(HUGE_PAGES, nr_hugepages=9000)

    use(kind, network)
    use(kind, pages)

    def numbers(name):
        return [int(word) for word in machine.read(f"proc/sys/net/{name}").split()]

    assert numbers("core/rmem_max") == [1 << 27]
    assert numbers("core/wmem_max") == [1 << 24]
    assert numbers("ipv4/tcp_rmem") == [8192, 262144, 1 << 27]
    assert numbers("ipv4/tcp_wmem") == [1024, 2048, 1 << 24]
    assert numbers("ipv4/tcp_mtu_probing") == [2]
    assert machine.read(f"{HUGE_PAGES}/nr_hugepages") == "9000"


@in_both_formats
def test_the_mtu_changes_only_when_named_and_never_rises(machine, export, use, kind):
    named = export(kind, "--profile", "tcp-host", "--also", "mtu")

    assert "mtu" not in names_in(use(kind, export(kind, "--profile", "tcp-host")))
    use(kind, named)
    assert machine.read(f"{CARD}/mtu") == "1500"
    machine.put(CARD, mtu=1400)
    assert "mtu" not in names_in(use(kind, named))


def test_the_script_reshapes_a_card_only_when_that_is_named(nvmetune, machine):
    def script(*options):
        return nvmetune("export", "shell", "--profile", "adq", *options, host=machine.host()).out

    assert "tc qdisc" not in script()
    assert "priv-flags" not in script()
    assert "tc qdisc add dev eth0 ingress && tc filter" in script("--also", "traffic-classes")


def test_the_script_keeps_a_cards_own_steering(machine, export, use):
    script = export("shell", "--profile", "tcp-host", "--only", "nic-xps")
    machine.put(f"{CARD}/queues/tx-0", xps_cpus="00000000,000000f0")

    assert use("shell", script) == {f"{CARD}/queues/tx-1/xps_cpus"}


def test_a_setting_that_matches_nothing_fails_the_script(machine, export, run_script):
    script = export("shell", *BEST_KNOWN, "--only", "turbo,apst")
    shutil.rmtree(machine.root / CPU / "intel_pstate")

    ran = run_script(script)

    assert ran.returncode == 1
    assert ran.stderr == "Turbo was not set: nothing on this machine takes it.\n"
    assert machine.read("sys/class/nvme/nvme0/power/pm_qos_latency_tolerance_us") == "0"


@pytest.mark.parametrize("daemon", ["power-profiles-daemon", "tuned-ppd"])
def test_the_script_leaves_the_governor_to_a_power_daemon(machine, export, use, daemon):
    script = export("shell", "--only", "governor,apst")
    machine.put(f"sys/fs/cgroup/system.slice/{daemon}.service")

    assert names_in(use("shell", script)) == {"pm_qos_latency_tolerance_us"}


@pytest.mark.parametrize(
    "options",
    [
        *(("--profile", name) for name in profiles.PROFILES if name != "memory-drive"),
        (*BEST_KNOWN, "--also", DRASTIC),
        ("--profile", "throughput", "--drive", "nvme1"),
    ],
    ids=" ".join,
)
def test_switching_tuned_off_puts_everything_back(machine, export, options):
    swap_on_second_drive(machine)
    before = machine.state()
    tuned = MadeUpTuned(machine)

    tuned.apply(export("tuned", *options))
    assert machine.state() != before
    tuned.switch_off()

    assert machine.state() == before


def test_tuned_edits_the_boot_only_when_named_and_with_one_poll_queue(export):
    assert "bootloader" not in read_profile(export("tuned", *BEST_KNOWN))

    named = read_profile(export("tuned", *BEST_KNOWN, "--also", "polling"))

    assert list(named["bootloader"].values()) == ["nvme.poll_queues=1"]


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--also", "governor"), 2, "not one that needs --also"),
        (("--profile", "spdk", "--only", "irq-isolation"), 3, "empty"),
        (("--profile", "tcp-host", "--only", "nic-coalescing"), 3, "Use the shell export"),
    ],
)
def test_an_export_that_cannot_be_made_is_explained(nvmetune, machine, options, status, words):
    refused = nvmetune("export", "tuned", *options, host=machine.host())

    assert (refused.status, refused.out) == (status, "")
    assert words in refused.err
