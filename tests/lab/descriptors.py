"""SELinux drops a descriptor that the helper sends over the bus, so none may be sent."""

import contextlib

#: logind's sleep lock, oomctl's own answer, and the pidfds by which recent services know a caller.
_THE_SYSTEMS_OWN = {"reply to Inhibit", "reply to DumpByFileDescriptor", "from polkit or the bus"}


@contextlib.contextmanager
def passes_no_descriptor(guest, *expected_calls):
    """Watches the whole system bus. `expected_calls` show that the watch saw the work."""
    guest.start("python3 /opt/app/in_guest/watch_bus.py", "watch", user="root")
    guest.wait_for("test -s /tmp/watch.out -o -s /tmp/watch.err")
    try:
        yield
    finally:
        guest.run("kill $(cat /tmp/watch.pid)")
        watched = guest.finish("watch")
    assert not watched.err
    seen = [line.split("\t") for line in watched.out.splitlines()]
    assert set(expected_calls) <= {message for _, message in seen}
    with_descriptors = {message for descriptors, message in seen if int(descriptors)}
    assert with_descriptors <= _THE_SYSTEMS_OWN, with_descriptors
