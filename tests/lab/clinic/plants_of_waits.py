"""Causes that only the test's own figures show."""

from tests.lab.clinic.plant import Pair, Plant
from tests.lab.clinic.setups import EXT4, LVM_ON_LUKS, Layer

_WHOLE = "0 $(blockdev --getsz $DISK)"
_SLOW_FLUSHES = Layer(
    make=f'dmsetup create clinic-delay --table "{_WHOLE} linear $DISK 0"',
    device="/dev/mapper/clinic-delay",
    remove="dmsetup remove --retry clinic-delay",
)


def _reloaded(target):
    return f'dmsetup reload clinic-delay --table "{_WHOLE} {target}"; dmsetup resume clinic-delay'


def _lift(bed):
    bed.throttle()


PLANTS = (
    Plant(
        "slow-flush",
        layer=_SLOW_FLUSHES,
        plant=_reloaded("delay $DISK 0 0 $DISK 0 0 $DISK 0 80"),
        cure=_reloaded("linear $DISK 0"),
        setups=(EXT4, LVM_ON_LUKS),
    ),
    Plant(
        "slow-flush",
        variant="of-a-second",
        layer=_SLOW_FLUSHES,
        plant=_reloaded("delay $DISK 0 0 $DISK 0 0 $DISK 0 1000"),
        cure=_reloaded("linear $DISK 0"),
    ),
    # A read waits for one write of the copy, which must take well over a guest's 75 ms.
    Plant("write-stalls", plant=lambda bed: bed.throttle(bps=900_000), cure=_lift, clean_up=_lift),
    Plant(
        "regression",
        after_a_healthy_test=True,
        plant=lambda bed: bed.throttle(iops_rd=100),
        cure=_lift,
        clean_up=_lift,
    ),
)
PAIRS: tuple[Pair, ...] = ()
