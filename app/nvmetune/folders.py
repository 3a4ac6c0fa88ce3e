"""Where the user's own files live, and how they are written."""

import os
from collections.abc import Iterable

from nvmetune.errors import BadInput
from nvmetune_core.durable import replace_file
from nvmetune_core.errors import Failed, cause


def _base(variable: str, default: str) -> str:
    given = os.environ.get(variable, "")
    return os.path.join(given if os.path.isabs(given) else os.path.expanduser(default), "nvmetune")


def results_folder() -> str:
    return os.path.join(_base("XDG_DATA_HOME", "~/.local/share"), "results")


def conditioning_file() -> str:
    return os.path.join(_base("XDG_DATA_HOME", "~/.local/share"), "preconditioning.json")


def cache_home() -> str:
    return os.path.realpath(os.path.dirname(_base("XDG_CACHE_HOME", "~/.cache")))


def runs_folder() -> str:
    return os.path.join(_base("XDG_STATE_HOME", "~/.local/state"), "runs")


def spdk_file() -> str:
    return os.path.join(_base("XDG_CONFIG_HOME", "~/.config"), "spdk.json")


def settings_file() -> str:
    return os.path.join(_base("XDG_CONFIG_HOME", "~/.config"), "settings.json")


def check_output(path: str) -> None:
    """Finds out before a long run, not after it, that its output has nowhere to go."""
    real = os.path.realpath(path)
    folder = os.path.dirname(real)
    if not path or os.path.isdir(real) or path.endswith("/"):
        raise BadInput(f"'{path}' is a folder, not a file. Add a file name.")
    if os.path.exists(real) and not os.path.isfile(real):
        raise BadInput(f"'{path}' is not a regular file. Choose another name.")
    if not os.path.isdir(folder):
        raise BadInput(f"The folder {folder} does not exist. Create it, or choose another.")
    if not os.access(folder, os.W_OK | os.X_OK) or (
        os.path.exists(real) and not os.access(real, os.W_OK)
    ):
        raise BadInput(f"You may not write {path}. Choose another place.")


def check_apart(outputs: Iterable[str | None], inputs: Iterable[str | None] = ()) -> None:
    """No output may replace another, or a file that it is made from."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if (real := os.path.realpath(path)) in taken:
            raise BadInput(f"'{path}' is named twice, and would be replaced. Choose another name.")
        taken.add(real)


def write_output(path: str, content: bytes) -> None:
    """An existing file stays whole, and keeps its permissions, unless the new one is complete."""
    check_output(path)
    real = os.path.realpath(path)
    try:
        replace_file(real, content, os.stat(real).st_mode & 0o777 if os.path.exists(real) else None)
    except OSError as error:
        raise Failed(
            f"{path} could not be written: {cause(error)}. Choose another place."
        ) from None
