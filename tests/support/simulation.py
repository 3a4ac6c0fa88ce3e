"""The product's own interleaving, judging and search, on a simulated drive. No I/O happens.

Run as a module, it prints the table in docs/method.md.
"""

import math
import random
from typing import NamedTuple

from nvmetune.measure.interleaving import LOOKS, interleave
from nvmetune.measure.job import Contrast, Job
from nvmetune.measure.search import Allowance, search
from nvmetune.results.keys import Facet
from nvmetune.results.model import Point, Stats, VerdictKind
from nvmetune.studies.optimize import OPTIMIZE
from nvmetune.studies.prove import PROVE
from nvmetune_core.fio.stream import Stream


class Noise(NamedTuple):
    run_to_run: float = 0.01
    #: A steady slope of up to this much a minute, either way, and a random walk of this much a run.
    slope: float = 0.03
    walk: float = 0.002
    #: This share of the runs is slowed, each by 3% up to the worst.
    outliers: float = 0.02
    worst_outlier: float = 0.10


HARSH = Noise(0.01, 0.10, 0.005, 0.05, 0.30)


class SimulatedDrive:
    overhead_s = 0

    def __init__(self, seed, noise, gain_of):
        self.dice, self._nature = random.Random(seed), random.Random(f"nature {seed}")
        self._noise, self._gain_of = noise, gain_of
        self._slope = self._nature.uniform(-noise.slope, noise.slope) / 60
        self.elapsed_s = self._walk = 0
        self.clock = self

    def measure(self, job):
        noise, nature = self._noise, self._nature
        self.elapsed_s += job.seconds
        self._walk += nature.gauss(0, noise.walk)
        level = self._slope * self.elapsed_s + self._walk + nature.gauss(0, noise.run_to_run)
        iops = 100_000 * math.exp(level) * self._gain_of(job)
        if nature.random() < noise.outliers:
            iops *= 1 - nature.uniform(0.03, noise.worst_outlier)
        tails = {
            p: 1e6 / iops * n * nature.lognormvariate(0, 0.03 * n)
            for p, n in (("99", 2), ("99.9", 5))
        }
        return {"read": Stats(iops, iops / 256, 1e6 / iops, round(iops), tails)}

    def point(self, job):
        return Point(job.label, "", jobs=1, iodepth=1, block_size=4096, runs=0)

    def expect(self, seconds):
        pass

    def publish(self, verdicts):
        pass


def _job(label, arm, study):
    quick_ms = round(study.length.quick_s * 1000)
    stream = Stream("randread", "psync", 4096, 1, 1, runtime_ms=quick_ms, ramp_ms=quick_ms // 5)
    return Job({Facet.ARM: label}, target=None, load=stream, backend=None, series=arm)


def prove(seed, gain, noise):
    """Three workloads, of which the first truly gains. Returns all verdicts, and the seconds."""
    contrasts = [
        Contrast(name, *(_job(f"{name} {arm}", arm, PROVE) for arm in "AB")) for name in "123"
    ]
    drive = SimulatedDrive(seed, noise, lambda job: 1 + gain * (job.label == "1 B"))
    return interleave(drive, contrasts, LOOKS), drive.elapsed_s


def false_claims(studies, noise):
    outcomes = (prove(seed, 0, noise)[0] for seed in range(studies))
    return (
        sum(
            any(v.verdict in (VerdictKind.BETTER, VerdictKind.WORSE) for v in found)
            for found in outcomes
        )
        / studies
    )


def found_in_two_minutes(studies, gain, noise):
    outcomes = (prove(seed, gain, noise) for seed in range(studies))
    return (
        sum(found[0].verdict == VerdictKind.BETTER and s <= 120 for found, s in outcomes) / studies
    )


def optimize(seed, gains, noise, budget_s=300):
    def gain_of(job):
        return math.prod(1 + gains[name] for name in job.label.split())

    def job_with(names):
        return _job(" ".join(names), " ".join(names), OPTIMIZE)

    def compare(name, before, after):
        return [Contrast(name, job_with(before), job_with(after), "mean_us")]

    drive = SimulatedDrive(seed, noise, gain_of)
    return search(drive, list(gains), compare, Allowance(budget_s)).kept, drive.elapsed_s


def optimize_rates(studies, real_gain, noise):
    """Of ten settings, one may help. How often a useless one is kept, and how often that one is."""
    gains = {"real": real_gain} | {f"useless-{n}": 0 for n in range(9)}
    kept = [optimize(seed, gains, noise)[0] for seed in range(studies)]
    useless = sum(any(not gains[name] for name in names) for names in kept)
    return useless / studies, sum("real" in names for names in kept) / studies


if __name__ == "__main__":
    STUDIES = 4000
    for title, rate in {
        "No true change: any verdict claims one": lambda noise: false_claims(STUDIES, noise),
        "A true 3% gain is found in two minutes": lambda n: found_in_two_minutes(STUDIES, 0.03, n),
        "optimize keeps one of ten useless settings": lambda n: optimize_rates(STUDIES, 0, n)[0],
        "optimize keeps a useless one beside a real one": lambda n: optimize_rates(
            STUDIES, 0.05, n
        )[0],
        "optimize keeps the real one, of 5%": lambda noise: optimize_rates(STUDIES, 0.05, noise)[1],
    }.items():
        print(f"| {title} | {rate(Noise()):.1%} | {rate(HARSH):.1%} |", flush=True)
