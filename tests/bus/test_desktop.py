import pytest
from jeepney import DBusAddress, message_bus, new_method_call

from nvmetune.bus import desktop
from tests.support.mock_services import MockService
from tests.support.private_bus import wait_until

SUSPENDING = 4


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


@pytest.fixture
def portal(mock_polkit_bus, monkeypatch):
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", mock_polkit_bus.address)
    portal = MockService(
        mock_polkit_bus,
        "org.freedesktop.portal.Desktop",
        "/org/freedesktop/portal/desktop",
        "org.freedesktop.portal.Inhibit",
    )
    portal.add_method("Inhibit", "sua{sv}", "o", "ret = '/request'")
    return portal


def test_the_desktop_is_asked_not_to_suspend_for_as_long_as_it_runs(mock_polkit_bus, portal):
    def clients():
        return set(mock_polkit_bus.ask(message_bus.ListNames())[0])

    before = clients()

    with desktop.keeping_awake():
        assert [flags for _, flags, _ in portal.calls("Inhibit")] == [SUSPENDING]
        assert clients() - before
    wait_until(lambda: not clients() - before)


@pytest.mark.usefixtures("portal")
def test_gnome_is_asked_directly_and_with_the_app_id_that_it_insists_on(mock_polkit_bus):
    name = "org.gnome.SessionManager"
    gnome = MockService(mock_polkit_bus, name, "/org/gnome/SessionManager", name)
    gnome.add_method("Inhibit", "susu", "u", "ret = 1")

    with desktop.keeping_awake():
        ((app_id, _, reason, flags),) = gnome.calls("Inhibit")

    assert (app_id, flags) == ("org.nvmetune.NvmeTune", SUSPENDING)
    assert reason
