"""Step 2: the findings, and the one click that settles them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QCheckBox,
    QGridLayout,
    QMenu,
    QPushButton,
    QRadioButton,
    QWidget,
)

from nvmetune import outputs
from nvmetune.checklist.finding import FIX, MANUAL, OK, UNKNOWN, Finding, worst_first
from nvmetune.checklist.profiles import PROFILES
from nvmetune.flatpak import GET_THE_HELPER, is_flatpak
from nvmetune.gui import dialogs
from nvmetune.gui.finding_row import FindingRow
from nvmetune.gui.overview import Overview
from nvmetune.gui.state import WindowState
from nvmetune.gui.tuning import Tuning
from nvmetune.gui.widgets import STRETCH, Banner, Sheet, button, column, frame, label, row
from nvmetune.tuning.export import ExportFormat
from nvmetune.tuning.export.writing import OUTPUT_KINDS, export_text, selection_for
from nvmetune.tuning.plan import DRASTIC, Plan, is_drastic
from nvmetune.use_case import UseCase

_EXPORTS = {
    ExportFormat.SHELL: ("Export as a shell script…", "nvmetune-plan.sh"),
    ExportFormat.TUNED: ("Export as a TuneD profile…", "tuned.conf"),
}
_PURPOSES_IN_A_ROW = 2
_WHY_A_HELPER = (
    "Changing settings takes a small root helper. It runs only when asked, and records every "
    "value before it changes it."
)


class ChecklistPage(QWidget):
    proof_wanted = Signal()

    def __init__(self, state: WindowState, tuning: Tuning) -> None:
        super().__init__()
        self._state = state
        self._tuning = tuning
        self._listed: tuple[list[Finding], dict[str, str]] | None = None
        self.rows: list[FindingRow] = []
        self._folded: list[FindingRow] = []
        self._subtitle = label(role="muted")
        self._sheet = Sheet()
        self.all_drives = QCheckBox("All &drives")
        self.all_drives.clicked.connect(self._on_all_drives)
        self.install_button = button("&Install the helper", tuning.install_helper)
        self.helper_notice = Banner("", "note", self.install_button)
        heading = column(label("Checklist", "title"), self._subtitle, gap=2)
        top = row(heading, self.all_drives, grow=heading)
        self.rest_button = button("", self._fold, "link")
        self._is_unfolded = False
        findings = frame(column(self._sheet), margins=(1, 1))
        parts = top, self.helper_notice, findings, self._profile_choice(), self._actions()
        self.setLayout(column(*parts, gap=8, grow=findings))
        state.overview_changed.connect(self._show)
        state.activity_changed.connect(self._update_controls)
        state.choice_changed.connect(self._update_controls)

    def _profile_choice(self) -> QWidget:
        self.profile_buttons = {name: QRadioButton(p.purpose) for name, p in PROFILES.items()}
        group = QButtonGroup(self)
        grid = QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(_PURPOSES_IN_A_ROW, 1)
        placed: Counter[UseCase] = Counter()
        for name, each in self.profile_buttons.items():
            use_case = PROFILES[name].use_case
            grid.addWidget(each, *divmod(placed[use_case], _PURPOSES_IN_A_ROW))
            placed[use_case] += 1
            group.addButton(each)
            each.hide()
            each.clicked.connect(lambda _=False, name=name: self._state.choose(profile=name))
        return frame(grid, "", (0, 0))

    def _actions(self) -> QWidget:
        self.keep = QCheckBox("&Keep across restarts")
        self.keep_also = {name: QCheckBox(f"also {words}") for name, words in DRASTIC.items()}
        for tick in (self.keep, *self.keep_also.values()):
            tick.toggled.connect(self._on_keep)
        self.more_button = QPushButton("&More")
        menu = QMenu(self)
        self.more_button.setMenu(menu)
        menu.aboutToShow.connect(partial(self._fill_menu, menu))
        self.apply_button = button("&Apply best-known config", self._offer, "primary")
        self.prove_button = button("&Try it, and keep what helps", self.proof_wanted.emit)
        self.swap_button = button("Make s&wap…", self._tuning.offer_swap)
        also = row(*self.keep_also.values(), STRETCH)
        also.setContentsMargins(self.fontMetrics().height() * 3 // 2, 0, 0, 0)
        buttons = self.more_button, self.swap_button, self.prove_button, self.apply_button
        return frame(column(row(self.keep, STRETCH, *buttons), also, gap=2), "", (0, 0))

    def _fill_menu(self, menu: QMenu) -> None:
        def offer(title: str, call: Callable[[], None], possible: bool) -> None:
            menu.addAction(title, call).setEnabled(possible)

        overview = self._state.overview
        assert overview
        tuning = self._tuning
        has_helper = overview.status is not None
        spare = self._name_for_polling(overview)
        menu.clear()
        offer(
            "Read health and temperature from the drives",
            partial(tuning.read_logs, overview),
            has_helper and overview.drive is not None,
        )
        offer(
            "Give this spare drive poll queues now…",
            partial(tuning.poll_now, spare),
            has_helper and bool(spare),
        )
        for kind, (title, file_name) in _EXPORTS.items():
            offer(title, partial(self._export, kind, file_name), bool(self._plan(overview).items))
        if overview.use_case == UseCase.MEMORY:
            for area in overview.machine.swap:
                title = f"Turn off the swap {area.path}…".replace("&", "&&")
                offer(title, partial(tuning.turn_off_swap, area), has_helper)
        offer("Set up SPDK…", tuning.show_spdk, has_helper)
        offer("Remove the root helper…", tuning.remove_helper, has_helper)

    @staticmethod
    def _name_for_polling(overview: Overview) -> str:
        if not overview.drive or not overview.drive.drive.pci:
            return ""
        names = [namespace.name for namespace in overview.drive.drive.namespaces]
        return "" if any(map(overview.machine.blocks.uses, names)) else next(iter(names), "")

    def _on_all_drives(self, ticked: bool) -> None:
        self._state.all_drives = ticked
        self._state.refresh()

    def _show(self, overview: Overview) -> None:
        self.profile_buttons[overview.checked.profile].setChecked(True)
        for name, radio in self.profile_buttons.items():
            radio.setVisible(PROFILES[name].use_case == overview.use_case)
        self.all_drives.setVisible(
            len(overview.machine.drives) > 1 and overview.use_case == UseCase.DRIVE
        )
        self.prove_button.setVisible(overview.use_case != UseCase.NETWORK)
        self.swap_button.setVisible(overview.use_case == UseCase.MEMORY)
        tally = Counter(finding.status for finding in overview.findings)
        words = {
            FIX: f"{tally[FIX]} that nvmetune can fix",
            MANUAL: f"{tally[MANUAL]} for you",
            UNKNOWN: f"{tally[UNKNOWN]} unknown",
            OK: f"{tally[OK]} good",
        }
        counts = ", ".join(text for status, text in words.items() if tally[status])
        drive = overview.drive.drive if overview.drive and not self._state.all_drives else None
        part = {UseCase.DRIVE: drive, UseCase.NETWORK: overview.card}.get(overview.use_case)
        subject = f"This machine and {part.name}" if part else "This machine"
        self._subtitle.setText(f"{subject}: {counts or 'nothing applies'}.")
        if self._state.mismatch:  # The window says so on every step.
            self.helper_notice.say("")
        elif self._state.helper_missing:
            self.helper_notice.say(
                f"{_WHY_A_HELPER} {GET_THE_HELPER}" if is_flatpak() else _WHY_A_HELPER
            )
        else:
            self.helper_notice.say(str(overview.helper_error or ""), "bad")
        if (overview.findings, overview.tried_in_vain) != self._listed:
            self._listed = overview.findings, overview.tried_in_vain
            self._list(overview)

    def _list(self, overview: Overview) -> None:
        tried = overview.tried_in_vain
        findings = worst_first(overview.findings)
        to_do = [each for each in findings if each.status in (FIX, MANUAL)]
        to_do.sort(key=lambda each: each.id in tried)
        rest = [each for each in findings if each not in to_do]
        self.rows = [FindingRow(each, tried.get(each.id, "")) for each in (*to_do, *rest)]
        self._folded = self.rows[len(to_do) :]
        nothing = [] if to_do else [label("There is nothing to change.", "lead")]
        fold = frame(column(*nothing, row(self.rest_button, STRETCH)), "", (10, 8))
        self._sheet.fill(*self.rows[: len(to_do)], fold, *self._folded, gap=0)
        self._show_fold()
        for each in self.rows:
            each.tick.clicked.connect(partial(self._on_tick, each))

    def _fold(self) -> None:
        self._is_unfolded = not self._is_unfolded
        self._show_fold()

    def _show_fold(self) -> None:
        action = "Hide" if self._is_unfolded else "Show"
        self.rest_button.setText(f"{action} the {len(self._folded)} that need nothing from you")
        for each in self._folded:
            each.setVisible(self._is_unfolded)

    def _on_tick(self, each: FindingRow, *_: object) -> None:
        self._state.set_choice(self._state.choice.with_tick(each.finding, each.tick.isChecked()))

    def _on_keep(self) -> None:
        persist = self.keep.isChecked()
        also = tuple(name for name, tick in self.keep_also.items() if persist and tick.isChecked())
        self._state.set_choice(replace(self._state.choice, persist=persist, persist_also=also))

    def _plan(self, overview: Overview) -> Plan:
        return self._state.choice.plan(overview.machine, overview.findings, overview.status)

    def _update_controls(self) -> None:
        overview = self._state.overview
        idle = self._state.idle
        self.install_button.setVisible(self._state.can_install_helper)
        self.install_button.setEnabled(idle)
        self.more_button.setEnabled(idle and overview is not None)
        findings = overview.findings if overview else []
        for name, tick in self.keep_also.items():
            offered = any(f.id == name and is_drastic(name, f.wanted_value) for f in findings)
            tick.setVisible(offered and self.keep.isChecked())
        if overview:
            for each in self.rows:
                each.tick.setChecked(self._state.choice.is_ticked(overview.machine, each.finding))
        if not (idle and overview and overview.status):
            for action in (self.apply_button, self.prove_button, self.swap_button):
                action.setEnabled(False)
            return
        has_changes = bool(self._plan(overview).changes)
        self.apply_button.setEnabled(has_changes)
        self.prove_button.setEnabled(has_changes or bool(overview.status.settings))
        self.swap_button.setEnabled(bool(overview.drive and overview.drive.routes))

    def _offer(self) -> None:
        assert self._state.overview
        overview = self._state.overview
        purpose = PROFILES[overview.checked.profile].purpose
        self._tuning.offer(overview, self._plan(overview), purpose)

    def _export(self, kind: ExportFormat, file_name: str) -> None:
        assert self._state.overview
        overview = self._state.overview
        choice = self._state.choice
        drives = None if choice.drives is None else choice.drives_of(overview.machine)
        selection = selection_for(kind, self._plan(overview), drives, choice.persist_also)
        content = export_text(kind, selection, overview.machine).encode()

        def save(path: str) -> None:
            self._state.act(
                "Saving the plan",
                # The file dialog has asked before it names a file that exists.
                lambda: outputs.write_output(path, content, OUTPUT_KINDS[kind], force=True),
                lambda _: self._state.told.emit(
                    "\n".join([f"The plan is in {path}", *selection.left_out]), "good"
                ),
            )

        dialogs.choose_file_to_save(self, "Export the plan", file_name, save)
