"""One of the first step's cards: health, slot or settings."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QWidget

from nvmetune.gui.widgets import STRETCH, column, label, row, set_tone
from nvmetune.present.cards import Card, Tone


class CardView(QFrame):
    def __init__(self, link: QWidget | None = None) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._title = label(role="heading", wrap=False)
        self._detail = label(role="small")
        self._detail.setAlignment(Qt.AlignmentFlag.AlignTop)
        heading = row(self._title, STRETCH, *filter(None, [link]), gap=4)
        layout = column(heading, self._detail, gap=2, grow=self._detail)
        layout.setContentsMargins(12, 8, 8, 8)
        self.setLayout(layout)

    def show_card(self, card: Card) -> None:
        self._title.setText(card.title)
        set_tone(self._title, "" if card.tone is Tone.NOTE else card.tone)
        self._detail.setText(card.detail)
