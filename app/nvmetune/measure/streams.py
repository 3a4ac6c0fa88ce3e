"""What holds for any run of a stream, whichever backend makes it."""

import math

from nvmetune.measure.beside import Beside, StreamLoad, streams_of
from nvmetune.measure.fio_reports import parse_beside, parse_report
from nvmetune.measure.processes import Parser
from nvmetune.measure.samples import Sample
from nvmetune.measure.spdk_reports import SpdkReports
from nvmetune.results import caveats
from nvmetune.results.caveats import Caveat
from nvmetune_core.fio.arrivals import Arrivals
from nvmetune_core.fio.engines import Engine, Program
from nvmetune_core.fio.stream import Stream

MOST_BLANK_SHARE = 0.05
_LEAST_SHARE_OF_RATE = 0.95
#: Of a count of random arrivals. Chance alone falls this far short in one run of 30,000.
_STANDARD_DEVIATIONS = 4


def parser_for(load: StreamLoad) -> Parser:
    if isinstance(load, Beside):
        return parse_beside
    return parse_report if load.traits.program is Program.FIO else SpdkReports(load)


def program_words(traits: Engine, fio_version: str, spdk_version: str) -> str:
    """The program that an engine runs, with its version."""
    if not traits.spdk:
        return f"fio {fio_version}"
    if traits.program is Program.FIO:
        return f"fio {fio_version} with SPDK {spdk_version}"
    return f"{traits.program} of SPDK {spdk_version}"


def may_fall_silent(load: object) -> bool:
    """fio reports only once each job is awake, and has no request or last flush to wait for."""
    return any(
        each.pause_us or each.rate_iops or each.in_background or each.kind.buffered
        for each in streams_of(load)
    )


def about_blank_blocks(share: float, stream: Stream) -> list[Caveat]:
    if share > MOST_BLANK_SHARE and stream.kind.reads:
        return [caveats.BLANK_BLOCKS(share=f"{share:.0%}")]
    return []


def met_its_rate(stream: Stream, last: Sample) -> bool:
    rate_iops = stream.rate_iops
    least_iops = _LEAST_SHARE_OF_RATE * rate_iops
    if stream.arrivals is Arrivals.RANDOM and last.seconds:
        by_chance = _STANDARD_DEVIATIONS * math.sqrt(rate_iops / last.seconds)
        least_iops = min(least_iops, rate_iops - by_chance)
    return last.iops >= least_iops


def about_rate(stream: Stream, last: Sample) -> list[Caveat]:
    if met_its_rate(stream, last):
        return []
    return [caveats.RATE_NOT_MET(offered=f"{stream.rate_iops:,}")]
