"""The list of what can be measured: folders, drives, what lies on them, and several together."""

from PySide6.QtWidgets import QComboBox

from nvmetune.gui import dialogs
from nvmetune.gui.overview import Overview, identity_of
from nvmetune.machine import obstacles
from nvmetune.machine.snapshot import PlacedDrive
from nvmetune.machine.target import SPDK_NULL, Target, shown_path
from nvmetune_core.machine.block_identity import describe

Choices = dict[tuple[str, ...], str]


class TargetChoice(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self._choices: Choices = {}
        self._own: Choices = {}
        self._overview: Overview | None = None
        self._drive: str | None = None
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setPlaceholderText("Choose a folder")

    @property
    def chosen(self) -> tuple[str, ...]:
        return list(self._choices)[self.currentIndex()] if self.currentIndex() >= 0 else ()

    def offer(self, overview: Overview) -> None:
        """A whole drive is offered, and never preselected over a folder."""
        drive = identity_of(overview.drive) if overview.drive else ""
        chosen = self.chosen if drive == self._drive else ()
        self._overview = overview
        self._drive = drive
        self._fill(chosen)

    def ask_for_folder(self) -> None:
        dialogs.choose_folder(self, self.use_folder)

    def use_folder(self, folder: str) -> None:
        self._own |= _folder(folder)
        self._fill((folder,))

    def ask_for_several(self) -> None:
        assert self._overview
        singles: Choices = {
            names: title
            for names, title in self._choices.items()
            if len(names) == 1 and names != (SPDK_NULL,)
        }
        for placed in self._overview.machine.drives:
            singles |= _whole(placed)

        def use(places: list[int]) -> None:
            names = tuple(list(singles)[place][0] for place in places)
            self._own[names] = f"{len(names)} targets together"
            self._fill(names)

        dialogs.tick_list(self, "Measure several targets", list(singles.values()), "Choose", use)

    def _fill(self, chosen: tuple[str, ...]) -> None:
        overview = self._overview
        suggested = _folder(overview.folder) if overview and overview.folder else {}
        whole = _whole(overview.drive) if overview and overview.drive else {}
        blocks = _blocks(overview.blocks) if overview else {}
        null: Choices = {(SPDK_NULL,): "SPDK's null device, with no drive"}
        self._choices = suggested | self._own | whole | blocks | null
        self.blockSignals(True)
        self.clear()
        self.addItems(list(self._choices.values()))
        first = 0 if len(self._choices) > 1 else -1
        self.setCurrentIndex(
            list(self._choices).index(chosen) if chosen in self._choices else first
        )
        self.blockSignals(False)
        self.currentIndexChanged.emit(self.currentIndex())


def _folder(folder: str) -> Choices:
    return {(folder,): f"A scratch file in {shown_path(folder)}"}


def _whole(placed: PlacedDrive) -> Choices:
    spaces = (route.namespace for route in placed.routes if obstacles.is_readable(route))
    return {(n.wwid or n.name,): f"The whole drive {n.name}" for n in spaces}


def _blocks(targets: list[Target]) -> Choices:
    return {(each.wwid,): f"{describe(each.stack[0])}, for reading" for each in targets}
