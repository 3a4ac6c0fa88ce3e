"""What a drive did in earlier results, kept with a later one so that it can be judged again."""

from typing import Annotated

from msgspec import Meta, Struct

Rate = Annotated[float, Meta(gt=0, le=1e18)]


class Baseline(Struct):
    """The earlier runs that were made like one point of this result."""

    #: Of this result's point.
    label: str
    #: Each run's requests a second.
    iops: Annotated[list[Rate], Meta(min_length=1)]
    #: How many results those runs come from, and when the newest began.
    results: int
    newest: str
    #: What differs from the newest, for people: `Kernel: 6.1.0 → 6.12.9`.
    changes: list[str] = []
    #: The causes that counted in the newest already.
    known_causes: list[str] = []
