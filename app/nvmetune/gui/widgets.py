"""The small parts that every step is built from. All their text is plain, never markup."""

from collections.abc import Callable, Iterable, Iterator
from html import escape
from itertools import pairwise

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QGridLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QToolTip,
    QWidget,
)
from shiboken6 import isValid

from nvmetune.glossary import terms_in
from nvmetune.present.commands import with_quoted_commands

GAP = 10
#: In a row or column, takes up the room that is left.
STRETCH = None
Part = QWidget | QLayout | None


class Label(QLabel):
    """It explains its terms under the pointer, unless it has a tool tip of its own."""

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), self.toolTip() or tool_tip(self.text()), self)
            return True
        return super().event(event)


def tool_tip(text: str, repeat: bool = False) -> str:
    """The meanings of a text's terms. `repeat` puts the text first, for where it may be cut."""
    paragraphs = [escape(text)] if repeat and text else []
    paragraphs += [f"<b>{escape(term)}</b>: {escape(words)}" for term, words in terms_in(text)]
    return "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)


def label(text: str = "", role: str = "", tone: str = "", wrap: bool = True) -> QLabel:
    made = Label()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wrap)
    made.setProperty("role", role)
    made.setProperty("tone", tone)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if wrap:
        made.setMinimumWidth(1)  # Or one long path would widen the whole window.
    return made


def advice(text: str, role: str = "") -> QLabel:
    return label(with_quoted_commands(text), role)


def button(text: str, on_click: Callable[[], object], role: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("role", role)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: on_click())  # noqa: PLW0108 (Qt would pass `checked`)
    return made


def row(*parts: Part, gap: int = GAP, grow: QWidget | QLayout | None = None) -> QBoxLayout:
    return _box(QBoxLayout.Direction.LeftToRight, parts, gap, grow)


def column(*parts: Part, gap: int = GAP, grow: QWidget | QLayout | None = None) -> QBoxLayout:
    return _box(QBoxLayout.Direction.TopToBottom, parts, gap, grow)


def _box(
    direction: QBoxLayout.Direction, parts: Iterable[Part], gap: int, grow: Part
) -> QBoxLayout:
    box = QBoxLayout(direction)
    box.setContentsMargins(0, 0, 0, 0)
    box.setSpacing(gap)
    for part in parts:
        _add(box, part, stretch=1 if part is grow else 0)
    return box


def _add(box: QBoxLayout, part: Part, stretch: int = 0) -> None:
    if part is None:
        box.addStretch(1)
    elif isinstance(part, QLayout):
        box.addLayout(part, stretch=stretch)
    else:
        box.addWidget(part, stretch=stretch)


def frame(layout: QLayout, role: str = "card", margins: tuple[int, int] = (14, 12)) -> QFrame:
    made = QFrame()
    made.setProperty("role", role)
    layout.setContentsMargins(*margins, *margins)
    made.setLayout(layout)
    return made


def captioned(caption: str, *fields: QWidget) -> QWidget:
    above = label(caption, "small", wrap=False)
    above.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
    above.setBuddy(fields[0])
    fields[0].setAccessibleName(caption.replace("&", ""))
    return frame(column(above, row(*fields, gap=4, grow=fields[0]), STRETCH, gap=1), "", (0, 0))


def facts(pairs: Iterable[tuple[str, str]]) -> QGridLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    grid.setVerticalSpacing(5)
    grid.setColumnStretch(1, 1)
    for line, (name, value) in enumerate(pairs):
        grid.addWidget(label(name, "muted", wrap=False), line, 0, Qt.AlignmentFlag.AlignTop)
        grid.addWidget(label(value), line, 1)
    return grid


class Banner(QFrame):
    """A message that stands out. It hides while it has nothing to say."""

    def __init__(self, text: str = "", tone: str = "note", *actions: QWidget) -> None:
        super().__init__()
        self.setProperty("role", "notice")
        self.setProperty("tone", tone)
        self._label = label(text)
        layout = row(self._label, *actions, grow=self._label)
        layout.setContentsMargins(14, 8, 10, 8)
        self.setLayout(layout)
        if not text:
            self.hide()

    @property
    def text(self) -> str:
        return self._label.text()

    def say(self, text: str, tone: str = "note") -> None:
        self._label.setText(text)
        set_tone(self, tone)
        self.setVisible(bool(text))


def set_tone(widget: QWidget, tone: str) -> None:
    widget.setProperty("tone", tone)
    widget.style().unpolish(widget)
    widget.style().polish(widget)


def _controls_in(part: QWidget | QLayout) -> Iterator[QWidget]:
    """What the Tab key stops at, in the order of the layouts."""
    if isinstance(part, QLayout):
        for place in range(part.count()):
            item = part.itemAt(place)
            if item and (inner := item.widget() or item.layout()):
                yield from _controls_in(inner)
    elif part.focusPolicy() & Qt.FocusPolicy.TabFocus:
        yield part
    elif layout := part.layout():
        yield from _controls_in(layout)


def scroll_to(widget: QWidget, place: QPoint) -> None:
    """Brings a place in a widget into sight, in the sheet that holds it."""
    holder = widget.parentWidget()
    while holder and not isinstance(holder, Sheet):
        holder = holder.parentWidget()
    if isinstance(holder, Sheet) and (content := holder.widget()):
        in_content = widget.mapTo(content, place)
        holder.ensureVisible(in_content.x(), in_content.y())


class Sheet(QScrollArea):
    """Scrolls whatever it was last given."""

    def __init__(self) -> None:
        super().__init__()
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)

    def fill(self, *parts: Part, gap: int = GAP) -> None:
        content = self._new_content()
        content.setLayout(column(*parts, STRETCH, gap=gap))
        self._show(content)

    def fill_in_turns(self, parts: Iterable[Part]) -> Iterator[None]:
        """Each step makes and styles one part, out of sight. The last shows them all."""
        content = self._new_content()
        layout = column()
        content.setLayout(layout)
        try:
            for part in parts:
                _add(layout, part)
                for widget in content.findChildren(QWidget):
                    widget.ensurePolished()
                yield
        except GeneratorExit:
            if isValid(content):  # It has gone already if the window has.
                content.deleteLater()
            raise
        _add(layout, STRETCH)
        self._show(content)

    def _new_content(self) -> QWidget:
        content = QWidget(self.viewport())
        content.hide()
        content.setProperty("role", "sheet")
        content.setContentsMargins(0, 0, 4, 0)  # Clear of the scroll bar.
        return content

    def _show(self, content: QWidget) -> None:
        if old := self.takeWidget():
            old.setParent(self)
            old.hide()
            old.deleteLater()  # It may hold the very button that was clicked.
        self.setWidget(content)
        # Made last, its controls would come after the rest of the page.
        for before, control in pairwise([self, *_controls_in(content)]):
            QWidget.setTabOrder(before, control)

    def focusNextPrevChild(self, forward: bool) -> bool:
        moved = super().focusNextPrevChild(forward)
        focus = self.window().focusWidget()
        content = self.widget()
        if moved and focus and content and content.isAncestorOf(focus):
            self.ensureWidgetVisible(focus)
        return moved
