"""`why` names what was planted, nothing else, and no longer once it is cured."""

import pytest

from tests.lab.clinic.bed import FOLDER, Bed
from tests.lab.clinic.plant import every_pair, every_plant
from tests.lab.clinic.setups import EXT4, HEALTHY

PLANTS = every_plant()


def case(*values, name, is_core):
    return pytest.param(*values, id=name, marks=() if is_core else pytest.mark.full)


@pytest.fixture
def bed(guest):
    made = Bed(guest)
    yield made
    made.clear()


def counting(answer):
    return [cause["id"] for cause in answer["causes"] if cause["certainty"] != "possible"]


def named(answer):
    return {cause["id"]: cause for cause in answer["causes"]}


def ask(bed, *plants):
    options = []
    if all(plant.no_load for plant in plants):
        options.append("--no-load")
    if any(plant.needs_root for plant in plants):
        options.append("--as-root")
    return bed.why(*options)


def cure(bed, plant, found):
    if plant.rebuild_as:
        bed.build(plant.rebuild_as)
    elif plant.cure:
        bed.do(plant.cure)
    else:
        bed.guest.nvmetune(f"apply --target {FOLDER} --only {found['fix']} --yes")


@pytest.mark.parametrize(
    "setup", [case(setup, name=setup.name, is_core=setup is EXT4) for setup in HEALTHY]
)
def test_healthy(bed, setup):
    bed.build(setup)

    answer = bed.why()

    assert counting(answer) == []
    assert answer["verdict"] == "nothing-found"
    assert {"slow-flush", "io-cap", "other-io"}.isdisjoint(e["id"] for e in answer["not_checked"])
    assert bed.run("ls -A $FOLDER").out in ("", "lost+found")


@pytest.mark.parametrize(
    ("plant", "setup"),
    [
        case(plant, setup, name=f"{name}-{setup.name}", is_core=plant.is_core and not place)
        for name, plant in PLANTS.items()
        for place, setup in enumerate(plant.setups)
    ],
)
def test_alone(bed, plant, setup):
    bed.build(setup, [plant])
    if plant.after_a_healthy_test:
        bed.why()
    bed.plant(plant)

    answer = ask(bed, plant)

    assert list(named(answer))[:1] == [plant.cause]
    assert counting(answer) in ([plant.cause], [plant.cause] if plant.counts else [])
    assert plant.names in named(answer)[plant.cause]["evidence"]

    cure(bed, plant, named(answer)[plant.cause])
    if not plant.after_a_healthy_test:
        bed.forget_earlier_results()
    afterwards = ask(bed, plant)

    assert counting(afterwards) == []
    # An emulated drive's speed wanders with its host's load, which may be listed quietly.
    assert plant.cause not in named(afterwards) or plant.after_a_healthy_test


@pytest.mark.parametrize(
    "pair",
    [
        case(pair, name=f"{pair.first}+{pair.second}-{pair.setup.name}", is_core=pair.is_core)
        for pair in every_pair()
    ],
)
def test_two_at_once(bed, pair):
    plants = PLANTS[pair.first], PLANTS[pair.second]
    planted = {plant.cause for plant in plants}
    bed.build(pair.setup, plants)
    for plant in plants:
        bed.plant(plant)

    answer = ask(bed, *plants)

    assert planted <= set(list(named(answer))[:3])
    assert set(counting(answer)) <= planted
