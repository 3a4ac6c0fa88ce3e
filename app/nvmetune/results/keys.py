"""What tells one point from another, and where it belongs. Labels are made from these."""

from collections.abc import Mapping

from nvmetune_core.ids import Id


class Facet(Id):
    """One respect in which a study's points differ."""

    #: The block size and the workload, such as "4K random read"; or a row of the grid.
    LOAD = "load"
    DIRECTION = "direction"
    DEPTH = "depth"
    JOBS = "jobs"
    ENGINE = "engine"
    #: The side of a comparison, or the curve of a study that has several.
    ARM = "arm"
    #: A number of cores, drives, connections or workers.
    COUNT = "count"
    #: A named part of a study, such as a fill or a job of the user's.
    STEP = "step"
    #: The target's name, where a study has several. It is no identity: names move.
    TARGET = "target"


#: Each facet's words, in the order in which the label has them.
Key = Mapping[Facet, str]


def label_of(key: Key) -> str:
    label = ""
    for facet, words in key.items():
        if label:
            label += " " if facet is Facet.DIRECTION else ", "
        label += words
    return label


def without(key: Key, *facets: Facet) -> dict[Facet, str]:
    return {facet: words for facet, words in key.items() if facet not in facets}


class Axis(Id):
    """What a point's `x` counts. The values are in stored results, and stay as they are."""

    NONE = ""
    DEPTH = "Queue depth"
    DEPTH_PER_DRIVE = "Depth for each drive"
    BLOCK_SIZE = "Block size, KiB"
    DRIVES = "Drives"
    CORES = "Cores"
    CONNECTIONS = "Connections"
    WORKERS = "Workers"
    OFFERED_RATE = "Offered requests a second"
    PAUSE = "Pause, ms"
    WRITERS_BESIDE = "Writers beside it"

    @classmethod
    def _missing_(cls, value: object) -> "Axis":
        """A later release's result still opens."""
        return cls.NONE


class Layout(Id):
    """Which headline, tables and charts suit a result."""

    PLAIN = "plain"
    #: Large and small blocks, read and written.
    GRID = "grid"
    #: One long write over time.
    LONG_WRITE = "long-write"
    #: Far into the tail, beside a data sheet's figures.
    DATA_SHEET = "data-sheet"
    #: Ways into one drive, with what each costs.
    MODES = "modes"
    #: Curves over drives or cores, or tools on one core, with what each costs in CPU.
    CPU_COST = "cpu-cost"
    #: Interrupts against polling.
    POLLING = "polling"
    #: The layers under a folder. An arm's name can hold a volume's.
    LAYERS = "layers"
    #: Writes that each wait for a flush, as a database's log makes them.
    FLUSHES = "flushes"
    #: Latency against the offered rate.
    LOAD_CURVE = "load-curve"
    BLOCK_SIZES = "block-sizes"
    #: Small requests alone, and beside a large writer.
    INTERFERENCE = "interference"
    #: The first read after each length of pause.
    IDLE = "idle"
    #: A load that was not nvmetune's.
    WATCH = "watch"
    #: The grid and the probes, with the causes of what they showed.
    WHY = "why"
    #: The user's own points, under the user's own title.
    USERS_OWN = "users-own"
    IMPORTED = "imported"

    @classmethod
    def _missing_(cls, value: object) -> "Layout":
        """A later release's result still opens."""
        return cls.PLAIN
