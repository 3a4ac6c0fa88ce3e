"""Colours and the style sheet, all derived from the desktop's palette and font."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from nvmetune.present.charts.model import DARK_COLOURS, LIGHT_COLOURS


class Theme(NamedTuple):
    card: QColor
    ink: QColor
    muted: QColor
    rule: QColor
    accent: QColor
    good: QColor
    warning: QColor
    bad: QColor
    series: Sequence[str]

    def tint(self, colour: QColor) -> QColor:
        return mix(self.card, colour, 0.11)


def mix(ground: QColor, colour: QColor, share: float) -> QColor:
    pairs = zip(ground.getRgb()[:3], colour.getRgb()[:3], strict=True)  # type: ignore[index]
    return QColor(*(round(below + (above - below) * share) for below, above in pairs))


def current_theme() -> Theme:
    roles = QPalette.ColorRole
    palette = QApplication.palette()
    card = palette.color(roles.Base)
    ink = palette.color(roles.Text)
    is_dark = palette.color(roles.Window).lightness() < ink.lightness()
    series = DARK_COLOURS if is_dark else LIGHT_COLOURS
    return Theme(
        card=card,
        ink=ink,
        muted=mix(card, ink, 0.68),
        rule=mix(card, ink, 0.17),
        accent=QColor(series[0]),
        good=QColor("#5fd4a8" if is_dark else "#0a7256"),
        warning=QColor("#ffb066" if is_dark else "#a04600"),
        bad=QColor("#ff8b94" if is_dark else "#b3202e"),
        series=series,
    )


def style_sheet() -> str:
    theme = current_theme()
    size = max(QApplication.font().pointSizeF(), 8)
    card = theme.card.name()
    ink = theme.ink.name()
    muted = theme.muted.name()
    rule = theme.rule.name()
    accent = theme.accent.name()
    tones = {"note": theme.accent, "good": theme.good, "warning": theme.warning, "bad": theme.bad}
    by_tone = "".join(
        f"""
        QLabel[tone={name}] {{ color: {colour.name()}; font-weight: 600; }}
        QFrame[role=notice][tone={name}] {{ border: none;
            background: {theme.tint(colour).name()}; border-left: 4px solid {colour.name()}; }}
        """
        for name, colour in tones.items()
    )
    return f"""
        QLabel[role=title] {{ font-size: {size * 1.6}pt; font-weight: 600; }}
        QLabel[role=figure] {{ font-size: {size * 1.75}pt; font-weight: 600; }}
        QLabel[role=heading] {{ font-size: {size * 1.15}pt; font-weight: 600; }}
        QLabel[role=lead] {{ font-size: {size * 1.15}pt; }}
        QLabel[role=strong] {{ font-weight: 600; }}
        QLabel[role=muted], QLabel[role=small] {{ color: {muted}; }}
        QLabel[role=small] {{ font-size: {size * 0.92}pt; }}
        QLabel[role=code] {{ font-family: monospace; font-size: {size * 0.9}pt; }}
        QFrame[role=card] {{ background: {card}; border: 1px solid {rule}; border-radius: 6px; }}
        QFrame[role=card][tone=focus] {{ border-color: {accent}; }}
        QFrame[role=rail] {{ background: {card};
            border: none; border-right: 1px solid {rule}; }}
        QFrame[role=ruled] {{ border: none; border-bottom: 1px solid {rule}; }}
        QFrame[role=footer] {{ border-top: 1px solid {rule}; }}
        QScrollArea, QScrollArea > QWidget > QWidget[role=sheet] {{ background: transparent; }}
        QTableView {{ background: {card}; selection-color: {ink};
            alternate-background-color: {mix(theme.card, theme.ink, 0.04).name()};
            selection-background-color: {mix(theme.card, theme.accent, 0.22).name()}; }}
        QHeaderView {{ background: {card}; }}
        QHeaderView::section {{ background: {card}; color: {muted}; padding: 3px;
            border: none; border-bottom: 1px solid {rule}; }}
        QLineEdit {{ background: {card}; padding: 2px; border-radius: 3px;
            border: 1px solid {mix(theme.card, theme.ink, 0.35).name()}; }}
        QLineEdit:focus {{ border-color: {accent}; }}
        QLineEdit:disabled {{ color: {muted}; }}
        QComboBox QLineEdit {{ border: none; padding: 0; }}
        QPushButton {{ padding: 0.35em 0.9em; }}
        QPushButton[role=primary] {{ background: {accent}; color: {card}; font-weight: 600;
            border: 2px solid {accent}; border-radius: 4px; padding: 0.28em 0.9em; }}
        QPushButton[role=primary]:focus, QPushButton[role=primary]:hover {{ border-color: {ink}; }}
        QPushButton[role=primary]:disabled {{
            background: {rule}; border-color: {rule}; color: {muted}; }}
        QPushButton[role=step] {{ text-align: left; padding: 0.65em 0.7em; color: {ink};
            background: transparent; border: 1px solid transparent; border-radius: 5px; }}
        QPushButton[role=step]:hover {{ background: {theme.tint(theme.muted).name()}; }}
        QPushButton[role=step]:checked {{ color: {accent}; font-weight: 600;
            background: {theme.tint(theme.accent).name()}; }}
        QPushButton[role=link] {{ color: {accent}; background: transparent; padding: 0 0.3em;
            border: 1px solid transparent; border-radius: 3px; }}
        QPushButton[role=step]:focus, QPushButton[role=link]:focus {{ border-color: {accent}; }}
        QCheckBox::indicator:unchecked, QRadioButton::indicator:unchecked {{ background: {card};
            border: 1px solid {mix(theme.card, theme.ink, 0.5).name()}; border-radius: 2px; }}
        QRadioButton::indicator:unchecked {{ border-radius: 7px; }}
        QProgressBar {{ background: {rule}; border: none; border-radius: 3px; max-height: 6px; }}
        QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
        {by_tone}
    """
