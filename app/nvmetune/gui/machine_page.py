"""Step 1: the test of a drive, and how each drive reaches the processor."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtWidgets import QRadioButton, QWidget

from nvmetune.checklist.finding import OK, Finding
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
    button,
    column,
    facts,
    frame,
    label,
    row,
)
from nvmetune.machine.summary import DriveSummary, MachineSummary
from nvmetune.machine.swap import SWAP_HEADER, swap_rows
from nvmetune.units import count
from nvmetune.use_case import TITLES, UseCase

if TYPE_CHECKING:
    from nvmetune.gui.tuning import Tuning

_NO_SWAP = "None. Choose a drive here, and then Make swap in step 2."
_NO_DRIVE = (
    "Linux sees no NVMe drive in this machine. The checklist still covers the processor, and "
    "step 3 measures any folder, on any kind of drive."
)


class MachinePage(QWidget):
    def __init__(self, state: WindowState, tuning: "Callable[[], Tuning]") -> None:
        super().__init__()
        self._state = state
        self.why = WhyPanel(state, tuning)
        self._drawn: tuple[MachineSummary, UseCase] | None = None
        self.picture: MachinePicture | None = None
        self._meaning = column()
        self._subtitle = label(role="muted")
        self._left = Sheet()
        self._right = Sheet()
        self._right.setFixedWidth(self.fontMetrics().height() * 23)
        again = button("&Look again", state.refresh)
        heading = column(label("Your machine", "title"), self._subtitle, gap=2)
        self.use_case_buttons = {name: QRadioButton(title) for name, title in TITLES.items()}
        for name, each in self.use_case_buttons.items():
            each.clicked.connect(lambda _=False, name=name: state.choose(use_case=name))
        use_cases = frame(row(*self.use_case_buttons.values(), STRETCH, gap=18), "", (0, 0))
        body = row(self._left, self._right, grow=self._left)
        self.setLayout(column(row(heading, again, grow=heading), use_cases, body, grow=body))
        state.overview_changed.connect(self._show)

    def _show(self, overview: Overview) -> None:
        summary = overview.summary
        self.use_case_buttons[overview.use_case].setChecked(True)
        if (summary, overview.use_case) != self._drawn:  # Or the keyboard's focus would be lost.
            self._draw(summary, overview.use_case)
        system = frame(column(label("System", "heading"), facts(summary.facts())))
        self._right.fill(*self._mark_chosen(overview), system)
        while (old := self._meaning.takeAt(0)) and (widget := old.widget()):
            widget.hide()
            widget.deleteLater()
        if meaning := _meaning_of(overview):
            self._meaning.addWidget(meaning)

    def _mark_chosen(self, overview: Overview) -> list[QWidget]:
        """Marks the chosen drive or card in the picture, and returns the cards that describe it."""
        assert self.picture
        summary = overview.summary
        if overview.use_case == UseCase.NETWORK:
            if not overview.card:
                return []
            self.picture.buttons[overview.card.subject.label].setChecked(True)
            card = next(card for card in summary.cards if card.name == overview.card.name)
            return [frame(column(label(card.name, "heading"), facts(card.facts())))]
        if not overview.drive:
            return []
        name = overview.drive.drive.name
        self.picture.buttons[name].setChecked(True)
        return [_drive_card(drive) for drive in summary.drives if drive.name == name]

    def _draw(self, summary: MachineSummary, use_case: UseCase) -> None:
        self._drawn = summary, use_case
        drives = len(summary.drives)
        found = count(drives, "NVMe drive") if drives else "No NVMe drive"
        self._subtitle.setText(f"{found}. Click one to choose it." if drives > 1 else f"{found}.")
        self.picture = MachinePicture(summary, with_cards=use_case == UseCase.NETWORK)
        self.picture.drive_chosen.connect(self._choose)
        inside: list[Part] = [self.picture]
        if not drives and use_case == UseCase.DRIVE:
            inside.append(label(_NO_DRIVE, "lead"))
        self._meaning = column()
        problems = (drive.problem for drive in summary.drives)
        notices = [Banner(each.explanation, "bad") for each in problems if each and each.fault]
        notices += [Banner(note, "warning") for note in summary.notes]
        if summary.fio.problem:
            notices.append(Banner(summary.fio.problem, "warning"))
        self._left.fill(*notices, self.why, frame(column(*inside, STRETCH)), self._meaning)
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


def _drive_card(drive: DriveSummary) -> QWidget:
    parts: list[Part] = [label(drive.model or "NVMe controller", "heading")]
    if drive.limit:
        parts.append(Banner(drive.limit, "warning"))
    # The limit and a fault each have a notice, and are not said twice.
    problem = None if drive.problem and drive.problem.fault else drive.problem
    parts.append(facts(replace(drive, limit=None, problem=problem).facts()))
    return frame(column(*parts))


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
    if overview.drive and overview.placement:
        heading = label(f"What this means for {overview.drive.drive.name}", "heading")
        return frame(column(heading, *map(_explained, overview.placement)))
    return None


def _explained(finding: Finding) -> Part:
    title = label(f"{finding.title}: {finding.current or 'unknown'}", "strong")
    remark = finding.advice if finding.status != OK and finding.advice else finding.why
    words = column(title, label(remark, "small"), gap=1)
    return row(status_badge(finding), words, grow=words)
