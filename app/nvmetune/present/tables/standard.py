"""Which tables a result gets, and in what order."""

from nvmetune.present.headline import headline
from nvmetune.present.layouts import presentation_of
from nvmetune.present.standing import standing_verdicts
from nvmetune.present.tables import drives, figures, judged
from nvmetune.present.tables.model import Table
from nvmetune.results.model import Result


def tables_of(result: Result, with_percentiles: bool = True) -> list[Table]:
    """The one that says most comes first."""
    own_tables = presentation_of(result.layout).tables
    found = [
        judged.limits_table(result),
        *(own_tables(result) if own_tables else []),
        figures.grid_table(result),
        drives.counters_table(result),
        judged.verdicts_table(standing_verdicts(result)),
        figures.figures_table(result),
        drives.ceilings_table(result),
        drives.published_table(result),
        figures.cost_table(result),
        figures.ends_table(result),
        figures.paging_table(result),
    ]
    if with_percentiles:
        found.append(figures.percentile_table(result))
    return [table for table in found if table.rows]


def as_text(result: Result) -> str:
    """For a forum or a mail: the answer, and the table that says most."""
    lead = headline(result)
    paragraphs = [f"{lead.subject}: {result.title}"]
    if tables := tables_of(result):
        paragraphs.append(tables[0].as_text())
    paragraphs += [lead.answer, lead.explanation or "", *lead.reservations]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
