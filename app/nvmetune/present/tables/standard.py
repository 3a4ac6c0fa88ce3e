"""Which tables a result gets, and in what order."""

from nvmetune.present.answer_words import is_its_answer
from nvmetune.present.layouts import presentation_of
from nvmetune.present.standing import standing_verdicts
from nvmetune.present.tables import drives, figures, judged
from nvmetune.present.tables.model import Table
from nvmetune.present.tables.waits import waits_table
from nvmetune.results.model import Result


def tables_of(result: Result, with_percentiles: bool = True) -> list[Table]:
    """The one that says most comes first."""
    own_tables = presentation_of(result.layout).tables
    if own_tables and presentation_of(result.layout).has_only_own_tables:
        found = [judged.limits_table(result), *own_tables(result), drives.counters_table(result)]
        return [table for table in found if table.rows]
    found = [
        judged.limits_table(result),
        figures.grid_table(result),
        *(own_tables(result) if own_tables else []),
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


def tables_of_the_test(result: Result) -> list[Table]:
    """The few that stand beside the answer of `why`."""
    if not is_its_answer(result):
        return []
    return [table for table in (figures.grid_table(result), waits_table(result)) if table.rows]
