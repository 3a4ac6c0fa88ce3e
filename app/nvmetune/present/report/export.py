"""Writes a report in the format that its file name asks for."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from nvmetune import outputs
from nvmetune.errors import BadInput
from nvmetune.present.report import forum_text, spreadsheet
from nvmetune.present.report.cover import Cover
from nvmetune.present.report.privacy import anonymous
from nvmetune.present.report.vendor import render as render_archive
from nvmetune.results.model import Result

_OUTPUT_KINDS = {"pdf": outputs.PDF, "csv": outputs.CSV, "png": outputs.PICTURE, "md": outputs.TEXT}


class ReportOptions(NamedTuple):
    #: Without it, paths, names, addresses and serial numbers are left out.
    identify: bool = False
    #: A vendor gets the measured drives' serial numbers, and an archive.
    vendor: bool = False
    #: Whether a PDF is its first page alone.
    brief: bool = False
    cover: Cover = Cover()


def format_of(path: str) -> str:
    kind = path.lower().rpartition(".")[2]
    if kind not in _OUTPUT_KINDS:
        raise BadInput(f"'{path}' must end in .pdf, .png, .md or .csv, which says what to write.")
    return kind


def render_report(results: Sequence[Result], kind: str, options: ReportOptions) -> bytes:
    return _render(_shown(results, options), kind, options)


def write_report(
    results: Sequence[Result], path: str, kind: str, options: ReportOptions, force: bool = False
) -> str | None:
    """Returns the path of a vendor's archive."""
    archive = f"{os.path.splitext(path)[0]}.zip" if options.vendor else None
    outputs.check_output(path, _OUTPUT_KINDS[kind], force)
    if archive:
        outputs.check_output(archive, outputs.ARCHIVE, force=True)
    if archive and outputs.is_foreign(archive, outputs.ARCHIVE):  # Nobody named this one.
        raise BadInput(f"The raw output would replace {archive}. Give the report another name.")
    shown = _shown(results, options)
    content = _render(shown, kind, options)
    is_private = options.identify or options.vendor
    outputs.write_output(path, content, _OUTPUT_KINDS[kind], force=force, private=is_private)
    if archive:
        outputs.write_output(archive, render_archive(shown), outputs.ARCHIVE, private=True)
    return archive


def _shown(results: Sequence[Result], options: ReportOptions) -> Sequence[Result]:
    return results if options.identify else anonymous(results, for_vendor=options.vendor)


def _render(shown: Sequence[Result], kind: str, options: ReportOptions) -> bytes:
    """Each format's library loads only when it is needed."""
    cover = options.cover.of(shown[0]) if len(shown) == 1 else options.cover
    if kind == "pdf":
        from nvmetune.present.report import pdf

        return pdf.render(shown, options.cover, vendor=options.vendor, brief=options.brief)
    if kind == "png":
        from nvmetune.present.report import picture

        return picture.render(shown, cover)
    if kind == "md":
        return forum_text.render(shown, cover).encode(errors="replace")
    return spreadsheet.render(shown)
