"""Commands for the user to run, as advice shows them. nvmetune runs none of them."""

import shlex

from nvmetune.machine.look.model import Layer, Look

#: cryptsetup's option for each of dm-crypt's flags.
_CRYPT_OPTIONS = {
    "allow_discards": "--allow-discards",
    "same_cpu_crypt": "--perf-same_cpu_crypt",
    "submit_from_crypt_cpus": "--perf-submit_from_crypt_cpus",
    "high_priority": "--perf-high_priority",
    "no_read_workqueue": "--perf-no_read_workqueue",
    "no_write_workqueue": "--perf-no_write_workqueue",
}


def shown(*words: str) -> str:
    return f"`{shlex.join(words)}`"


def as_root(*words: str) -> str:
    return shown("sudo", *words)


def writing(value: str, path: str) -> str:
    return f"`{shlex.join(['echo', value])} | {shlex.join(['sudo', 'tee', path])}`"


def applying(look: Look, finding_id: str) -> str:
    return shown("nvmetune", "apply", "--target", look.path, "--only", finding_id)


def refreshing(volume: Layer, *added: str) -> str | None:
    """Any flag that is left out would be lost, so it is None unless those in force are known.

    Only LUKS is offered: a plain volume would take a mistyped passphrase, and garble the data.
    """
    if not volume.crypt or volume.crypt_type not in ("LUKS1", "LUKS2"):
        return None
    flags = {*volume.crypt.flags, *added}
    options = [option for flag, option in _CRYPT_OPTIONS.items() if flag in flags]
    return as_root("cryptsetup", "refresh", *options, "--", volume.volume_name)


def how_a_refresh_lasts(volume: Layer) -> str:
    if volume.crypt_type == "LUKS2":
        return "It lasts until the volume is closed; add `--persistent` to store it in the header."
    return "It lasts until the volume is closed; /etc/crypttab can set it at each start."
