"""A network card's values, in its files or behind ethtool and tc."""

import re
from collections.abc import Mapping

from nvmetune_core.errors import Failed
from nvmetune_core.machine.cpus import parse_cpu_list
from nvmetune_core.machine.network import Card
from nvmetune_core.system import System, whole_number
from nvmetune_core.tunables.controls import Attribute, Control

#: A card that has only what the kernel gave it.
UNSHAPED = "default"
#: Before a filter's value, on an initiator.
FROM = "from "
_OUR_HANDLE = "4e56:"
_OUR_PRIORITY = "20054"
_SHOWN_BY = {"-C": "-c", "-K": "-k", "--set-priv-flags": "--show-priv-flags"}


class CardInterrupt(Attribute):
    """Takes the CPUs to share the interrupts out among. One that is on them already stays."""

    optional = True

    def __init__(self, system: System, card: Card, place: int, number: str) -> None:
        location = f"/proc/irq/{number}/smp_affinity_list"
        super().__init__(system, location, key=f"{card.subject.label}/{place}")
        self._place = place

    def spell(self, value: str) -> str | None:
        cpus = parse_cpu_list(value)
        now = self.read()
        if not cpus or set(parse_cpu_list(now)) <= set(cpus):
            return now
        return str(cpus[self._place % len(cpus)])


class QueueMask(Attribute):
    """What may send through one queue: every nth of the given CPUs, or its own receive queue."""

    def __init__(self, system: System, card: Card, name: str, queue: int, queues: int) -> None:
        location = f"{card.folder}/queues/tx-{queue}/{name}"
        super().__init__(system, location, key=f"{card.subject.label}/{queue}")
        self._name = name
        self._queue = queue
        self._queues = queues

    def read(self) -> str | None:
        text = super().read()
        return text and (text.lstrip("0,") or "0")

    def spell(self, value: str) -> str | None:
        if self._name == "xps_rxqs":
            return _mask(1 << self._queue)
        if (now := self.read()) != "0":  # The driver, or the user, has a layout already.
            return now
        cpus = parse_cpu_list(value)
        return _mask(sum(1 << cpu for cpu in set(cpus[self._queue :: self._queues])))


def _mask(bits: int) -> str:
    return re.sub(r"(?<=.)(?=(?:.{8})+$)", ",", f"{bits:x}")


class Ethtool(Control):
    """Some of a card's parameters, as `name value` words. Those that it lacks are left out."""

    several_steps = True

    def __init__(
        self, system: System, card: Card, option: str, values: Mapping[str, Mapping[str, str]]
    ) -> None:
        self._set = ["ethtool", option, card.name]
        super().__init__(system, f"{card.subject.label}/{option}", " ".join(self._set))
        self.optional = option == "-C"  # Some drivers show delays that they cannot set.
        self._show = ["ethtool", _SHOWN_BY[option], card.name]
        self._values = values

    def commands(self, text: str) -> list[list[str]]:
        return [[*self._set, *text.split()]]

    def read(self) -> str | None:
        return _words(self._present())

    def spell(self, value: str) -> str | None:
        return _words({name: self._values[value][name] for name in self._present()})

    def write(self, text: str) -> None:
        wanted = dict(zip(text.split()[::2], text.split()[1::2], strict=True))
        # Drivers refuse a delay while they adapt it themselves.
        fixed = {name: "off" if "adaptive" in name else value for name, value in wanted.items()}
        for step in (fixed, wanted):
            now = self._present()
            if words := _words(
                {name: value for name, value in step.items() if now.get(name) != value}
            ):
                self.system.run([*self._set, *words.split()])

    def _present(self) -> dict[str, str]:
        shown = re.sub(
            r"Adaptive RX:\s+(\S+)\s+TX:\s+(\S+)",
            r"adaptive-rx: \1\nadaptive-tx: \2",
            self.system.ask(self._show) or "",
        )
        found = dict(re.findall(r"^([\w-]+) *:[ \t]+(on|off|[0-9]+)$", shown, re.MULTILINE))
        return {name: found[name] for name in next(iter(self._values.values())) if name in found}


def _words(values: Mapping[str, str]) -> str | None:
    return " ".join(f"{name} {value}" for name, value in values.items()) or None


class _Shaping(Control):
    """It is only ever added where there is none, so a user's own is never replaced."""

    def __init__(self, system: System, card: Card, adding: list[str]) -> None:
        super().__init__(system, f"{card.subject.label}/tc", " ".join(adding))
        self._adding = adding
        self._device = ("dev", card.name)

    def commands(self, text: str) -> list[list[str]]:
        return [[*self._adding, *text.split()]]

    def write(self, text: str) -> None:
        if (now := self.read()) == text:
            return
        if text == UNSHAPED:
            self._remove()
        elif now == UNSHAPED:
            for command in self.commands(text):
                self.system.run(command)
        else:
            raise Failed(f"{self._device[1]} has {now}, which nvmetune never replaces.")

    def _remove(self) -> None:
        raise NotImplementedError

    def _disciplines(self) -> str | None:
        return self.system.ask(["tc", "qdisc", "show", *self._device])


class TrafficClasses(_Shaping):
    """Takes the number of queues for NVMe. The first two carry everything else."""

    def __init__(self, system: System, card: Card) -> None:
        super().__init__(system, card, ["tc", "qdisc", "add", "dev", card.name, "root"])

    def spell(self, value: str) -> str | None:
        classes = f"num_tc 2 map 0 1 queues 2@0 {value}@2"
        return f"handle {_OUR_HANDLE} mqprio {classes} hw 1 mode channel"

    def read(self) -> str | None:
        if (shown := self._disciplines()) is None:
            return None
        named = re.findall(r"^qdisc (\S+) (?!0:|ffff:)(\w+:)", shown, re.MULTILINE)
        last = re.search(r"\(0:1\) *\(2:([0-9]+)\)", shown)
        if named == [("mqprio", _OUR_HANDLE)] and last:
            return self.spell(str((whole_number(last[1]) or 0) - 1))
        return f"a {named[0][0]} queueing discipline of its own" if named else UNSHAPED

    def _remove(self) -> None:
        self.system.run(["tc", "qdisc", "del", *self._device, "root", "handle", _OUR_HANDLE])


class FlowerFilter(_Shaping):
    """Steers into the second class what goes to `address:port`, or comes `from address:port`."""

    several_steps = True

    def __init__(self, system: System, card: Card) -> None:
        super().__init__(system, card, ["tc", "filter", "add", "dev", card.name, "ingress"])

    def spell(self, value: str) -> str | None:
        end = "src" if value.startswith(FROM) else "dst"
        address, _, port = value.removeprefix(FROM).partition(":")
        match = f"{end}_ip {address} ip_proto tcp {end}_port {port}"
        return f"protocol ip prio {_OUR_PRIORITY} flower {match} skip_sw hw_tc 1"

    def read(self) -> str | None:
        if (shown := self._disciplines()) is None:
            return None
        if not re.search(r"^qdisc (ingress|clsact) ", shown, re.MULTILINE):
            return UNSHAPED
        filters = self.system.ask(["tc", "filter", "show", *self._device, "ingress"]) or ""
        match = re.search(r"(dst|src)_ip (\S+)\s.*\1_port ([0-9]+)", filters, re.DOTALL)
        if match and set(re.findall(r" pref ([0-9]+)", filters)) == {_OUR_PRIORITY}:
            return self.spell(f"{FROM if match[1] == 'src' else ''}{match[2]}:{match[3]}")
        return "an ingress queueing discipline of its own"

    def commands(self, text: str) -> list[list[str]]:
        return [["tc", "qdisc", "add", *self._device, "ingress"], *super().commands(text)]

    def _remove(self) -> None:
        self.system.run(["tc", "qdisc", "del", *self._device, "ingress"])
