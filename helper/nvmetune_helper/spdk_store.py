"""The SPDK that root may run: our copy of a user's build, or else an installed one."""

import os
import shutil
import threading

from nvmetune_core.errors import Failed, InvalidRequest, Refused, cause, printable
from nvmetune_core.spdk import parts
from nvmetune_core.spdk.parts import FIO_ENGINES, PLACES, Part, Spdk
from nvmetune_core.system import System, only_root_can_change
from nvmetune_helper.answers import MayRun
from nvmetune_helper.elf import loads_of
from nvmetune_helper.journal import STATE_FOLDER
from nvmetune_helper.programs import Programs

_FOLDER = f"{STATE_FOLDER}/spdk-1"  # The number is the version of its layout.
_LARGEST_BYTES = 1 << 30


class SpdkStore:
    def __init__(self, system: System, programs: Programs) -> None:
        self._system = system
        self._programs = programs
        self._folder = system.path(_FOLDER)
        self._draft = f"{self._folder}.new"
        #: The bus name of the authorised caller who is filling the draft.
        self.sender: str | None = None
        #: What the files themselves say. Reading them through takes a while.
        self._inspected: Spdk | None = None
        self._lock = threading.RLock()

    def describe(self, may_run: MayRun) -> Spdk:
        with self._lock:
            paths = self._paths()
            if self._inspected is None:
                version = next(filter(None, map(parts.version_in, paths.values())), "unknown")
                found = [Part(name, self._problem(path)) for name, path in paths.items()]
                self._inspected = Spdk(version if paths else "", found)
            problems = dict(self._inspected.parts)
            for name, engine in FIO_ENGINES.items():
                if name in paths and problems.get(name) == "":
                    problems[name] = self._programs.why_fio_refuses(engine, paths[name], may_run)
            return Spdk(self._inspected.version, [Part(*each) for each in problems.items()])

    def program(self, name: str) -> str:
        """For a lease's owner."""
        if problem := self.describe(may_run=lambda: True).problem_with(name):
            raise Refused(f"{name} cannot be used. {problem}")
        return self._paths()[parts.part_for(name)]

    def begin(self, sender: str) -> None:
        with self._lock:
            shutil.rmtree(self._draft, ignore_errors=True)
            self.sender = None
            try:
                os.makedirs(self._draft, 0o700)
            except OSError as error:
                raise _not_copied(error) from None
            self.sender = sender

    def append(self, sender: str, name: str, piece: bytes) -> None:
        with self._lock:
            self._require(sender)
            if name not in PLACES:
                raise InvalidRequest(f"SPDK's parts are: {', '.join(PLACES)}.")
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            try:
                with open(os.open(f"{self._draft}/{name}", flags, 0o700), "ab") as copy:
                    if copy.tell() + len(piece) > _LARGEST_BYTES:
                        raise InvalidRequest(f"{name} must be a file of under 1 GiB.")
                    copy.write(piece)
                    copy.flush()
                    os.fsync(copy.fileno())
            except OSError as error:
                self.abandon(sender)
                raise _not_copied(error) from None

    def finish(self, sender: str) -> None:
        with self._lock:
            self._require(sender)
            self._inspected = None
            try:
                names = sorted(os.listdir(self._draft))
                for name in names:
                    if problem := _why_untrusted(f"{self._draft}/{name}"):
                        raise Refused(f"{name} was not taken. {problem}")
                _check_version([f"{self._draft}/{name}" for name in names])
                shutil.rmtree(self._folder, ignore_errors=True)
                if names:
                    os.rename(self._draft, self._folder)
            except OSError as error:
                raise _not_copied(error) from None
            finally:
                self.abandon(sender)

    def abandon(self, sender: str) -> None:
        with self._lock:
            if self.sender == sender:
                self.sender = None
                shutil.rmtree(self._draft, ignore_errors=True)

    def _require(self, sender: str) -> None:
        if self.sender != sender:
            raise Refused("The caller has not begun to hand over a build of SPDK.")

    def _paths(self) -> dict[str, str]:
        own = {
            name: f"{self._folder}/{name}" for name in self._system.names(_FOLDER) if name in PLACES
        }
        installed = (parts.find_parts(self._system.path(prefix)) for prefix in parts.PREFIXES)
        return own or next(filter(None, installed), {})

    def _problem(self, path: str) -> str:
        if not path.startswith(self._folder) and not _is_roots(path):
            return f"Others than root can change {path}."
        version = parts.version_in(path)
        if version and not parts.is_supported(version):
            return f"It is version {version}, and nvmetune needs 24.09 or later."
        return _why_untrusted(path)


def _not_copied(error: OSError) -> Failed:
    return Failed(f"SPDK could not be copied to {STATE_FOLDER}: {cause(error)}.")


def _check_version(paths: list[str]) -> None:
    versions = set(filter(None, map(parts.version_in, paths)))
    if paths and not versions:
        raise Refused("These files name no SPDK version, so they are not SPDK's programs.")
    if too_old := sorted(version for version in versions if not parts.is_supported(version)):
        raise Refused(f"This is SPDK {too_old[0]}. Build 24.09 or later.")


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
    by_path = [library for library in libraries if "/" in library]
    for place in folders + by_path:
        if not _is_roots(place):
            return (
                f"It loads libraries from '{printable(place, 200)}', which others than root can "
                "change. Build SPDK without --with-shared, or install it as root."
            )
    return ""
