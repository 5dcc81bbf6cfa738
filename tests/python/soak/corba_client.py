"""omniORB suppliers that come and go on a persistent channel, whose push consumer is suspended in between."""

import contextlib

import CosNotifyChannelAdmin as admins
from omniORB import CORBA

from soak.queue_clients import SENDS_PER_VISIT
from support.channel_clients import PERSISTENT, STRUCTURED, body_of, new_filter, properties, push_consumer, send
from support.corba import CORBA_PORT, the_orb
from support.waiting import wait_until

CONSUMER = "the CORBA consumer"


class Channel:
    def __init__(self, host, ledger):
        reference = the_orb().string_to_object(f"corbaloc:iiop:1.2@{host}:{CORBA_PORT}/soak")
        self._ledger, self._channel = ledger, reference._narrow(admins.EventChannel)
        self._channel.set_qos(properties(**PERSISTENT))
        self._consumer = push_consumer(self._channel, on_push=lambda it: ledger.receive("corba", CONSUMER, body_of(it)))

    def visit(self, is_sending):
        # The first call after a restart may find the old connection.
        with contextlib.suppress(CORBA.COMM_FAILURE, CORBA.TRANSIENT):
            self._channel._non_existent()
        with contextlib.suppress(admins.ConnectionAlreadyInactive):
            self._consumer.suspend_connection()
        self._clear_away()
        supplier, _ = self._channel._get_default_supplier_admin().obtain_notification_push_consumer(STRUCTURED)
        supplier.connect_structured_push_supplier(None)
        supplier.add_filter(passing := new_filter(self._channel, "TRUE"))
        for _ in range(SENDS_PER_VISIT * is_sending):
            send(supplier, body := self._ledger.new_body("corba"))
            self._ledger.confirm(body, CONSUMER)
        passing.destroy()
        self._consumer.resume_connection()
        wait_until(lambda: not self._ledger.owed(CONSUMER), "the events")

    def _clear_away(self):
        """Persistent proxies outlive a crash, as they should."""
        admin = self._channel._get_default_supplier_admin()
        for number in admin._get_push_consumers():
            admin.get_proxy_consumer(number).disconnect_structured_push_consumer()
        while not self._consumer.client.events.empty():
            self._consumer.client.events.get()
