"""`doctor`: what a bug report needs. It holds no name, path, serial number or address."""

import os
import platform
import shutil
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from importlib import metadata

from nvmetune import outputs, spdk
from nvmetune.bundle.file import BUNDLE
from nvmetune.bundle.making import make_bundle
from nvmetune.checklist import profiles
from nvmetune.cli import exits, views
from nvmetune.cli.streams import print_json, tell
from nvmetune.errors import HelperMismatch, HelperMissing
from nvmetune.files import shell_word
from nvmetune.flatpak import is_flatpak
from nvmetune.host import Host
from nvmetune.results import library
from nvmetune.tuning.choice import default_profile
from nvmetune_core import __version__
from nvmetune_core.errors import Error
from nvmetune_core.system import SYSTEM_PATH

_LIBRARIES = ("PySide6-Essentials", "pyqtgraph", "numpy", "reportlab", "msgspec", "jeepney", "rich")
_PROGRAMS = ("pkexec", "pkttyagent", "systemd-run", "ssh", "ethtool", "tc", "dmsetup")


def doctor(options: Namespace, host: Host) -> int:
    if options.bundle is not None:
        outputs.check_output(options.bundle, BUNDLE, options.force)
    facts = _facts(host)
    if options.json:
        print_json({"format": 1, "facts": facts})
    else:
        views.show_table(("", ""), facts.items())
    if options.bundle is not None:
        outputs.write_output(options.bundle, make_bundle(host, facts), BUNDLE, force=options.force)
        tell(
            f"The bundle is in {shell_word(options.bundle)}. It is plain text, with stand-ins for "
            "names, folders and serial numbers."
        )
    return exits.DONE


def _facts(host: Host) -> dict[str, str]:
    machine = host.machine()
    summary = host.summary(machine)
    history = library.entries()
    unreadable = sum(1 for each in history if each.summary.problem)
    profile = default_profile(machine)
    findings = profiles.check(host, machine, profile, machine.drives)
    facts = {
        "nvmetune": f"{__version__} (Flatpak)" if is_flatpak() else __version__,
        "Python": f"{platform.python_version()} on {platform.machine()}",
        "System": _or_error(lambda: platform.freedesktop_os_release().get("PRETTY_NAME", "")),
        "Display": os.environ.get("XDG_SESSION_TYPE") or "none",
        "Libraries": ", ".join(
            f"{n} {_or_error(partial(metadata.version, n))}" for n in _LIBRARIES
        ),
        "Missing programs": ", ".join(name for name in _PROGRAMS if not _is_there(name)) or "none",
        **dict(summary.facts()),
        "Helper": _or_error(lambda: _helper(host)),
        "The helper's fio": _or_error(lambda: _helpers_fio(host)),
        "SPDK": _or_error(lambda: spdk.for_drives(host).version or "none"),
        "Results": f"{len(history)}, {unreadable} unreadable",
        "Profile": profile,
    }
    for drive in summary.drives:
        link = drive.link and drive.link.text
        about = drive.model, drive.firmware, drive.attachment, *drive.via, link
        if drive.problem:
            about += (drive.problem.brief,)
        facts[drive.name] = ", ".join(str(each) for each in about if each)
    for number, card in enumerate(summary.cards, 1):  # A card's name can hold its address.
        facts[f"Card {number}"] = f"{card.driver}, {card.speed}, MTU {card.mtu}"
    for status in dict.fromkeys(finding.status for finding in findings):
        ids = dict.fromkeys(finding.id for finding in findings if finding.status == status)
        facts[f"Findings: {status}"] = ", ".join(ids)
    return facts


def _helper(host: Host) -> str:
    try:
        with host.helper() as helper:
            status = helper.status()
    except HelperMismatch as mismatch:
        return f"version {mismatch.helper_version}, which is not this nvmetune's"
    except HelperMissing:
        return "not installed, or not reachable"
    changes = dict.fromkeys(f"{each.tunable} ({each.state})" for each in status.settings)
    notices = ", ".join(notice.id for notice in status.notices) or "none"
    return f"notices: {notices}; changed: {', '.join(changes) or 'nothing'}"


def _helpers_fio(host: Host) -> str:
    return host.helpers_fio().version if host.status() else "none"


def _is_there(program: str) -> bool:
    return bool(shutil.which(program) or shutil.which(program, path=SYSTEM_PATH))


def _or_error(read: Callable[[], str]) -> str:
    """Only the error's kind: its text can quote a path."""
    try:
        return read()
    except (Error, OSError, ImportError) as error:
        return type(error).__name__
