from gateway.queries import events
from gateway.queries.events import Events, Listener, Login
from tests.stack.floegate import wait_until


class Notebook(Listener):
    wants = (Login,)

    def __init__(self):
        self.is_full = False
        self.addresses = []
        self.lost = 0

    def receive(self, batch, lost):
        if self.is_full:
            raise OSError("No space left on device")
        self.addresses += [int(event.address) for event in batch]
        self.lost += lost


def subscribed(*addresses, is_full=False):
    bus, notebook = Events(), Notebook()
    notebook.is_full = is_full
    bus.subscribe("notebook", notebook)
    for address in addresses:
        bus.publish(Login(None, address, "none"))
    return bus, notebook


def test_an_event_that_breaks_a_listener_takes_no_other_with_it():
    bus, notebook = subscribed("1", "no number", "3")
    bus.close()
    assert (notebook.addresses, notebook.lost) == ([1, 3], 1)


def test_waiting_events_are_bounded_and_the_listener_hears_of_the_rest(monkeypatch):
    monkeypatch.setattr(events, "_MOST_WAITING", 3)
    bus, notebook = subscribed(*"12345", is_full=True)
    wait_until(lambda: bus.subscriptions[0].is_failing)
    notebook.is_full = False
    bus.close()
    assert (notebook.addresses, notebook.lost) == ([1, 2, 3], 2)
