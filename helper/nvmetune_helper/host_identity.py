"""The name and id by which targets know this machine, found as libnvme finds them."""

import contextlib
import json
import uuid
from typing import NamedTuple

from nvmetune_core.system import System

_NAME_OF_AN_ID = "nqn.2014-08.org.nvmexpress:uuid:"
_FIRMWARE_IDS = ("/sys/class/dmi/id/product_uuid", "/proc/device-tree/ibm,partition-uuid")


class HostIdentity(NamedTuple):
    nqn: str
    id: str


def usual_identity(system: System) -> HostIdentity:
    """Each follows from the other. The kernel refuses a name of its own without an id."""
    configured = _first_configured_host(system)
    nqn = configured.get("hostnqn") or _first_line(system, "/etc/nvme/hostnqn")
    host_id = configured.get("hostid") or _first_line(system, "/etc/nvme/hostid")
    candidates = [nqn.partition("uuid:")[2], *(_first_line(system, f) for f in _FIRMWARE_IDS)]
    host_id = host_id or next(filter(_is_uuid, candidates), str(uuid.uuid4()))
    return HostIdentity(nqn or _NAME_OF_AN_ID + host_id, host_id)


def identity_named(nqn: str) -> HostIdentity:
    return HostIdentity(nqn, str(uuid.uuid5(uuid.NAMESPACE_URL, nqn)))


def _first_configured_host(system: System) -> dict[str, str]:
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        host = json.loads(system.read("/etc/nvme/config.json") or "")[0]
        return {name: value for name, value in host.items() if isinstance(value, str)}
    return {}


def _first_line(system: System, path: str) -> str:
    return next(iter(system.lines(path)), "").strip()


def _is_uuid(text: str) -> bool:
    try:
        return str(uuid.UUID(text)) == text.lower()
    except ValueError:
        return False
