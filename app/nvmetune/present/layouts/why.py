"""The grid and the probes of `why`. Each face draws the answer itself, from `answer_words`."""

from nvmetune.present.layouts.presentation import Presentation
from nvmetune.present.tables.waits import waits_table
from nvmetune.results.model import Result


def _headline(result: Result) -> str:
    return result.answer.headline if result.answer else ""


PRESENTATION = Presentation(
    answer=lambda result, _: _headline(result),
    answer_without_figures=_headline,
    figures=lambda *_: [],
    tables=lambda result: [waits_table(result)],
)
