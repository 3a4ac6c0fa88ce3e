"""What to measure, and where. The fields are made from the chosen study's options."""

import math
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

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
from nvmetune.studies import STUDIES, chosen_loads
from nvmetune.use_case import UseCase

#: With more, the window would be wider than a small screen.
_MOST_FIELDS_IN_A_ROW = 8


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
        self.study = QComboBox(maxVisibleItems=25)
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

    def field(self, key: str) -> Any:
        """The editor of an option, by its stored key."""
        return self._fields[key].editor

    def offer_targets(self, overview: Overview) -> None:
        settings = self._state.settings
        if overview.use_case != self._use_case:
            self._use_case = overview.use_case
            self._offer_studies()
        if self._drive is None and (place := self.study.findData(settings.study)) >= 0:
            self.study.setCurrentIndex(place)
        drive = identity_of(overview.drive) if overview.drive else ""
        if drive != self._drive:
            self._drive = drive
            self.field(options.RATED.key).setText(settings.rated.get(drive, ""))
        self.target.offer(overview)

    def forget_load(self) -> None:
        """For a study that is started from elsewhere, where nobody has seen these fields."""
        for option in self._shown_options():
            if option.key in {each.key for each in chosen_loads.OPTIONS}:
                self._fields[option.key].clear()

    def remember(self) -> None:
        if self._drive is not None:
            self._state.settings.rated[self._drive] = self.field(options.RATED.key).text()
            self._state.remember(study=self._study.name)

    def request(self) -> StudyRequest:
        entered = {each.key: self._fields[each.key].value(each) for each in self._shown_options()}
        from_the_checklist: dict[Option[Any], object] = {
            options.PROFILE: self._state.choice.profile,
            options.TICKS: self._state.choice.ticks or None,
            options.WITH_REBOOT: self._state.reboot_ticked or None,
        }
        taken = {option.key for option in self._study.options_on(self._backend)}
        entered |= {each.key: value for each, value in from_the_checklist.items()}
        if self._backend.workload:
            entered[options.WORKLOAD.key] = self._backend.workload
        values = {key: each for key, each in entered.items() if each is not None and key in taken}
        return StudyRequest(self._study.name, self._targets(), values)

    @property
    def _study(self) -> Study:
        return STUDIES[self.study.currentData()]

    @property
    def _backend(self) -> type[Backend]:
        return next(each for each in self._study.backends if each.use_case is self._use_case)

    def _targets(self) -> tuple[str, ...]:
        if self._use_case is UseCase.DRIVE:
            return self.target.chosen
        typed = self.exported.text().replace(",", " ").split()
        if self._use_case is UseCase.NETWORK and typed:
            return tuple(typed)
        return self._backend.usual_targets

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
            for study in STUDIES.values():
                if any(backend.use_case is self._use_case for backend in study.backends):
                    self.study.addItem(study.title, study.name)

    def _lay_out(self, targets: Any) -> None:
        """The box's figures belong to the target, and the switches have a row of their own."""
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
        self._value_rows = row(*self._values, STRETCH, gap=6), row(STRETCH, gap=6)
        rows = top, *self._value_rows, row(*switches, STRETCH)
        self.setLayout(column(*rows, gap=4))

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
        first, second = self._value_rows
        split = len(shown)
        if split > _MOST_FIELDS_IN_A_ROW:
            split = math.ceil(len(shown) / 2)
        for line, other, widgets in (
            (first, second, shown[:split]),
            (second, first, shown[split:]),
        ):
            for place, widget in enumerate(widgets):
                if line.indexOf(widget) != place:
                    other.removeWidget(widget)
                    line.removeWidget(widget)
                    line.insertWidget(place, widget)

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
