"""One line of the checklist: plain words first, the files one click deeper."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout, QWidget

from nvmetune.checklist.finding import FIX, MANUAL, OK, STATUS_WORDS, UNKNOWN, Finding
from nvmetune.gui.widgets import advice, button, column, label

_MARKS = {FIX: ("●", "warning"), MANUAL: ("▲", "note"), OK: ("✓", "good"), UNKNOWN: ("?", "")}
_MOST_FILES = 6


def status_badge(finding: Finding) -> QWidget:
    mark, tone = _MARKS.get(finding.status, ("–", ""))
    badge = label(f"{mark}  {STATUS_WORDS[finding.status]}", "muted", tone, wrap=False)
    badge.setFixedWidth(badge.fontMetrics().height() * 6)
    badge.setAlignment(Qt.AlignmentFlag.AlignTop)
    return badge


class FindingRow(QFrame):
    def __init__(self, finding: Finding, tried_in_vain_on: str = "") -> None:
        super().__init__()
        self.setProperty("role", "ruled")
        self.finding = finding
        self.tick = QCheckBox(finding.label.replace("&", "&&"))
        title: QWidget = self.tick if finding.status == FIX else label(finding.label)
        badge = status_badge(finding)

        cost = finding.cost and f"Cost: {finding.cost}"
        remarks = {
            FIX: [
                tried_in_vain_on and f"Tried on {tried_in_vain_on}, and no gain was shown.",
                finding.why,
                cost,
                finding.conflict and f"{finding.conflict} Untick it to leave it so.",
            ],
            MANUAL: [finding.advice],
            UNKNOWN: [finding.advice],
            OK: [finding.advice],
        }
        shown = [text for text in remarks.get(finding.status, []) if text]
        deeper = [text for text in (finding.why, finding.advice) if text and text not in shown]
        self._details = [advice(text, "small") for text in deeper]
        if finding.edits:
            self._details.append(label(_files(finding), "code"))
        urgent = finding.status in (FIX, MANUAL)
        words = column(*(advice(text, "small") for text in shown), *self._details, gap=2)
        if finding.reading:
            words.insertWidget(0, label(finding.reading, "strong" if urgent else ""))
        self.details_button = button("Details", self._toggle, "link")
        self.details_button.setAccessibleName(f"Details of {finding.label}")

        grid = QGridLayout(self)
        line = self.fontMetrics().height()
        grid.setContentsMargins(14, 7, 8, 7)
        self.tick.setFixedHeight(line + 2)
        title.setFixedWidth(line * 17)
        for place, widget in ((0, badge), (1, title), (3, self.details_button)):
            grid.addWidget(widget, 0, place, Qt.AlignmentFlag.AlignTop)
        grid.addLayout(words, 0, 2)
        grid.setColumnStretch(2, 1)
        for detail in self._details:
            detail.hide()
        if not self._details:
            self.details_button.hide()

    def _toggle(self) -> None:
        opening = self._details[0].isHidden()
        self.details_button.setText("Less" if opening else "Details")
        for detail in self._details:
            detail.setVisible(opening)


def _files(finding: Finding) -> str:
    lines = [f"{edit.setting}: {edit.before} → {edit.after}" for edit in finding.edits]
    more = [f"and {len(lines) - _MOST_FILES:,} more"] if len(lines) > _MOST_FILES else []
    return "\n".join(lines[:_MOST_FILES] + more)
