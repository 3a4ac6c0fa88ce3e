"""The Undo button: the user's own changes go at once, and what else there is goes if they agree."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from nvmetune.gui import dialogs
from nvmetune.gui.state import WindowState
from nvmetune.gui.widgets import Banner, label
from nvmetune.tuning.changes import others_lines, undo_lines
from nvmetune_core.records import Undone, UndoOutcome

_ALL_BACK = "The settings are back as they were."
_NOT_ALL = "Not everything was put back"
_WITHOUT_THE_SWAP = "Without it, the machine cannot hibernate until you give it other swap."


class _Aftermath(NamedTuple):
    outcomes: list[UndoOutcome]
    lines: list[str]
    #: What other users have changed.
    others: list[str]

    @property
    def failed(self) -> bool:
        return any(each.outcome == Undone.FAILED for each in self.outcomes)


def undo(
    state: WindowState,
    window: QWidget,
    all_users: bool = False,
    hibernation_too: bool = False,
    tunables: Sequence[str] = (),
) -> None:
    """With no `tunables`, all go back."""
    again = partial(undo, state, window, tunables=tunables)

    def work() -> _Aftermath:
        with state.host.helper() as helper:
            outcomes = helper.undo(tunables, all_users=all_users, hibernation_too=hibernation_too)
            status = helper.status()
        machine = state.host.machine()
        others = [] if all_users else others_lines(machine, status, tunables)
        return _Aftermath(outcomes, undo_lines(machine, outcomes), others)

    def report(undone: _Aftermath) -> None:
        if any(each.hibernated_to for each in undone.outcomes):
            ask_about_hibernation(undone)
        elif undone.others:
            ask_about_others(undone)
        elif all(each.outcome == Undone.RESTORED and not each.reason for each in undone.outcomes):
            back = "The setting is back as it was." if tunables else _ALL_BACK
            state.told.emit(back, "good")
        else:
            title = _NOT_ALL if undone.failed else "Undone"
            dialogs.report(window, title, *map(label, undone.lines))

    def ask_about_hibernation(undone: _Aftermath) -> None:
        body = [*map(label, undone.lines), Banner(_WITHOUT_THE_SWAP, "bad")]
        title = "Remove the swap that this machine hibernates to?"
        dialog = dialogs.Dialog(window, title, body, "Remove it all the same")
        dialog.accepted.connect(partial(again, all_users, hibernation_too=True))
        if undone.others:
            # Posted, so that it is dropped where the window's closing rejected the dialog.
            dialog.rejected.connect(lambda: state.worker.post(partial(ask_about_others, undone)))
        dialog.open()

    def ask_about_others(undone: _Aftermath) -> None:
        title = _NOT_ALL if undone.failed else "Other users have changes of their own"
        body = [*map(label, undone.lines), *map(Banner, undone.others)]
        dialogs.confirm(window, title, body, "Undo theirs too", partial(again, all_users=True))

    state.act("Undoing", work, report)
