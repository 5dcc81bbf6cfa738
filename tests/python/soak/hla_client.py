"""Two federates that join, pass interactions, save and leave. The save must be there at the next visit."""

import contextlib

from support.api import PREFIX, Api
from support.client import unique_name
from support.federate import Federate

SAVES = "the list of HLA saves"


def visit(broker, ledger, is_sending, is_same_life):
    api = Api(broker)
    for save in api.request("GET", f"{PREFIX}/hla/saves").json()["items"]:
        ledger.receive("hla", SAVES, save["label"])
        deletion = api.request("DELETE", f"{PREFIX}/hla/saves?federation={save['federation']}&label={save['label']}")
        assert deletion.status == 200, deletion.text
    if not is_sending:
        return
    with contextlib.ExitStack() as stack:
        federation, federates = unique_name(), []
        for _ in range(2):
            federate = Federate(broker.host, federation, unique_name(), is_same_life)
            federates.append(stack.enter_context(contextlib.closing(federate)))
            federate.expect("ok")
        speaker, listener = federates
        listener.do("listen Honk")
        for _ in range(8):
            volume = ledger.new_body("hla", 200).encode().hex()
            speaker.do(f"send Honk Volume={volume}")
            assert listener.expect("receive").endswith(volume)
        speaker.do(f"save {(label := ledger.new_body('hla', 8))}")
        for federate in federates:
            federate.expect("InitiateFederateSave")
            federate.do("saved")
        for federate in federates:
            federate.expect("FederationSaved")
        ledger.confirm(label, SAVES)
        # The first to go only resigns, since the federation still has a member.
        speaker.do("destroy", "error")
        listener.do("destroy")
