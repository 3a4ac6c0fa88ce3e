"""The SPDK that root may run: our copy of a user's build, or else an installed one."""

import os
import shutil
import stat
import subprocess
from collections.abc import Mapping

from nvmetune_core.errors import Failed, InvalidRequest, Refused, cause, printable
from nvmetune_core.spdk import parts
from nvmetune_core.spdk.parts import FIO_ENGINES, PLACES, Part, Spdk
from nvmetune_core.system import CLEAN_ENVIRONMENT, System, only_root_can_change, trusted_program
from nvmetune_helper.elf import loads_of
from nvmetune_helper.journal import STATE_FOLDER

_FOLDER = f"{STATE_FOLDER}/spdk-1"  # The number is the version of its layout.
_LARGEST_BYTES = 1 << 30
_PROBE_TIMEOUT_S = 60


class SpdkStore:
    def __init__(self, system: System) -> None:
        self._system, self._folder = system, system.path(_FOLDER)
        self._described: Spdk | None = None

    def describe(self) -> Spdk:
        if self._described is None:
            paths = self._paths()
            version = next(filter(None, map(parts.version_in, paths.values())), "unknown")
            found = [Part(name, self._problem(name, path)) for name, path in paths.items()]
            self._described = Spdk(version if paths else "", found)
        return self._described

    def program(self, name: str) -> str:
        if problem := self.describe().problem_with(name):
            raise Refused(f"{name} cannot be used. {problem}")
        return self._paths()[name]

    def replace(self, descriptors: Mapping[str, int]) -> Spdk:
        """Checks the copies, never the originals, which their owner can still change."""
        draft, self._described = f"{self._folder}.new", None
        shutil.rmtree(draft, ignore_errors=True)
        try:
            os.makedirs(draft, 0o700)
            for name, descriptor in descriptors.items():
                _copy(name, descriptor, f"{draft}/{name}")
                if problem := _why_untrusted(f"{draft}/{name}"):
                    raise Refused(f"{name} was not taken. {problem}")
            _check_version([f"{draft}/{name}" for name in descriptors])
            shutil.rmtree(self._folder, ignore_errors=True)
            if descriptors:
                os.rename(draft, self._folder)
        except OSError as error:
            raise Failed(f"SPDK could not be copied to {STATE_FOLDER}: {cause(error)}.") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return self.describe()

    def _paths(self) -> dict[str, str]:
        own = {
            name: f"{self._folder}/{name}" for name in self._system.names(_FOLDER) if name in PLACES
        }
        installed = (parts.find_parts(self._system.path(prefix)) for prefix in parts.PREFIXES)
        return own or next(filter(None, installed), {})

    def _problem(self, name: str, path: str) -> str:
        if not path.startswith(self._folder) and not _is_roots(path):
            return f"Others than root can change {path}."
        version = parts.version_in(path)
        if version and not parts.is_supported(version):
            return f"It is version {version}, and nvmetune needs 24.09 or later."
        return _why_untrusted(path) or (_why_fio_refuses(name, path) if name in FIO_ENGINES else "")


def check_names(names: list[str]) -> None:
    if len(set(names)) < len(names) or not set(names) <= set(PLACES):
        raise InvalidRequest(f"SPDK's parts are, each at most once: {', '.join(PLACES)}.")


def _copy(name: str, descriptor: int, path: str) -> None:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_BYTES:
        raise InvalidRequest(f"{name} must be a regular file of under 1 GiB.")
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o700), "wb") as copy:
        for offset in range(0, status.st_size, 1 << 20):
            copy.write(os.pread(descriptor, 1 << 20, offset))
        copy.flush()
        os.fsync(copy.fileno())


def _check_version(paths: list[str]) -> None:
    versions = set(filter(None, map(parts.version_in, paths)))
    if paths and not versions:
        raise Refused("These files name no SPDK version, so they are not SPDK's programs.")
    for version in (version for version in versions if not parts.is_supported(version)):
        raise Refused(f"This is SPDK {version}. Build 24.09 or later.")


def _is_roots(path: str) -> bool:
    """The way to it too. A folder that is missing could be made by whoever owns its parent."""
    if not path.startswith("/") or "$" in path or ".." in path.split("/"):
        return False
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.path.exists(path) and all(map(only_root_can_change, (path, os.path.realpath(path))))


def _why_untrusted(path: str) -> str:
    try:
        with open(path, "rb") as file:
            libraries, folders = loads_of(file)
    except ValueError:
        return "It is not a program for this machine."
    for place in (*folders, *(library for library in libraries if "/" in library)):
        if not _is_roots(place):
            return (
                f"It loads libraries from '{printable(place, 200)}', which others than root can "
                "change. Build SPDK without --with-shared, or install it as root."
            )
    return ""


def _why_fio_refuses(name: str, plugin: str) -> str:
    """A plugin fits only the fio that it was built against."""
    try:
        done = subprocess.run(
            [trusted_program("fio"), f"--enghelp={FIO_ENGINES[name]}"],
            env=CLEAN_ENVIRONMENT | {"LD_PRELOAD": plugin},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PROBE_TIMEOUT_S,
            check=False,
        )
    except (Refused, subprocess.TimeoutExpired) as error:
        return str(error)
    if not done.returncode:
        return ""
    said = (done.stderr + done.stdout).decode(errors="replace").strip().partition("\n")[0]
    return (
        f"This fio does not take it ({printable(said, 200)}). Build SPDK against this fio's source."
    )
