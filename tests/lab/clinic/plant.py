"""How a cause is planted. Each `plants_*.py` here lists its own in `PLANTS`, and `PAIRS`."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.lab.clinic.setups import EXT4, Layer, SetUp

#: A script for root, with the variables that `bed.py` lists; or a function of the Bed.
Step = str | Callable


class Plant(NamedTuple):
    #: The id that `why` must give.
    cause: str
    #: It follows the mounting.
    plant: Step = ""
    #: What the advice says. Where there is none, the answer's own `fix` is applied.
    cure: Step = ""
    #: It comes first at the end, cured or not, and may fail.
    clean_up: Step = ""
    #: It is tried on each of these.
    setups: tuple[SetUp, ...] = (EXT4,)
    #: It goes straight onto the drive, beneath the set-up's own layers.
    layer: Layer | None = None
    mount_options: str = ""
    #: For one that cannot be cured in place: a healthy set-up, made anew, is its cure.
    rebuild_as: SetUp | None = None
    #: False for one whose symptom an emulated drive lacks. It then only has to be named.
    counts: bool = True
    #: Words that its evidence must hold, such as the layer or the unit at fault.
    names: str = ""
    #: Whether it is seen only in the step with a password.
    needs_root: bool = False
    #: Whether looking shows it, which spares the minute.
    no_load: bool = False
    #: Whether a healthy test comes first, as the earlier result.
    after_a_healthy_test: bool = False
    #: Tells several plants of one cause apart.
    variant: str = ""
    #: Whether `make lab` runs it, on its first set-up. The rest are for `make lab-full`.
    is_core: bool = False

    @property
    def name(self):
        return f"{self.cause}-{self.variant}" if self.variant else self.cause


class Pair(NamedTuple):
    """Two plants at once, by their names."""

    first: str
    second: str
    setup: SetUp = EXT4
    is_core: bool = False


def _declared(name):
    stems = sorted(path.stem for path in Path(__file__).parent.glob("plants_*.py"))
    modules = [importlib.import_module(f"tests.lab.clinic.{stem}") for stem in stems]
    return [each for module in modules for each in getattr(module, name, ())]


def every_plant():
    return {plant.name: plant for plant in _declared("PLANTS")}


def every_pair():
    return _declared("PAIRS")
