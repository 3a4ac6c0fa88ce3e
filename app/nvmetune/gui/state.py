"""What all four steps share: the machine as last seen, the user's choices, and the work in hand."""

import threading
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from nvmetune.checklist.root_facts import RootFacts
from nvmetune.errors import HelperMismatch, HelperMissing
from nvmetune.flatpak import is_flatpak
from nvmetune.gui.overview import Overview, look
from nvmetune.gui.settings import Settings, settings_file
from nvmetune.gui.work import Answer, Latest, Worker
from nvmetune.host import Host
from nvmetune.tuning.choice import Choice, guided_profile
from nvmetune_core.errors import Dismissed, Error, ErrorId

if TYPE_CHECKING:
    from nvmetune.bus.listener import ChangeListener

_DEVICE_FOLDERS = ("/sys/class/nvme", "/sys/block", "/sys/class/net")
_LOOK_FOR_DEVICES_MS = 2000


class WindowState(QObject):
    overview_changed = Signal(object)
    choice_changed = Signal()
    activity_changed = Signal()
    #: A message for the user, and its tone: good, note or bad.
    told = Signal(str, str)
    #: A button for the message that was last told: its text, and what it calls.
    offered = Signal(str, object)
    #: The box's figures of the chosen drive have been typed anew.
    rated_changed = Signal()
    test_wanted = Signal()

    def __init__(self, host: Host, parent: QObject) -> None:
        super().__init__(parent)
        self.host = host
        self.worker = Worker(self)
        self._settings_file = settings_file()
        self.settings, self.settings_problem = self._settings_file.read_or(Settings())
        self.overview: Overview | None = None
        self.root_facts: RootFacts | None = None
        self.all_drives = False
        #: Its profile and drives follow the overview. Its ticks outlast every fresh look.
        self.choice = Choice(profile=guided_profile())
        #: What is being done, in words. Only one thing is at a time.
        self.activity = ""
        #: Set to call the activity off. None for one that cannot be.
        self.stop: threading.Event | None = None
        self._looking = Latest(self.worker)
        self._devices = self._list_devices()
        # The kernel's own events do not reach a sandbox, and sysfs sends none to a watcher.
        watch = QTimer(self, interval=_LOOK_FOR_DEVICES_MS)
        watch.timeout.connect(self._look_for_devices)
        watch.start()
        self._listener: ChangeListener | None = None
        self._connecting = Latest(self.worker)
        listen = partial(host.listen_for_changes, partial(self.worker.post, self._on_changed))
        self._connecting.ask(listen, self._on_listening, self._on_failed_look)

    def _on_listening(self, listener: "ChangeListener | None") -> None:
        self._listener = listener
        self.activity_changed.emit()

    def _on_changed(self) -> None:
        """The helper has changed something, perhaps for a command in a terminal."""
        if not self.activity:  # An activity ends with a fresh look anyway.
            self.refresh()

    def close(self) -> None:
        self.worker.close()
        if self._listener:
            self._listener.close()
            self._listener = None

    @property
    def idle(self) -> bool:
        return not (self.activity or self._looking.pending or self._connecting.pending)

    def _list_devices(self) -> list[list[str]]:
        return [self.host.system.names(folder) for folder in _DEVICE_FOLDERS]

    def _look_for_devices(self) -> None:
        if self.idle and (devices := self._list_devices()) != self._devices:
            self._devices = devices
            self.refresh()

    def remember(self, **choices: str) -> None:
        for name, value in choices.items():
            setattr(self.settings, name, value)
        self._settings_file.save(self.settings)

    def rated_text(self, drive: str) -> str:
        return self.settings.rated.get(drive, "")

    def remember_rated(self, drive: str, text: str) -> None:
        if text != self.rated_text(drive):
            self.settings.rated[drive] = text
            self.remember()
            self.rated_changed.emit()

    def choose(self, **choices: str) -> None:
        self.remember(**choices)
        self.refresh()

    def set_choice(self, choice: Choice) -> None:
        """For ticks and persistence, which need no fresh look at the machine."""
        self.choice = choice
        self.choice_changed.emit()

    def refresh(self) -> None:
        work = partial(look, self.host, copy(self.settings), self.all_drives, self.root_facts)
        self._looking.ask(work, self._on_overview, self._on_failed_look)
        self.activity_changed.emit()

    def act(
        self,
        activity: str,
        work: Callable[[], Answer],
        on_done: Callable[[Answer], object],
        stop: threading.Event | None = None,
    ) -> threading.Thread:
        """Afterwards the machine is read again, since even a failure may have changed it."""

        def finish(call: Callable[[], object]) -> None:
            self.activity = ""
            self.stop = None
            self.refresh()
            call()

        self.activity = activity
        self.stop = stop
        self.told.emit("", "note")
        self.activity_changed.emit()
        return self.worker.start(
            work,
            lambda answer: finish(lambda: on_done(answer)),
            lambda error: finish(lambda: self.complain(error)),
        )

    def cancel(self) -> None:
        if self.stop:
            self.stop.set()
            self.activity = "Cancelling, and putting back what was changed"
            self.activity_changed.emit()

    def complain(self, error: Error) -> None:
        users_own_doing = isinstance(error, Dismissed) or error.id is ErrorId.STOPPED
        self.told.emit(str(error), "note" if users_own_doing else "bad")

    def _on_overview(self, overview: Overview) -> None:
        self.overview = overview
        checked = overview.checked
        self.choice = replace(
            self.choice, profile=checked.profile, drives=checked.drives, cards=checked.cards
        )
        self.announce()

    def announce(self) -> None:
        if self.overview:
            self.overview_changed.emit(self.overview)
        self.activity_changed.emit()

    def _on_failed_look(self, error: Error) -> None:
        self.complain(error)
        self.activity_changed.emit()

    @property
    def reboot_ticked(self) -> bool:
        """Whether a ticked finding changes how the machine boots."""
        if not self.overview:
            return False
        ticked = self.choice.ticked(self.overview.machine, self.overview.findings)
        return any(finding.needs_reboot for finding in ticked)

    @property
    def helper_missing(self) -> bool:
        """Also where there is one, but of another version."""
        return self.overview is not None and isinstance(self.overview.helper_error, HelperMissing)

    @property
    def mismatch(self) -> HelperMismatch | None:
        error = self.overview.helper_error if self.overview else None
        return error if isinstance(error, HelperMismatch) else None

    @property
    def can_install_helper(self) -> bool:
        """Never over a newer one, whose journal this release could not read."""
        if self.mismatch and self.mismatch.helper_is_newer:
            return False
        return self.helper_missing and not is_flatpak()
