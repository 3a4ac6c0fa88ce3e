"""What the root helper asks of model drives, beside running fio. Standard library only."""

import os
import shutil
import struct
from pathlib import Path

from nvmetune_helper.kernel_target import NVMET
from tests.model.stand_in.kernel import FIO
from tests.model.stand_in.world import World
from tests.support.made_up_kernel import MadeUpKernel

_DATA_UNIT_BYTES = 512_000
_ZERO_CELSIUS_K = 273
_CONNECTED = "nvme9"
_CONTROLLER = f"/sys/devices/virtual/nvme-fabrics/ctl/{_CONNECTED}"
#: The folders that configfs puts in a new one, by an attribute that the new one has.
_COMES_WITH = {
    "attr_allow_any_host": ("allowed_hosts", "namespaces"),
    "addr_trtype": ("subsystems",),
}


class ModelKernel(MadeUpKernel):
    def __init__(self, root):
        super().__init__(root)
        for folder in ("subsystems", "hosts", "ports"):
            os.makedirs(self.path(f"{NVMET}/{folder}"), exist_ok=True)
        if not self.exists("/proc/kallsyms"):
            self._store("/proc", "kallsyms", "0 t nvmet_setup_auth\n0 t nvme_auth_negotiate")

    def fio_program(self):
        return self.path(f"/{FIO}")

    def open_block(self, name, folder, flags=0):
        """The device's file is one large hole, so the look for blank blocks goes by the model."""
        state = self._state(World.load(self.path("")), name)
        if flags & os.O_DIRECT and state.blank_bytes < state.drive.capacity_bytes / 2:
            return os.open("/dev/urandom", os.O_RDONLY)
        return super().open_block(name, folder, flags)

    def discard(self, descriptor, offset, length):
        world = World.load(self.path(""))
        self._state(world, os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}"))).purge()
        world.save(self.path(""))
        size_bytes = os.fstat(descriptor).st_size
        os.ftruncate(descriptor, 0)
        os.ftruncate(descriptor, size_bytes)

    def drive_logs(self, namespace):
        state = self._state(World.load(self.path("")), namespace.name)
        page = bytearray(512)
        struct.pack_into("<HBB", page, 1, round(state.celsius) + _ZERO_CELSIUS_K, 100, 10)
        for offset, direction in ((32, "read"), (48, "write")):
            struct.pack_into(
                "<Q", page, offset, int(state.moved_bytes[direction] / _DATA_UNIT_BYTES)
            )
        struct.pack_into("<I", page, 216, state.throttlings)
        return bytes(page), b""

    def write(self, path, value):
        folder, name = os.path.split(path)
        if path.startswith(NVMET):
            self._store(folder, name, value)
            if folder.startswith(f"{NVMET}/subsystems"):
                self._store("/", "exported", folder)
            for each in _COMES_WITH.get(name, ()):
                os.mkdir(self.path(f"{folder}/{each}"))
        elif path == "/dev/nvme-fabrics":
            self._connect(dict(option.split("=", 1) for option in value.split(","))["nqn"])
        elif name == "delete_controller":
            for link in self._links_of_connection():
                os.unlink(self.path(link))
            shutil.rmtree(self.path(_CONTROLLER))
        else:
            super().write(path, value)

    def remove_folder(self, path, rmdir=os.rmdir, **options):
        """In place of `os.rmdir`: a folder in configfs goes with its attributes."""
        if str(path).startswith(self.path(NVMET)):
            for entry in Path(path).iterdir():
                if entry.is_dir():
                    rmdir(entry)
                else:
                    entry.unlink()
        rmdir(path, **options)

    def set_mode(self, path, mode, chmod=os.chmod):
        """In place of `os.chmod`: a new folder in configfs comes with its attributes."""
        if str(path).startswith(self.path(NVMET)):
            Path(path).touch()
        chmod(path, mode)

    def _state(self, world, disk):
        device = os.path.basename(os.path.realpath(self.path(f"/dev/{disk}")))
        return world.drives[device.rpartition("n")[0]]

    def _connect(self, nqn):
        """A network of no cost: the new device is another name for the exported one."""
        exported = os.path.basename(self.read(f"{NVMET}/subsystems/{nqn}/namespaces/1/device_path"))
        disk = f"{_CONTROLLER}/{_CONNECTED}n1"
        for name, value in {"transport": "tcp", "state": "live", "subsysnqn": nqn}.items():
            self._store(_CONTROLLER, name, value)
        self._store(_CONTROLLER, "dhchap_secret", "")
        size = self.read(f"/sys/block/{exported}/size")
        for name, value in {"size": size, "wwid": "uuid.9", "dev": "259:200", "nsid": 1}.items():
            self._store(disk, name, value)
        targets = _CONTROLLER, disk, f"/dev/{exported}"
        for link, target in zip(self._links_of_connection(), targets, strict=True):
            os.symlink(self.path(target), self.path(link))

    @staticmethod
    def _links_of_connection():
        return f"/sys/class/nvme/{_CONNECTED}", f"/sys/block/{_CONNECTED}n1", f"/dev/{_CONNECTED}n1"
