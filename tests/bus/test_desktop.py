from jeepney import DBusAddress, new_method_call

from nvmetune.bus import desktop
from tests.support.private_bus import wait_until


def test_sleep_is_blocked_for_just_as_long_as_it_runs(mock_polkit_bus, monkeypatch):
    bus = mock_polkit_bus
    bus.start_mock("logind")
    wait_until(lambda: bus.has("org.freedesktop.login1"))
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", bus.address)
    manager = DBusAddress(
        "/org/freedesktop/login1", "org.freedesktop.login1", "org.freedesktop.login1.Manager"
    )

    def blocks():
        return [each[:2] for each in bus.ask(new_method_call(manager, "ListInhibitors"))[0]]

    with desktop.keeping_awake():
        assert blocks() == [("sleep", "nvmetune")]
    wait_until(lambda: not blocks())


def test_a_notification_is_text_and_never_markup(mock_polkit_bus, monkeypatch):
    bus = mock_polkit_bus
    bus.start_mock("notification_daemon")
    wait_until(lambda: bus.has("org.freedesktop.Notifications"))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.address)

    desktop.notify("Done", "<b>a folder</b>")

    wait_until(lambda: "&lt;b&gt;a folder" in bus.log)
