"""The product's own interleaving, judging and search, on a simulated drive. No I/O happens.

Run as a module, it prints the table in docs/method.md.
"""

import math
import random
from typing import NamedTuple

from nvmetune.measure.arms import ReadBack
from nvmetune.measure.interleaving import LOOKS, interleave
from nvmetune.measure.job import Contrast, Job
from nvmetune.measure.search import Allowance, search
from nvmetune.results.judging import weighed
from nvmetune.results.keys import Facet
from nvmetune.results.model import Point, Stats, VerdictKind
from nvmetune.studies.everyday_judging import CONTEST_LOOKS, rivals_among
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
#: A run of the read after a pause, or beside a copy, has few requests. It varies this much more.
FELT_RUN_TO_RUN = 0.15
_FELT = ("pause", "beside")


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
        if job.chart in _FELT:
            level += nature.gauss(0, FELT_RUN_TO_RUN)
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

    def read_back(self, job):
        return ReadBack()

    def expect(self, seconds):
        pass

    def publish(self, verdicts):
        pass


def _job(label, arm, study, load=""):
    quick_ms = round(study.length.quick_s * 1000)
    stream = Stream("randread", "psync", 4096, 1, 1, runtime_ms=quick_ms, ramp_ms=quick_ms // 5)
    return Job({Facet.ARM: label}, target=None, load=stream, backend=None, series=arm, chart=load)


def prove(seed, gain, noise):
    """Three workloads, of which the first truly gains. Returns all verdicts, and the seconds."""
    contrasts = [
        Contrast(name, *(_job(f"{name} {arm}", arm, PROVE) for arm in "AB")) for name in "123"
    ]
    drive = SimulatedDrive(seed, noise, lambda job: 1 + gain * (job.label == "1 B"))
    return interleave(drive, contrasts, LOOKS), drive.elapsed_s


def everyday_proof(seed, noise, gains):
    """Two rival schedulers under two loads, and then five loads. `gains` is by load and arm."""

    def contrast(load, before, after):
        jobs = (_job(f"{load} {arm}", arm, PROVE, load) for arm in (before, after))
        return Contrast(f"{load} {after}", *jobs, "mean_us" if load in _FELT else "iops")

    contest = [contrast(load, "none", rival) for rival in "KM" for load in ("peak", "beside")]
    proof = [contrast(load, "A", "B") for load in ("single", "peak", "large", *_FELT)]
    drive = SimulatedDrive(seed, noise, lambda job: gains.get(job.label, 1))
    rivals = rivals_among(len(contest) + len(proof), len(contest))
    chosen = interleave(drive, contest, CONTEST_LOOKS, rivals)
    return chosen, interleave(drive, proof, LOOKS, rivals)


def everyday_false_claims(studies, noise):
    outcomes = (everyday_proof(seed, noise, {}) for seed in range(studies))
    claims = (any(v.verdict.is_a_change for v in [*first, *then]) for first, then in outcomes)
    return sum(claims) / studies


def everyday_gain_found(studies, gain, noise):
    proofs = (everyday_proof(seed, noise, {"single B": 1 + gain})[1] for seed in range(studies))
    return sum(weighed(verdicts) is VerdictKind.BETTER for verdicts in proofs) / studies


def better_scheduler_wins(studies, noise):
    """It halves the wait beside a copy, for 3% of the peak."""
    gains = {"beside K": 2, "peak K": 0.97}
    contests = (everyday_proof(seed, noise, gains)[0] for seed in range(studies))
    matches = ([v for v in verdicts if v.label.endswith("K")] for verdicts in contests)
    return sum(weighed(match) is VerdictKind.BETTER for match in matches) / studies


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


def everyday_optimize_keeps_a_useless_one(studies, noise):
    def compare(name, before, after):
        contrasts = []
        for load in ("peak", *_FELT):
            arms = (" ".join(names) or "original" for names in (before, after))
            jobs = (_job(f"{load} {arm}", arm, OPTIMIZE, load) for arm in arms)
            contrasts.append(Contrast(f"{load} {name}", *jobs, "mean_us"))
        return contrasts

    names = [f"useless-{number}" for number in range(10)]
    drives = (SimulatedDrive(seed, noise, lambda _: 1) for seed in range(studies))
    return sum(bool(search(each, names, compare, Allowance(600)).kept) for each in drives) / studies


def optimize_rates(studies, real_gain, noise):
    """Of ten settings, one may help. How often a useless one is kept, and how often that one is."""
    gains = {"real": real_gain} | {f"useless-{n}": 0 for n in range(9)}
    kept = [optimize(seed, gains, noise)[0] for seed in range(studies)]
    useless = sum(any(not gains[name] for name in names) for names in kept)
    return useless / studies, sum("real" in names for names in kept) / studies


if __name__ == "__main__":
    STUDIES = 4000
    FEWER = 1000
    for title, rate in {
        "No true change: any verdict claims one": lambda noise: false_claims(STUDIES, noise),
        "A true 3% gain is found in two minutes": lambda n: found_in_two_minutes(STUDIES, 0.03, n),
        "Everyday prove, no true change: any verdict claims one": lambda n: everyday_false_claims(
            FEWER, n
        ),
        "Everyday prove finds a true 3% gain": lambda n: everyday_gain_found(FEWER, 0.03, n),
        "A scheduler wins that halves the wait for 3% of the peak": lambda n: better_scheduler_wins(
            FEWER, n
        ),
        "Everyday optimize keeps one of ten useless settings": lambda n: (
            everyday_optimize_keeps_a_useless_one(FEWER, n)
        ),
        "optimize keeps one of ten useless settings": lambda n: optimize_rates(STUDIES, 0, n)[0],
        "optimize keeps a useless one beside a real one": lambda n: optimize_rates(
            STUDIES, 0.05, n
        )[0],
        "optimize keeps the real one, of 5%": lambda noise: optimize_rates(STUDIES, 0.05, noise)[1],
    }.items():
        print(f"| {title} | {rate(Noise()):.1%} | {rate(HARSH):.1%} |", flush=True)
