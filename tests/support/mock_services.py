"""Services for which python-dbusmock has no template, put together on a private bus."""

from jeepney import DBusAddress, new_method_call

from tests.support.private_bus import wait_until


class MockService:
    def __init__(self, bus, name, path, interface):
        self._bus = bus
        self._name = name
        self._path = path
        self._interface = interface
        bus.start("/usr/bin/python3", "-m", "dbusmock", "--system", name, path, interface)
        wait_until(lambda: bus.has(name))

    def add_method(self, name, takes, gives, code=""):
        self._ask("AddMethod", "sssss", self._interface, name, takes, gives, code)

    def add_object(self, path, interface, methods=(), **properties):
        """Each property is a pair of its signature and its value."""
        self._ask("AddObject", "ssa{sv}a(ssss)", path, interface, properties, list(methods))

    def add_properties(self, **properties):
        self._ask("AddProperties", "sa{sv}", self._interface, properties)

    def calls(self, method):
        (calls,) = self._ask("GetMethodCalls", "s", method)
        return [[value for _, value in arguments] for _, arguments in calls]

    def _ask(self, method, signature, *arguments):
        mock = DBusAddress(self._path, self._name, "org.freedesktop.DBus.Mock")
        return self._bus.ask(new_method_call(mock, method, signature, arguments))
