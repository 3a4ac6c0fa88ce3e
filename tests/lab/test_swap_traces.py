"""Whole-drive swap leaves no secret on the drive, and no mark in the initramfs."""

_MARKER = b"a secret that was swapped out"
_RESUME_HOOK = """
    export DESTDIR=$(mktemp -d) verbose=y; mkdir -p $DESTDIR/conf/conf.d
    set -a; for file in /etc/initramfs-tools/{initramfs.conf,conf.d/*}; do . $file; done
    /usr/share/initramfs-tools/hooks/resume >&2
    echo "RESUME=$RESUME"; cat $DESTDIR/conf/conf.d/* || true
"""


def test_undo_discards_what_was_swapped_out(guest):
    image = guest.folder / "NODE1.img"
    guest.nvmetune(f"swap make {guest.disk('NODE1')} --erase NODE1")
    with open(image, "r+b") as drive:
        drive.seek(100 << 20)
        drive.write(_MARKER)

    guest.nvmetune("undo")

    assert image.read_bytes().find(_MARKER) == -1


def test_our_swap_does_not_become_the_resume_device(guest):
    ours, theirs = guest.disk("NODE1"), guest.disk("NODE0")
    guest.run(f"mkswap {theirs} 65536; swapon {theirs}")
    try:
        their_uuid = guest.run(f"blkid -p -s UUID -o value {theirs}").out
        assert their_uuid in guest.run(_RESUME_HOOK).out
        before = guest.files("/etc/initramfs-tools")

        guest.nvmetune(f"swap make {ours} --erase NODE1")

        assert their_uuid in guest.run(_RESUME_HOOK).out
        guest.nvmetune("undo")
        assert guest.files("/etc/initramfs-tools") == before
    finally:
        guest.run(f"swapoff {theirs}; wipefs -a {theirs}")
