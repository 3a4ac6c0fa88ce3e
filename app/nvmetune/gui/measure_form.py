"""What to measure, where, and for how long."""

from PySide6.QtCore import QLocale, Qt, Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QLineEdit, QWidget

from nvmetune.gui import dialogs
from nvmetune.gui.session import Survey, identity_of
from nvmetune.gui.widgets import button, label, row
from nvmetune.measure.request import Request
from nvmetune.measure.studies import STUDIES
from nvmetune.measure.targets import shown_path
from nvmetune.units import parse_size
from nvmetune_core.fio.workload import PATTERNS


class MeasureForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._own_folders: list[str] = []
        self._drive: str | None = None
        self.study, self.target, self.workload = QComboBox(), QComboBox(), QComboBox()
        for name, study in STUDIES.items():
            self.study.addItem(study.title, name)
        for name, pattern in PATTERNS.items():
            self.workload.addItem(pattern.title.capitalize(), name)
        self.target.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.target.setPlaceholderText("Choose a folder")
        self.folder_button = button(
            "&Folder…", lambda: dialogs.choose_folder(self, self.use_folder)
        )
        self.seconds = QDoubleSpinBox(decimals=1, maximum=3600)
        self.seconds.setSpecialValueText("Default")
        self.seconds.setSuffix(" s")
        self.seconds.setLocale(QLocale.c())
        self.scratch_size = QLineEdit(placeholderText="Default")
        self.scratch_size.setMaximumWidth(self.fontMetrics().height() * 6)

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        fields: dict[str, tuple[QWidget, ...]] = {
            "Stud&y": (self.study,),
            "&Target": (self.target, self.folder_button),
            "&Workload": (self.workload,),
            "Each &point": (self.seconds,),
            "File si&ze": (self.scratch_size,),
        }
        for place, (name, widgets) in enumerate(fields.items()):
            caption = label(name, "small", wrap=False)
            caption.setTextInteractionFlags(Qt.TextInteractionFlag.NoTextInteraction)
            caption.setBuddy(widgets[0])
            grid.addWidget(caption, 0, place)
            grid.addLayout(row(*widgets, gap=4, grow=widgets[0]), 1, place)
        for box in (self.study, self.target, self.workload):
            box.currentIndexChanged.connect(self._on_change)
        self.seconds.valueChanged.connect(self._on_change)
        self.scratch_size.textChanged.connect(self._on_change)

    def offer_targets(self, survey: Survey) -> None:
        """A whole drive is offered, and never preselected over a folder."""
        drive = identity_of(survey.drive) if survey.drive else ""
        chosen = self.target.currentData() if drive == self._drive else survey.folder
        self._drive = drive
        self.target.blockSignals(True)
        self.target.clear()
        for folder in dict.fromkeys(filter(None, (survey.folder, *self._own_folders))):
            self.target.addItem(_folder_title(folder), folder)
        for namespace in survey.drive.drive.namespaces if survey.drive else ():
            self.target.addItem(
                f"The whole drive {namespace.name}", namespace.wwid or namespace.name
            )
        self.target.setCurrentIndex(max(self.target.findData(chosen), 0))
        self.target.blockSignals(False)
        self._on_change()

    def use_folder(self, folder: str) -> None:
        if self.target.findData(folder) < 0:
            self._own_folders.append(folder)
            self.target.addItem(_folder_title(folder), folder)
        self.target.setCurrentIndex(self.target.findData(folder))

    def request(self, profile: str) -> Request:
        size, target = self.scratch_size.text().strip(), self.target.currentData()
        return Request(
            self.study.currentData(),
            (target,) if target else (),
            self.seconds.value() or None,
            size_bytes=parse_size(size) if size and self._targets_folder else None,
            workload=self.workload.currentData(),
            profile=profile,
        )

    @property
    def _targets_folder(self) -> bool:
        return (self.target.currentData() or "/").startswith("/")

    def _on_change(self) -> None:
        self.scratch_size.setEnabled(self._targets_folder)
        self.changed.emit()


def _folder_title(folder: str) -> str:
    return f"A scratch file in {shown_path(folder)}"
