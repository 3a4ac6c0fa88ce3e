"""The plan as a shell script and as a TuneD profile."""

import configparser
import subprocess


def test_the_shell_export_settles_the_checklist_when_run(nvmetune, machine):
    only = "governor,turbo,p-states,c-states,smt,scheduler,apst,aspm"
    script = nvmetune("export", "shell", "--root", machine.root, "--only", only).out
    moved = script.replace(" /sys/", f" {machine.root}/sys/")
    assert moved.count("/sys/") == moved.count(f"{machine.root}/sys/")

    subprocess.run(["sh", "-c", moved], check=True)

    assert (
        nvmetune("apply", "--dry-run", "--json", "--root", machine.root, "--only", only).json[
            "changes"
        ]
        == []
    )


def test_the_tuned_export_is_a_profile(nvmetune, machine):
    profile = configparser.ConfigParser(delimiters="=", interpolation=None)

    profile.read_string(nvmetune("export", "tuned", "--root", machine.root).out)

    assert profile["sysfs"]["/sys/class/nvme/nvme*/nvme*n*/queue/scheduler"] == "none"
    assert profile["bootloader"]["cmdline_nvmetune"] == "nvme.poll_queues=2"
