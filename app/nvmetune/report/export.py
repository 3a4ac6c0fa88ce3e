"""Writes a report in the format that its file name asks for."""

from collections.abc import Sequence

from nvmetune import folders
from nvmetune.errors import BadInput
from nvmetune.report.privacy import anonymous
from nvmetune.results.model import Result


def format_of(path: str) -> str:
    kind = path.lower().rpartition(".")[2]
    if kind not in ("pdf", "csv"):
        raise BadInput(f"'{path}' must end in .pdf or .csv, which says what to write.")
    return kind


def write_report(results: Sequence[Result], path: str, kind: str, identify: bool = False) -> None:
    """Unless `identify` is set, serial numbers and the host name are left out."""
    folders.check_output(path)
    shown = [result if identify else anonymous(result) for result in results]
    # Each format's library loads only when it is needed.
    if kind == "pdf":
        from nvmetune.report.pdf import render
    else:
        from nvmetune.report.spreadsheet import render
    folders.write_output(path, render(shown))
