"""The options of every study that concern its result, and not its load."""

from nvmetune.measure.option import Option
from nvmetune.results import limits, naming


def _check_limits_parse(texts: tuple[str, ...]) -> None:
    limits.parse_limits(texts)


LIMITS = Option(
    "limits",
    "--limit",
    f"a limit to pass, such as '{limits.EXAMPLE}'; may repeat",
    tuple[str, ...],
    parse=lambda text: tuple(text.split("\0")),
    show=limits.show_limits,
    metavar="LIMIT",
    verify=_check_limits_parse,
    separator="\0",
)
NAME = Option(
    "name",
    "--name",
    "a name for the result, which lists and reports show",
    str,
    parse=naming.read_name,
    metavar="NAME",
)
NOTE = Option(
    "note", "--note", "a note to keep with the result", str, parse=naming.read_note, metavar="NOTE"
)
RESULT_OPTIONS = (LIMITS, NAME, NOTE)
