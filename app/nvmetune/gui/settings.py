"""Where the user was, and what they chose, for the next time that the window opens."""

import msgspec

from nvmetune import folders
from nvmetune.files import StoredFile
from nvmetune.use_case import UseCase

FORMAT = 1


class Settings(msgspec.Struct):
    format: int = FORMAT
    step: str = "machine"
    #: By WWID where it has one, since names move between boots.
    drive: str = ""
    profile: str = ""
    use_case: str = msgspec.field(default=UseCase.DRIVE, name="path")
    card: str = ""
    study: str = ""
    #: The box's figures as they were typed, by drive.
    rated: dict[str, str] = {}
    #: For the first page of reports.
    author: str = ""
    #: The window's size and place, as Qt stores them, in hexadecimal.
    window: str = ""
    #: The boot in which changes were last made to persist, until a later boot has checked them.
    kept_in_boot: str = ""


def settings_file() -> StoredFile[Settings]:
    return StoredFile(folders.settings_file(), Settings, "nvmetune's settings", FORMAT)
