"""Step 1: the test of a drive, and how each drive reaches the processor."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtWidgets import QBoxLayout, QComboBox, QRadioButton, QWidget

from nvmetune.checklist.finding import MANUAL, Finding
from nvmetune.gui.finding_row import status_badge
from nvmetune.gui.machine_picture import MachinePicture
from nvmetune.gui.overview import Overview, identity_of
from nvmetune.gui.state import WindowState
from nvmetune.gui.table_view import TableView
from nvmetune.gui.why_panel import WhyPanel
from nvmetune.gui.widgets import (
    STRETCH,
    Banner,
    Part,
    Sheet,
    advice,
    button,
    column,
    facts,
    frame,
    label,
    row,
)
from nvmetune.machine.summary import DriveSummary, MachineSummary
from nvmetune.machine.swap import SWAP_HEADER, swap_rows
from nvmetune.units import format_size
from nvmetune.use_case import TITLES, UseCase

if TYPE_CHECKING:
    from nvmetune.gui.tuning import Tuning

_NO_SWAP = "None. Choose a drive here, and then Make swap in step 2."
_NO_DRIVE = "Linux sees no NVMe drive in this machine. The checklist still covers the processor."


class MachinePage(QWidget):
    def __init__(self, state: WindowState, tuning: "Callable[[], Tuning]") -> None:
        super().__init__()
        self._state = state
        self.why = WhyPanel(state, tuning)
        self._drawn: tuple[MachineSummary, UseCase] | None = None
        self.picture: MachinePicture | None = None
        self._meaning = column()
        self._details = row()
        self._sheet = Sheet()
        self.drive_choice = QComboBox()
        self.drive_choice.setAccessibleName("Drive")
        self.drive_choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.drive_choice.activated.connect(lambda _: self._choose(self.drive_choice.currentData()))
        self.use_case_buttons = {name: QRadioButton(title) for name, title in TITLES.items()}
        for name, each in self.use_case_buttons.items():
            each.clicked.connect(lambda _=False, name=name: state.choose(use_case=name))
        self._use_cases = frame(row(*self.use_case_buttons.values(), STRETCH, gap=18), "", (0, 0))
        again = button("&Look again", state.refresh, "link")
        top = row(self.drive_choice, STRETCH, again)
        self.setLayout(column(top, self._sheet, gap=6, grow=self._sheet))
        self.why.slots_wanted.connect(self._show_the_picture)
        state.overview_changed.connect(self._show)

    def _show(self, overview: Overview) -> None:
        summary = overview.summary
        self.use_case_buttons[overview.use_case].setChecked(True)
        if (summary, overview.use_case) != self._drawn:  # Or the keyboard's focus would be lost.
            self._draw(summary, overview.use_case)
        if overview.drive:
            self.drive_choice.setCurrentIndex(self.drive_choice.findData(overview.drive.drive.name))
        system = frame(column(label("System", "heading"), facts(summary.facts()), STRETCH))
        _refill(self._details, [*self._mark_chosen(overview), system])
        _refill(self._meaning, filter(None, [_meaning_of(overview)]))

    def _show_the_picture(self) -> None:
        assert self.picture
        self._sheet.ensureWidgetVisible(self.picture, 0, self._sheet.height() // 3)

    def _mark_chosen(self, overview: Overview) -> list[QWidget]:
        """Marks the chosen drive or card in the picture, and returns the cards that describe it."""
        assert self.picture
        summary = overview.summary
        if overview.use_case == UseCase.NETWORK:
            if not overview.card:
                return []
            self.picture.buttons[overview.card.subject.label].setChecked(True)
            card = next(card for card in summary.cards if card.name == overview.card.name)
            return [frame(column(label(card.name, "heading"), facts(card.facts()), STRETCH))]
        if not overview.drive:
            return []
        name = overview.drive.drive.name
        self.picture.buttons[name].setChecked(True)
        return [_drive_card(drive) for drive in summary.drives if drive.name == name]

    def _draw(self, summary: MachineSummary, use_case: UseCase) -> None:
        self._drawn = summary, use_case
        drives = len(summary.drives)
        self.drive_choice.clear()
        for drive in summary.drives:
            self.drive_choice.addItem(_name_of(drive), drive.name)
        self.drive_choice.setVisible(bool(drives) and use_case != UseCase.NETWORK)
        self.picture = MachinePicture(summary, with_cards=use_case == UseCase.NETWORK)
        self.picture.drive_chosen.connect(self._choose)
        inside: list[Part] = [self.picture]
        if not drives and use_case == UseCase.DRIVE:
            inside.append(label(_NO_DRIVE, "lead"))
        self._meaning = column()
        self._details = row()
        problems = (drive.problem for drive in summary.drives)
        notices = [Banner(each.explanation, "bad") for each in problems if each and each.fault]
        notices += [Banner(note, "warning") for note in summary.notes]
        if summary.fio.problem:
            notices.append(Banner(summary.fio.problem, "warning"))
        machine = frame(column(label("Your machine", "heading"), self._use_cases, *inside))
        self._sheet.fill(*notices, self.why, machine, self._meaning, self._details, gap=8)
        self.why.setVisible(use_case == UseCase.DRIVE)

    def _choose(self, name: str) -> None:
        assert self._state.overview
        machine = self._state.overview.machine
        cards = {card.subject.label: card for card in machine.cards}
        drives = {placed.drive.name: placed for placed in machine.drives}
        if name in cards:
            self._state.choose(card=cards[name].name)
        else:
            self._state.choose(drive=identity_of(drives[name]))


def _refill(layout: QBoxLayout, widgets: Iterable[QWidget]) -> None:
    while (old := layout.takeAt(0)) and (widget := old.widget()):
        widget.hide()
        widget.deleteLater()
    for widget in widgets:
        layout.addWidget(widget, stretch=1)


def _name_of(drive: DriveSummary) -> str:
    size_bytes = sum(namespace.size_bytes or 0 for namespace in drive.namespaces)
    size = format_size(size_bytes) if size_bytes else ""
    return " · ".join(filter(None, (drive.model, size, drive.name)))


def _drive_card(drive: DriveSummary) -> QWidget:
    parts: list[Part] = [label(drive.model or "NVMe controller", "heading")]
    # A fault has a notice, and is not said twice.
    problem = None if drive.problem and drive.problem.fault else drive.problem
    parts.append(facts(replace(drive, problem=problem).facts()))
    return frame(column(*parts, STRETCH))


def _meaning_of(overview: Overview) -> QWidget | None:
    """What the picture means for the use case."""
    if overview.use_case == UseCase.NETWORK:
        rows = [
            (each.name, f"{each.here}\nNeeds: {each.needs}\nGives: {each.gives}")
            for each in overview.summary.transports
        ]
        return frame(column(label("Ways to reach a drive", "heading"), facts(rows)))
    if overview.use_case == UseCase.MEMORY:
        listed: QWidget = label(_NO_SWAP)
        if areas := swap_rows(overview.machine):
            listed = TableView(SWAP_HEADER, areas, wordy=2, sortable=False)
        return frame(column(label("Swap in use", "heading"), listed))
    # A chipset's slot is no fault by itself. What it costs, the link's findings say.
    costly = [each for each in overview.placement if each.status == MANUAL and each.id != "slot"]
    if overview.drive and costly:
        heading = label(f"What this means for {overview.drive.drive.name}", "heading")
        return frame(column(heading, *map(_explained, costly)))
    return None


def _explained(finding: Finding) -> Part:
    title = label(f"{finding.title}: {finding.current or 'unknown'}", "strong")
    words = column(title, advice(finding.advice, "small"), gap=1)
    return row(status_badge(finding), words, grow=words)
