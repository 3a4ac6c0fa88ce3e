"""What to measure, and where. The fields are made from the chosen study's options."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QComboBox, QLineEdit, QWidget

from nvmetune.gui.option_fields import Field, field_for
from nvmetune.gui.overview import Overview, identity_of
from nvmetune.gui.state import WindowState
from nvmetune.gui.target_choice import TargetChoice
from nvmetune.gui.widgets import STRETCH, button, captioned, column, row
from nvmetune.measure import options
from nvmetune.measure.backend import Backend
from nvmetune.measure.option import Option
from nvmetune.measure.request import StudyRequest
from nvmetune.measure.study import Study
from nvmetune.studies import BY_QUESTION, STUDIES
from nvmetune.use_case import UseCase

#: In heights of a line. With more, the window would be wider than a small screen.
_WIDEST_ROW = 52
_FIELD_GAP = 6


class MeasureForm(QWidget):
    changed = Signal()

    def __init__(self, state: WindowState) -> None:
        super().__init__()
        self._state = state
        self._use_case = UseCase.DRIVE
        self._drive: str | None = None
        self._fields: dict[str, Field] = {}
        for option in _options_with_fields():
            if option.key not in self._fields:
                self._fields[option.key] = field_for(option, self._on_change)
        self.study = QComboBox(maxVisibleItems=40)
        self._offer_studies()
        self.study.currentIndexChanged.connect(self._on_change)
        self.target = TargetChoice()
        self.target.currentIndexChanged.connect(self._on_change)
        self.folder_button = button("&Folder…", self.target.ask_for_folder)
        self.several_button = button("Se&veral…", self.target.ask_for_several)
        self.exported = QLineEdit(
            placeholderText="A null device; or spare drives, or tcp://ADDRESS:PORT/NQN"
        )
        self.exported.textChanged.connect(self._on_change)
        target = captioned("&Target", self.target, self.folder_button, self.several_button)
        exported = captioned("What to &export", self.exported)
        self._target_fields = {UseCase.DRIVE: target, UseCase.NETWORK: exported}
        self._lay_out(row(target, exported))
        self._show_fields()
        state.rated_changed.connect(self._recall_rating)

    def field(self, key: str) -> Any:
        """The editor of an option, by its stored key."""
        return self._fields[key].editor

    def offer_targets(self, overview: Overview) -> None:
        settings = self._state.settings
        if overview.use_case != self._use_case:
            self._use_case = overview.use_case
            self._offer_studies()
        if self._drive is None:
            self.choose_study(settings.study)
        drive = identity_of(overview.drive) if overview.drive else ""
        if drive != self._drive:
            self._drive = drive
            self._recall_rating()
        self.target.offer(overview)

    def choose_study(self, name: str) -> None:
        """Unless it is not offered here."""
        if name and (place := self.study.findData(name)) >= 0:
            self.study.setCurrentIndex(place)

    def show_usual_values(self, values: Mapping[str, str]) -> None:
        for option in self._shown_options():
            if option.key in values:
                self._fields[option.key].show_usual(values[option.key])

    def _recall_rating(self) -> None:
        if self._drive is not None:
            self.field(options.RATED.key).setText(self._state.rated_text(self._drive))
            self.field(options.RATED.key).setCursorPosition(0)

    def remember(self) -> None:
        if self._drive is not None:
            self._state.remember_rated(self._drive, self.field(options.RATED.key).text())
            self._state.remember(study=self._study.name)

    def request(self) -> StudyRequest:
        entered = {each.key: self._fields[each.key].value(each) for each in self._shown_options()}
        return self._request_for(self._study, entered)

    def usual_request(self, study: Study) -> StudyRequest:
        """For a study that is started from elsewhere, where nobody sees these fields."""
        return self._request_for(study, {})

    def _request_for(self, study: Study, entered: dict[str, object]) -> StudyRequest:
        backend = self._backend_of(study)
        from_the_checklist: dict[Option[Any], object] = {
            options.PROFILE: self._state.choice.profile,
            options.TICKS: self._state.choice.ticks or None,
            options.WITH_REBOOT: self._state.reboot_ticked or None,
        }
        taken = {option.key for option in study.options_on(backend)}
        entered |= {each.key: value for each, value in from_the_checklist.items()}
        if backend.workload:
            entered[options.WORKLOAD.key] = backend.workload
        values = {key: each for key, each in entered.items() if each is not None and key in taken}
        return StudyRequest(study.name, self._targets(backend), values)

    @property
    def _study(self) -> Study:
        return STUDIES[self.study.currentData()]

    @property
    def _backend(self) -> type[Backend]:
        return self._backend_of(self._study)

    def _backend_of(self, study: Study) -> type[Backend]:
        return next(each for each in study.backends if each.use_case is self._use_case)

    def _targets(self, backend: type[Backend]) -> tuple[str, ...]:
        if self._use_case is UseCase.DRIVE:
            return self.target.chosen
        typed = self.exported.text().replace(",", " ").split()
        if self._use_case is UseCase.NETWORK and typed:
            return tuple(typed)
        return backend.usual_targets

    def _shown_options(self) -> list[Option[Any]]:
        shown = [option for option in self._study.options_on(self._backend) if option.caption]
        if self._use_case is UseCase.DRIVE:
            # A folder goes by its path, and a device by its lasting identity.
            are_folders = [name.startswith("/") for name in self.target.chosen]
            if are_folders and not any(are_folders) and self._study.fills:
                shown.remove(options.SIZE)
            if all(are_folders):
                shown = [option for option in shown if option.key != options.MAY_ERASE.key]
        return shown

    def _offer_studies(self) -> None:
        with QSignalBlocker(self.study):
            self.study.clear()
            model = self.study.model()
            assert isinstance(model, QStandardItemModel)
            for question, studies in BY_QUESTION.items():
                if offered := [each for each in studies if self._is_for_the_use_case(each)]:
                    model.appendRow(self._heading(question))
                for study in offered:
                    self.study.addItem(study.title, study.name)
            self.study.setCurrentIndex(1)

    def _is_for_the_use_case(self, study: Study) -> bool:
        return any(backend.use_case is self._use_case for backend in study.backends)

    def _heading(self, question: str) -> QStandardItem:
        heading = QStandardItem(question)
        heading.setFlags(Qt.ItemFlag.NoItemFlags)
        font = self.study.font()
        font.setBold(True)
        heading.setFont(font)
        return heading

    def _lay_out(self, targets: Any) -> None:
        """The box's figures belong to the target, and the switches come last."""
        rated = self._fields[options.RATED.key].widget
        top = row(captioned("Stud&y", self.study), targets, rated, grow=targets)
        switch_keys = {option.key for option in _options_with_fields() if not option.parse}
        self._values: list[QWidget] = []
        switches = []
        for key, field in self._fields.items():
            if key in switch_keys:
                switches.append(field.widget)
            elif field.widget is not rated:
                self._values.append(field.widget)
        self._values += switches
        self._value_rows: list[QBoxLayout] = []
        self._rows = column(top, gap=4)
        self.setLayout(self._rows)
        for widget in self._values:
            widget.setParent(self)

    def _show_fields(self) -> None:
        shown = {option.key: option for option in self._shown_options()}
        for key, field in self._fields.items():
            field.widget.setVisible(key in shown)
            if key in shown:
                field.describe(shown[key])
        self._wrap_values()
        for use_case, widget in self._target_fields.items():
            widget.setVisible(use_case is self._use_case)
        self.several_button.setVisible(self._study.several_targets)

    def _wrap_values(self) -> None:
        """A field moves only when its row changes, so typing in it is never disturbed."""
        shown = [widget for widget in self._values if not widget.isHidden()]
        for number, widgets in enumerate(self._in_rows(shown)):
            if number == len(self._value_rows):
                self._value_rows.append(row(STRETCH, gap=_FIELD_GAP))
                self._rows.addLayout(self._value_rows[-1])
            line = self._value_rows[number]
            for place, widget in enumerate(widgets):
                if line.indexOf(widget) != place:
                    for other in self._value_rows:
                        other.removeWidget(widget)
                    line.insertWidget(place, widget)

    def _in_rows(self, widgets: list[QWidget]) -> list[list[QWidget]]:
        rows: list[list[QWidget]] = []
        room = 0
        for widget in widgets:
            width = widget.minimumSizeHint().width() + _FIELD_GAP
            starts_the_switches = isinstance(widget, QCheckBox) and not (
                rows and isinstance(rows[-1][-1], QCheckBox)
            )
            if width > room or starts_the_switches:
                rows.append([])
                room = self.fontMetrics().height() * _WIDEST_ROW
            rows[-1].append(widget)
            room -= width
        return rows

    def _on_change(self) -> None:
        self._show_fields()
        self.changed.emit()


def _options_with_fields() -> list[Option[Any]]:
    """A study's own come before those that many have, which so keep their places."""
    every = [
        option
        for study in STUDIES.values()
        for backend in study.backends
        for option in study.options_on(backend)
        if option.caption
    ]
    places = {option.key: place for place, option in enumerate(options.ANY_LOAD + options.COMMON)}
    return sorted(every, key=lambda option: places.get(option.key, -1))
