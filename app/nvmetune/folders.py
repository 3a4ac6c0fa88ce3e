"""Where the user's own files live, and how they are written."""

import errno
import os

#: Stands in for a missing home folder. Nothing is under it, and not even root can write there.
_NO_HOME = os.devnull


def _base(variable: str, default: str) -> str:
    given = os.environ.get(variable, "")
    return os.path.join(given if os.path.isabs(given) else f"{_home()}/{default}", "nvmetune")


def _home() -> str:
    home = os.path.expanduser("~")
    is_there = os.environ.get("HOME") != "" and os.path.isabs(home) and os.path.isdir(home)
    return home.rstrip("/") if is_there else _NO_HOME


def is_in_a_missing_home(path: str) -> bool:
    return path.startswith(f"{_NO_HOME}/")


def results_folder() -> str:
    return os.path.join(_base("XDG_DATA_HOME", ".local/share"), "results")


def results_index_file() -> str:
    return os.path.join(_base("XDG_DATA_HOME", ".local/share"), "results-index.json")


def conditioning_file() -> str:
    return os.path.join(_base("XDG_DATA_HOME", ".local/share"), "preconditioning.json")


def schedulers_file() -> str:
    return os.path.join(_base("XDG_DATA_HOME", ".local/share"), "schedulers.json")


def tried_file() -> str:
    return os.path.join(_base("XDG_DATA_HOME", ".local/share"), "tried.json")


def cache_home() -> str:
    return os.path.realpath(os.path.dirname(_base("XDG_CACHE_HOME", ".cache")))


def runs_folder() -> str:
    return os.path.join(_base("XDG_STATE_HOME", ".local/state"), "runs")


def last_log_file() -> str:
    return os.path.join(_base("XDG_STATE_HOME", ".local/state"), "last-log.json")


def spdk_file() -> str:
    return os.path.join(_base("XDG_CONFIG_HOME", ".config"), "spdk.json")


def settings_file() -> str:
    return os.path.join(_base("XDG_CONFIG_HOME", ".config"), "settings.json")


def make_private(folder: str) -> None:
    """One of nvmetune's own. They hold serial numbers and paths, so no other user may look in."""
    if is_in_a_missing_home(folder):
        raise OSError(errno.ENOENT, "there is no home folder, since HOME names none that exists")
    os.makedirs(folder, 0o700, exist_ok=True)
    if os.stat(folder).st_mode & 0o077:
        os.chmod(folder, 0o700)
