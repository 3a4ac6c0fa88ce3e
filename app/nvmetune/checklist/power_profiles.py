"""All that a power daemon changes when it is asked for its Performance profile."""

import configparser
import contextlib

from nvmetune_core.errors import printable
from nvmetune_core.machine.power_daemons import TUNED_PPD
from nvmetune_core.system import System

_PROFILE_FOLDERS = (
    "/etc/tuned/profiles",
    "/etc/tuned",
    "/usr/lib/tuned/profiles",
    "/usr/lib/tuned",
)
_NO_SETTINGS = ("main", "variables")
_INSTANCE_KEYS = ("type", "devices", "enabled", "replace", "priority")


def cost_of_hold(system: System, daemon: str) -> str:
    lead = "More power and heat, and shorter battery life."
    if daemon != TUNED_PPD:
        return (
            f"{lead} {daemon} sets the CPU's energy preference and bias, on AMD its governor, "
            "boost and lowest frequency too, and the firmware's profile for fans and power limits."
        )
    mapping = _read(system, "/etc/tuned/ppd.conf")
    profile = mapping.get("profiles", "performance", fallback="throughput-performance")
    settings = _settings_of(system, profile, seen=set())
    listed = ", ".join(f"{name}={value}" for name, value in settings.items())
    sets = f"which sets {listed}" if listed else "whose settings cannot be read from here"
    return printable(f"{lead} TuneD switches to its profile {profile}, {sets}.", 1500)


def _settings_of(system: System, profile: str, seen: set[str]) -> dict[str, str]:
    files = (f"{folder}/{profile}/tuned.conf" for folder in _PROFILE_FOLDERS)
    if profile in seen or not (path := next(filter(system.exists, files), None)):
        return {}
    seen.add(profile)
    sections = _read(system, path)
    settings: dict[str, str] = {}
    for included in filter(None, sections.get("main", "include", fallback="").split(",")):
        settings |= _settings_of(system, included.strip(), seen)
    for name in sections.sections():
        options = sections[name]
        is_for_some_cpus = any(key.endswith("_regex") for key in options)
        if name not in _NO_SETTINGS and not is_for_some_cpus:
            settings |= {key: options[key] for key in options if key not in _INSTANCE_KEYS}
    return settings


def _read(system: System, path: str) -> configparser.ConfigParser:
    sections = configparser.ConfigParser(delimiters="=", interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        sections.read_string(system.read(path) or "")
    return sections
