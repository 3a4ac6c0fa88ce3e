"""Whatever the window asks of the root helper: each a question, the work, and a report."""

import queue
import threading
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QCheckBox, QComboBox, QWidget

from nvmetune import spdk
from nvmetune.bus.client import HelperClient
from nvmetune.checklist.asking_root import read_root_facts
from nvmetune.checklist.root_facts import RootFacts
from nvmetune.gui import dialogs
from nvmetune.gui.overview import Overview
from nvmetune.gui.state import WindowState
from nvmetune.gui.swap_dialog import SwapDialog
from nvmetune.gui.table_view import table_card
from nvmetune.gui.undoing import undo
from nvmetune.gui.widgets import STRETCH, Banner, Part, button, facts, frame, label, row
from nvmetune.present.headline import offer_lines
from nvmetune.results.offer import Offer
from nvmetune.tuning.changes import change_lines, kept_problems
from nvmetune.tuning.consent import POLLS_NOW, DriveContents, poll_at_once
from nvmetune.tuning.plan import Plan, title_of
from nvmetune.tuning.swap import SwapWish, leak_of, make_swap
from nvmetune.units import count, join_words
from nvmetune.use_case import UseCase
from nvmetune_core.machine.swap import SwapArea
from nvmetune_core.records import CONFIRM_WITHIN_S, KeptChange, Setting, SettingState
from nvmetune_core.spdk.parts import Spdk
from nvmetune_core.tunables.tunable import Change

_PASSWORD = "a password may be asked for"
_SAFE_TO_APPLY = (
    "None of this weakens the machine's security. Each value is recorded first, and Undo puts "
    "all of them back."
)


class Tuning:
    def __init__(self, state: WindowState, window: QWidget) -> None:
        self._state = state
        self._window = window
        self._host = state.host

    def offer(self, overview: Overview, plan: Plan, purpose: str = "") -> None:
        rows = [
            (item.label, item.reading, "until undone" if persist else "until restart", item.cost)
            for item, _, persist in plan.items
        ]
        kept = dict.fromkeys(title_of(change.tunable) for change in plan.to_keep)
        rows += [(title, "in force already", "until undone", "") for title in kept]
        body: list[Part] = [table_card(("Setting", "Change", "Lasts", "Cost"), rows)]
        body += [Banner(f"Left out: {f.label}. {why}", "warning") for f, why in plan.skipped]
        body.append(label(_SAFE_TO_APPLY, "muted"))
        title = f"Apply {count(len(rows), 'change')}?"
        if purpose:
            body.insert(0, label(f"Purpose: {purpose}.", "strong"))
        dialogs.confirm(
            self._window, title, body, "Apply", lambda: self._apply(overview, plan.changes)
        )

    def keep(self, offer: Offer, persist: bool) -> None:
        assert self._state.overview
        overview = self._state.overview
        drastic = offer.held_back()
        ticks = {c.tunable: QCheckBox(f"{c.title}: {c.value}, too") for c in drastic}
        lasts = "at every start, until you undo them" if persist else "until undo or restart"
        dialogs.confirm(
            self._window,
            f"Keep these settings {lasts}?",
            [*map(label, offer_lines(offer)), *ticks.values()],
            "Keep",
            lambda: self._apply(
                overview,
                offer.plan(persist, [name for name, tick in ticks.items() if tick.isChecked()]),
            ),
        )

    def _apply(self, overview: Overview, changes: Sequence[Change]) -> None:
        stop = threading.Event()

        def apply() -> list[Setting]:
            with self._host.helper() as helper:
                helper.stop_when(stop)
                helper.apply(changes)
                named = {change.tunable for change in changes}
                return [each for each in helper.status().settings if each.tunable in named]

        def on_done(settings: list[Setting]) -> None:
            if any(change.persist for change in changes):
                self._state.remember(kept_in_boot=overview.boot_id)
            body = self._changes(overview, settings)
            if all(each.state != SettingState.UNCONFIRMED for each in settings):
                self._give_receipt(body, offers_test=overview.use_case == UseCase.DRIVE)
                return
            words = f"Unless you keep them, they go back within {CONFIRM_WITHIN_S} seconds."
            title = "Does the network still work with these changes?"
            dialogs.confirm(self._window, title, [Banner(words, "warning"), *body], "Keep", keep)

        def keep() -> None:
            self._tell_helper(
                "Confirming", lambda helper: helper.confirm_changes(), "They are kept."
            )

        self._state.act(f"Applying; {_PASSWORD}", apply, on_done, stop)

    def _give_receipt(self, body: Sequence[Part], offers_test: bool) -> None:
        title = "Applied, and read back from the machine"
        receipt = dialogs.Dialog(self._window, title, body, "Test the drive" if offers_test else "")
        receipt.cancel_button.setText("Close")
        receipt.accepted.connect(self._state.test_wanted)
        receipt.open()

    def _tell_helper(
        self,
        activity: str,
        call: Callable[[HelperClient], None],
        done: str,
        stop: threading.Event | None = None,
    ) -> None:
        def work() -> None:
            with self._host.helper() as helper:
                if stop:
                    helper.stop_when(stop)
                call(helper)

        self._state.act(activity, work, lambda _: self._state.told.emit(done, "good"), stop)

    def offer_swap(self) -> None:
        assert self._state.overview
        machine = self._state.overview.machine
        placed = self._state.overview.drive
        assert placed
        name = placed.routes[0].namespace.name

        def make(wish: SwapWish) -> None:
            stop = threading.Event()
            self._state.act(
                f"Making swap; {_PASSWORD}",
                lambda: make_swap(self._host, wish, self.ask_serial, stop),
                lambda remark: self._state.told.emit(
                    f"{name} now holds swap. {remark}".strip(), "good"
                ),
                stop,
            )

        leaks = partial(leak_of, self._host, machine)
        SwapDialog(self._window, name, not machine.blocks.uses(name), leaks, make).open()

    def turn_off_swap(self, area: SwapArea) -> None:
        def turn_off() -> None:
            self._tell_helper(
                f"Turning swap off; {_PASSWORD}",
                lambda helper: helper.turn_off_swap(area.path, area.for_hibernation),
                "It is off until undo or restart.",
                stop=threading.Event(),
            )

        body: list[Part] = [
            label("Its pages move into memory. It comes back with undo or a restart.")
        ]
        if area.for_hibernation:
            body.append(Banner("The machine cannot hibernate without it.", "bad"))
        dialogs.confirm(self._window, f"Turn off {area.path}?", body, "Turn off", turn_off)

    def show_changes(self) -> None:
        if not (overview := self._state.overview) or not overview.status:
            return
        status = overview.status
        choice = QComboBox()
        choice.setAccessibleName("The setting to undo")
        changes: list[Setting | KeptChange] = [*status.settings, *status.kept]
        for tunable in dict.fromkeys(each.tunable for each in changes if not each.owner):
            choice.addItem(title_of(tunable), tunable)

        def undo_the_chosen() -> None:
            dialog.reject()
            undo(self._state, self._window, tunables=[choice.currentData()])

        problems = (Banner(line, "warning") for line in kept_problems(status))
        body = [*problems, *self._changes(overview, status.settings)]
        below = []
        if choice.count():
            below.append(row(choice, button("Undo &only this", undo_the_chosen), STRETCH))
        dialog = dialogs.Dialog(self._window, "What nvmetune has changed", body, below=below)
        dialog.open()

    @staticmethod
    def _changes(overview: Overview, settings: Sequence[Setting]) -> list[Part]:
        lines = change_lines(overview.machine, settings)
        rows = [(c.title, f"{c.before} → {c.after}", c.lasts, c.remark) for c in lines]
        body: list[Part] = [table_card(("Setting", "Change", "Lasts", "State"), rows)]
        if waiting := [line.title for line in lines if line.state == SettingState.AWAITS_REBOOT]:
            advice = "Open nvmetune afterwards, and it checks that each change took."
            body.append(Banner(f"Restart to finish: {join_words(waiting)}. {advice}"))
        return body

    def install_helper(self) -> None:
        """Over an older helper too, which hands its changes on."""
        if self._state.mismatch:
            activity = "Updating the helper"
            done = "The helper is up to date."
        else:
            activity = "Installing the helper"
            done = "The helper is installed."
        self._state.act(
            f"{activity}; {_PASSWORD}",
            lambda: self._host.install_helper("install"),
            lambda _: self._state.told.emit(done, "good"),
        )

    def remove_helper(self) -> None:
        def remove() -> None:
            self._state.act(
                f"Removing the helper; {_PASSWORD}",
                lambda: self._host.install_helper("remove"),
                lambda _: self._state.told.emit(
                    "Every change is undone, and the helper is gone.", "good"
                ),
            )

        body = [label("Every change is undone first. Your results stay.")]
        dialogs.confirm(self._window, "Remove the root helper?", body, "Remove", remove)

    def read_logs(self, overview: Overview) -> None:
        def on_done(found: RootFacts) -> None:
            self._state.root_facts = found
            self._state.refresh()

        self._state.act(
            "Reading the drives' logs",
            lambda: read_root_facts(self._host, overview.machine.drives),
            on_done,
        )

    def show_spdk(self) -> None:
        self._state.act("Looking for SPDK", partial(spdk.for_drives, self._host), self._report_spdk)

    def _report_spdk(self, found: Spdk) -> None:
        def use(folder: str) -> None:
            work = partial(spdk.use, self._host, folder)
            self._state.act(f"Copying SPDK; {_PASSWORD}", work, self._report_spdk)

        words = (
            "SPDK drives a spare drive without the kernel. The helper copies the programs from a "
            "build folder and runs them as root from then on, so choose only one that you trust."
        )
        choose = partial(dialogs.choose_folder, self._window, use, "SPDK's build folder")
        body = [frame(facts(spdk.facts(found))), label(words, "muted")]
        dialogs.confirm(self._window, "SPDK", body, "Choose a build folder…", choose)

    def poll_now(self, name: str) -> None:
        done = f"{POLLS_NOW} “Proof of polling” shows them."
        self._state.act(
            f"Giving {name} poll queues; {_PASSWORD}",
            lambda: poll_at_once(self._host, name, self.ask_serial),
            lambda _: self._state.told.emit(done, "good"),
        )

    def ask_serial(self, contents: DriveContents) -> str | None:
        """For a worker thread, which waits for the answer."""
        answers: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._state.worker.post(lambda: dialogs.ask_serial(self._window, contents, answers.put))
        return answers.get()
