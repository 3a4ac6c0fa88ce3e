"""ethtool, tc and ip for a made-up machine's card, as strict as Intel's driver says that it is."""

import json
import re
from pathlib import Path

from nvmetune_core.errors import Failed

_CARD = "/sys/class/net/eth0"
_TABLES = {"-c": "ethtool-c", "-k": "ethtool-k", "--show-priv-flags": "ethtool-flags"}
_SETTERS = {"-C": "-c", "-K": "-k", "--set-priv-flags": "--show-priv-flags"}


def card_tool(system, command):
    if not system.exists(_CARD):
        return None
    if command[0] == "ip":
        return json.dumps([{"ifname": "eth0", "addr_info": [{"local": "192.0.2.1"}]}])
    if command[0] == "ethtool" and command[1] in (*_TABLES, "--version"):
        return _show(system, command[1])
    if "show" in command:
        parts = ["filter"] if command[1] == "filter" else ["root", "ingress"]
        return "\n".join(system.read(f"{_CARD}/tc/{part}") for part in parts)
    with open(system.path("/commands"), "a") as log:
        print(*command, file=log)
    return (_set if command[0] == "ethtool" else _shape)(system, command[1:]) or ""


def _table(system, option):
    folder = f"{_CARD}/{_TABLES.get(option)}"
    return {name: system.read(f"{folder}/{name}") for name in system.names(folder)}


def _show(system, option):
    values = _table(system, option)
    gap = "\t" if option == "-c" else " "  # As ethtool prints them since 6.2.
    lines = [f"{name}:{gap}{value}" for name, value in values.items() if "adaptive" not in name]
    if option == "-c":
        lines.append(f"Adaptive RX: {values['adaptive-rx']}  TX: {values['adaptive-tx']}")
    return "\n".join(lines)


def _set(system, words):
    option = _SETTERS[words[0]]
    wanted = dict(zip(words[2::2], words[3::2], strict=True))
    after = _table(system, option) | wanted
    if "rx-usecs" in wanted and after["adaptive-rx"] == "on":
        raise Failed("ethtool failed: the delay cannot change while it adapts")
    for name, value in wanted.items():
        _store(system, f"{_TABLES[option]}/{name}", value)


def _shape(system, words):
    line = " ".join(words)
    if words[0] == "filter":
        if system.read(f"{_CARD}/ethtool-flags/fw-lldp-agent") == "on":
            raise Failed("tc failed: FW-LLDP is on")
        _store(system, "tc/filter", "filter " + line.replace("prio", "pref"))
    elif "ingress" in words:
        _store(
            system, "tc/ingress", "qdisc ingress ffff: parent ffff:fff1" if "add" in words else ""
        )
        _store(system, "tc/filter", "")
    elif "del" in words:
        _store(system, "tc/root", "qdisc mq 0: root")
    elif system.read(f"{_CARD}/ethtool-k/hw-tc-offload") == "off":
        raise Failed("tc failed: hardware offload is off")
    else:
        handle, count = re.search(r"handle (\S+).* (\d+)@2", line).groups()
        _store(
            system,
            "tc/root",
            f"qdisc mqprio {handle} root tc 2\n queues:(0:1) (2:{int(count) + 1})",
        )


def _store(system, name, text):
    Path(system.path(f"{_CARD}/{name}")).write_text(f"{text}\n")
