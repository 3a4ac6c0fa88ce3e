"""Applies a TuneD profile to a made-up machine, and switches it off, in TuneD's order.

Sections are restored from the last to the first. The lines of `sysfs` and `sysctl` are restored
from the first to the last.
"""

import configparser
import re
import subprocess

from tests.support.machines import CPU
from tests.support.made_up_kernel import MadeUpKernel

_THP = "sys/kernel/mm/transparent_hugepage"
_FILES_OF_OPTIONS = {
    "governor": f"{CPU}/cpufreq/policy*/scaling_governor",
    "no_turbo": f"{CPU}/intel_pstate/no_turbo",
    "pm_qos_resume_latency_us": f"{CPU}/cpu[0-9]*/power/pm_qos_resume_latency_us",
    "transparent_hugepages": f"{_THP}/enabled",
    "transparent_hugepage.defrag": f"{_THP}/defrag",
}
_NOT_SETTINGS = ("type", "force_latency", "dynamic", "devices_udev_regex")


def moved_into(machine, commands):
    """Shell commands, with every path of the kernel's made the made-up machine's."""
    moved = re.sub(r" /(sys|proc)/", rf" {machine.root}/\1/", commands)
    assert not re.search(r"(?<![\w/])/(sys|proc)/", moved), "A path would reach this machine."
    return moved


def read_profile(text):
    profile = configparser.ConfigParser(delimiters="=", interpolation=None)
    profile.optionxform = str
    profile.read_string(text)
    return profile


class MadeUpTuned:
    def __init__(self, machine):
        self._machine = machine
        self._kernel = MadeUpKernel(str(machine.root))
        self._originals = []

    def apply(self, text):
        for name, section in read_profile(text).items():
            plugin = section.get("type", name)
            if plugin in ("DEFAULT", "main", "service", "bootloader"):
                continue
            self._originals.append({})
            for option, value in section.items():
                if option not in _NOT_SETTINGS:
                    self._set(self._files(plugin, section, option), self._expanded(value))

    def switch_off(self):
        while self._originals:
            for path, value in self._originals.pop().items():
                self._write(path, value)

    def _files(self, plugin, section, option):
        root = self._machine.root
        if plugin == "disk":
            disks = (disk.resolve() for disk in root.glob("sys/block/*"))
            wanted = re.compile(section["devices_udev_regex"])
            return [disk / "queue/scheduler" for disk in disks if wanted.search(f"DEVPATH={disk}")]
        if plugin == "sysctl":
            return root.glob(f"proc/sys/{option.replace('.', '/')}")
        return root.glob(option.lstrip("/") if plugin == "sysfs" else _FILES_OF_OPTIONS[option])

    def _expanded(self, value):
        command = re.fullmatch(r"\$\{f:strip:\$\{f:exec:sh:-c:((?:[^:{}]|\\:)*)\}\}", value)
        if not command:
            return value
        moved = moved_into(self._machine, command[1].replace(r"\:", ":"))
        return subprocess.check_output(["sh", "-c", moved], text=True).strip()

    def _set(self, files, value):
        for file in sorted(files):
            path = f"/{file.resolve().relative_to(self._machine.root)}"
            original = re.sub(r".*\[(.+)\].*", r"\1", self._kernel.read(path))
            self._originals[-1][path] = original
            if not value.startswith(">"):
                self._write(path, value)
            elif int(value[1:]) > int(original):
                self._write(path, value[1:])

    def _write(self, path, value):
        if self._kernel.read(path) != value:
            self._kernel.write(path, value)
