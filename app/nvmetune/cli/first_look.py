"""With no display: what looking shows of the drive that one works from, and then a question."""

import os

from nvmetune.causes.judged import drives_under
from nvmetune.cli import exits, views
from nvmetune.cli.parser import build_parser
from nvmetune.cli.streams import agrees, can_ask, tell
from nvmetune.cli.why import why
from nvmetune.files import shell_word
from nvmetune.folders import cache_home
from nvmetune.host import Host
from nvmetune.machine.snapshot import Machine
from nvmetune.machine.target_lookup import suggest_folder
from nvmetune.measure.backends.bounded import MOST_WRITES_BYTES
from nvmetune.measure.request import StudyRequest
from nvmetune.present.cards import settings_card
from nvmetune.present.front import front_of
from nvmetune.studies import asking_why
from nvmetune.studies.why import WHY
from nvmetune.tuning.choice import Choice, guided_profile
from nvmetune.units import format_size


def look_and_offer_a_test(host: Host) -> int:
    machine = host.machine()
    folder = _own_folder(machine)
    looked = asking_why.only_look(host, StudyRequest(WHY.name, (folder or "/",)))
    front = front_of(looked)
    drives = tuple(drive.name for drive in drives_under(looked))
    choice = Choice(profile=guided_profile(), drives=drives)
    views.show_at_a_glance(front, [*front.cards, settings_card(choice.findings(host, machine))])
    tell(f"\nThe settings: nvmetune check --profile {choice.profile}")
    if not folder:
        tell("To test a drive, name a folder on it: nvmetune why --target FOLDER")
        return exits.DONE
    question = (
        f"Test the drive under {folder}? It takes a minute, and writes up to "
        f"{format_size(MOST_WRITES_BYTES)} there, to files that are gone afterwards."
    )
    if not (can_ask() and agrees(question)):
        tell(f"The test, in a minute: nvmetune why --target {shell_word(folder)}")
        return exits.DONE
    return why(build_parser(with_run_options=False).parse_args(["why", "--target", folder]), host)


def _own_folder(machine: Machine) -> str | None:
    """The home folder, or else /var/tmp. Any other could be where a service keeps its data."""
    folder = suggest_folder(machine, None)
    return folder if folder in (os.path.expanduser("~"), cache_home(), "/var/tmp") else None
