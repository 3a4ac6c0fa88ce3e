"""What a cause says where its facts could not be seen, with the way to let them be."""

from collections.abc import Callable
from functools import wraps

from nvmetune.causes.case import Case
from nvmetune.causes.cause import Judge
from nvmetune.causes.evidence import Evidence, NotApplicable, Unchecked
from nvmetune.machine.look.model import FileSystem, Look, Sight

NO_LOOK = Unchecked("This result holds no look at its machine. Run `nvmetune why` there.")


def hidden(look: Look, what: str, otherwise: str = "") -> Unchecked:
    """`what` reads as in "Flatpak hides the control groups"."""
    if look.sight is Sight.SANDBOX:
        return Unchecked(f"Flatpak hides {what}. Run nvmetune outside the sandbox.")
    if look.sight is Sight.CAPTURE:
        return Unchecked(f"The capture does not show {what}. Run `nvmetune why` on that machine.")
    return Unchecked(otherwise or f"This system does not show {what}.")


def for_root(look: Look, what: str, otherwise: str = "") -> Unchecked:
    if look.sight is Sight.CAPTURE:
        return hidden(look, what)
    if look.as_root:
        return Unchecked(otherwise or f"Even root could not read {what} here.")
    return Unchecked(f"Only root can read {what}.", needs_root=True)


def from_a_look(judge: Callable[[Case, Look], Evidence]) -> Judge:
    @wraps(judge)
    def with_the_look(case: Case) -> Evidence:
        return judge(case, case.look) if case.look else NO_LOOK

    return with_the_look


def from_the_devices(judge: Callable[[Case, Look], Evidence]) -> Judge:
    """For a cause in a drive, or in a layer on it."""

    @from_a_look
    @wraps(judge)
    def with_the_devices(case: Case, look: Look) -> Evidence:
        if not look.layers:
            return hidden(look, "the devices beneath this folder")
        return judge(case, look)

    return with_the_devices


def from_the_drives(judge: Callable[[Case, Look], Evidence]) -> Judge:
    """For a cause that only an NVMe drive can have."""

    @from_the_devices
    @wraps(judge)
    def with_the_drives(case: Case, look: Look) -> Evidence:
        return judge(case, look) if look.drives else NotApplicable()

    return with_the_drives


def from_the_file_system(judge: Callable[[Case, Look, FileSystem], Evidence]) -> Judge:
    @from_a_look
    @wraps(judge)
    def with_the_file_system(case: Case, look: Look) -> Evidence:
        if not look.is_folder:
            return NotApplicable()
        if not look.file_system:
            return hidden(look, "the mount that holds this folder")
        return judge(case, look, look.file_system)

    return with_the_file_system
