"""The helper's methods as plain functions. One client serves one thread."""

import json
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from nvmetune.bus.channel import HOW_TO_INSTALL, Channel
from nvmetune.errors import HelperMismatch
from nvmetune_core import __version__, errors, facts, interface
from nvmetune_core.fabric import Connection, Export
from nvmetune_core.facts import Fact
from nvmetune_core.fio.load import PlacedStream
from nvmetune_core.fio.program import FioProgram
from nvmetune_core.keyed import to_variants
from nvmetune_core.machine.energy import EnergyCounter
from nvmetune_core.machine.programs_io import Moved, Process
from nvmetune_core.records import (
    BlockRequest,
    DrivePart,
    DriveRequest,
    JobState,
    KeptChange,
    Lifetime,
    Notice,
    NoticeId,
    ProcessExit,
    Setting,
    SettingState,
    StartedLoad,
    Status,
    SwapOrder,
    Undone,
    UndoOutcome,
)
from nvmetune_core.spdk.parts import Part, Spdk
from nvmetune_core.subjects import MACHINE, Subject
from nvmetune_core.tunables.tunable import Change

T = TypeVar("T")
#: Those whose helpers give only the number of their interface.
_EARLY_RELEASES = {1: "0.1.0", 2: "0.2.0"}


class HelperClient:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self._stop: threading.Event | None = None

    def __enter__(self) -> "HelperClient":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @classmethod
    def checked(cls, channel: Channel) -> "HelperClient":
        """A plan is shown from our catalog and written from the helper's, so they must be one."""
        client = cls(channel)
        try:
            number, *release = client.call("GetVersion")
            if number != interface.VERSION:
                raise _mismatch(number, release[0] if release else _EARLY_RELEASES.get(number, "?"))
        except BaseException:
            client.close()
            raise
        return client

    def close(self) -> None:
        """Ends the lease too, if there is one."""
        self.channel.close()

    def stop_when(self, stop: threading.Event) -> None:
        """Once it is set, a call that is making changes puts them back, and fails as STOPPED."""
        self._stop = stop

    def call(self, method: str, *arguments: Any) -> tuple[Any, ...]:
        return self.channel.call(method, arguments, self._stop)

    def status(self) -> Status:
        settings, kept, notices, is_changing = self.call("ReadStatus")
        return Status(
            [_setting(row) for row in settings],
            [_kept(row) for row in kept],
            [Notice(NoticeId(notice_id), about, text) for notice_id, about, text in notices],
            is_changing,
        )

    def host_view(self) -> dict[str, str]:
        return dict(self.call("GetHostView")[0])

    def fio(self) -> FioProgram:
        return FioProgram._make(self.call("GetFio"))

    def read_facts(
        self, fact: Fact[T], subjects: Iterable[Subject], may_prompt: bool = True
    ) -> dict[Subject, T]:
        answers = self.read_several_facts([(fact, each) for each in subjects], may_prompt)
        return {subject: value for (_, subject), value in answers.items()}

    def read_several_facts(
        self, questions: Sequence[tuple[Fact[Any], Subject]], may_prompt: bool = True
    ) -> dict[tuple[Fact[Any], Subject], Any]:
        """In one call, and so for one password."""
        rows = [(fact.id, subject) for fact, subject in questions]
        (answers,) = self.call("ReadFacts", rows, may_prompt)
        try:
            pairs = zip(questions, answers, strict=True)
            return {asked: asked[0].decode(json.loads(answer)) for asked, answer in pairs}
        except (ValueError, TypeError, LookupError):  # Another machine's helper can say anything.
            names = ", ".join(dict.fromkeys(fact.id for fact, _ in questions))
            raise errors.Failed(f"The helper gave {names} in an unknown form.") from None

    def drive_logs(
        self, wwids: Sequence[str], may_prompt: bool = True
    ) -> dict[str, tuple[bytes, bytes]]:
        logs = self.read_facts(facts.DRIVE_LOGS, map(Subject.drive, wwids), may_prompt)
        return {drive.wwid: pages for drive, pages in logs.items()}

    def energy(self) -> list[EnergyCounter]:
        return self.read_facts(facts.ENERGY, [MACHINE])[MACHINE]

    def apply(self, changes: Sequence[Change]) -> list[Setting]:
        return [_setting(row) for row in self.call("Apply", list(changes))[0]]

    def confirm_changes(self) -> None:
        self.call("ConfirmChanges")

    def undo(
        self,
        tunables: Sequence[str] = (),
        all_users: bool = False,
        hibernation_too: bool = False,
        *,
        subjects: Sequence[Subject] = (),
    ) -> list[UndoOutcome]:
        """The changes of these tunables to these subjects. An empty list leaves none out."""
        (rows,) = self.call("Undo", list(tunables), list(subjects), all_users, hibernation_too)
        return [_outcome(row) for row in rows]

    def turn_off_swap(self, path: str, hibernation_too: bool) -> None:
        self.call("TurnOffSwap", errors.printable(path, 1000), hibernation_too)

    def spdk(self) -> Spdk:
        return _spdk(self.call("GetSpdk"))

    def use_spdk(self, pieces_by_part: Mapping[str, Iterable[bytes]]) -> Spdk:
        self.call("BeginSpdk")
        for name, pieces in pieces_by_part.items():
            for piece in pieces:
                self.call("SendSpdkPart", name, piece)
        return _spdk(self.call("FinishSpdk"))

    def start_watch(self) -> str:
        """Returns why no latencies are traced, if so."""
        return str(self.call("StartWatch")[0])

    def read_trace(self) -> tuple[str, bool]:
        text, has_ended = self.call("ReadTrace")
        return text, has_ended

    def read_programs(self) -> dict[int, tuple[Moved, Process]]:
        rows = json.loads(self.call("ReadPrograms")[0])
        return {pid: (Moved(*moved), Process(*process)) for pid, moved, process in rows}

    def read_open_disks(self, pid: int) -> list[str]:
        return list(self.call("ReadOpenDisks", pid)[0])

    def stop_watch(self) -> str:
        return str(self.call("StopWatch")[0])

    def acquire_lease(
        self,
        drives: Sequence[DriveRequest],
        workloads: Sequence[str],
        tunables: Sequence[str] = (),
        blocks: Sequence[BlockRequest] = (),
    ) -> None:
        self.call("AcquireLease", list(drives), list(workloads), list(tunables), list(blocks))

    def release_lease(self) -> None:
        self.call("ReleaseLease")

    def set_lease_changes(self, changes: Sequence[Change]) -> None:
        self.call("SetLeaseChanges", list(changes))

    def keep_lease_changes(self, changes: Sequence[Change]) -> None:
        self.call("KeepLeaseChanges", list(changes))

    def lift_changes(self, changes: Sequence[Change]) -> None:
        self.call("LiftChanges", list(changes))

    def describe_drive(self, wwid: str) -> list[DrivePart]:
        return [DrivePart._make(row) for row in self.call("DescribeDrive", wwid)[0]]

    def confirm_drive(self, wwid: str, serial: str) -> None:
        self.call("ConfirmDrive", wwid, errors.printable(serial, 200))

    def blank_share(self, wwid: str) -> float:
        return self.blank_share_of(Subject.drive(wwid))

    def blank_share_of(self, device: Subject) -> float:
        return float(self.call("SampleBlankShare", device)[0])

    def choose_window(self, device: Subject, window_bytes: int, most_blank_share: float) -> float:
        return float(self.call("ChooseWindow", device, window_bytes, most_blank_share)[0])

    def discard(self, wwid: str, offset: int, length: int) -> None:
        self.call("Discard", wwid, offset, length)

    def clear_next(self, wwid: str, length: int) -> None:
        self.call("ClearNext", wwid, length)

    def open_layers(self, wwid: str, top: str, window_bytes: int) -> float:
        return float(self.call("OpenLayers", wwid, top, window_bytes)[0])

    def bind_for_spdk(self, wwids: Sequence[str], allow_uio: bool) -> str:
        return str(self.call("BindForSpdk", list(wwids), allow_uio)[0])

    def rebind_for_polling(self, wwid: str, queues: int) -> None:
        self.call("RebindForPolling", wwid, queues)

    def make_swap(self, order: SwapOrder) -> None:
        self.call("MakeSwap", order._replace(file_bytes=min(order.file_bytes, 2**64 - 1)))

    def prepare_fabric(self, role: str) -> bool:
        return bool(self.call("PrepareFabric", role)[0])

    def export(self, export: Export) -> None:
        subsystems = [each._replace(wwids=list(each.wwids)) for each in export.subsystems]
        self.call("Export", export._replace(subsystems=subsystems, cpus=list(export.cpus)))

    def target_work_s(self) -> float:
        return float(self.call("ReadTargetWork")[0])

    def connect_namespaces(self, connection: Connection) -> list[Subject]:
        attachments = [a._replace(block_sizes=list(a.block_sizes)) for a in connection.attachments]
        (rows,) = self.call("Connect", connection._replace(attachments=attachments))
        return [Subject.parse(kind, identifier) for kind, identifier in rows]

    def disconnect(self) -> None:
        self.call("Disconnect")

    def start_load(self, load: Sequence[PlacedStream]) -> StartedLoad:
        for stream, _ in load:
            stream.check()  # The bus could not carry a number that is far out of bounds.
        rows = [(to_variants(stream), list(subjects)) for stream, subjects in load]
        return StartedLoad._make(self.call("StartLoad", rows))

    def read_job(self, job: int, seen: int) -> JobState:
        """Waits a quarter of a second at most for more reports than `seen`."""
        reports, newest, exits = self.call("ReadJob", job, seen)
        return JobState(reports, newest, ProcessExit._make(exits[0]) if exits else None)

    def stop_job(self, job: int) -> ProcessExit:
        return ProcessExit._make(self.call("StopJob", job)[0])


def _setting(row: Sequence[Any]) -> Setting:
    setting = Setting._make(row)
    return setting._replace(
        subject=Subject.parse(*setting.subject),
        lifetime=Lifetime(setting.lifetime),
        state=SettingState(setting.state),
    )


def _kept(row: Sequence[Any]) -> KeptChange:
    kept = KeptChange._make(row)
    return kept._replace(subject=Subject.parse(*kept.subject))


def _outcome(row: Sequence[Any]) -> UndoOutcome:
    undone = UndoOutcome._make(row)
    return undone._replace(subject=Subject.parse(*undone.subject), outcome=Undone(undone.outcome))


def _spdk(reply: tuple[Any, ...]) -> Spdk:
    version, parts = reply
    return Spdk(version, [Part._make(row) for row in parts])


def _mismatch(number: int, release: str) -> HelperMismatch:
    theirs = errors.printable(release)
    ours = __version__
    if theirs == ours:  # Two checkouts of one release.
        theirs += f" (interface {number})"
        ours += f" (interface {interface.VERSION})"
    helper_is_newer = number > interface.VERSION
    step = HOW_TO_INSTALL.replace("Install it", "Update it")
    if helper_is_newer:
        step = "Upgrade nvmetune to the helper's version."
    return HelperMismatch(
        f"The root helper is version {theirs}, and this nvmetune is {ours}. They work together "
        f"only at the same version. What the helper has changed stays in force. {step}",
        helper_version=theirs,
        app_version=ours,
        helper_is_newer=helper_is_newer,
    )
