// The page of CORBA channels, with a real client behind it.

import { spawn } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../broker.js";
import { eventually, startSite } from "./site.js";

const ODD_NAME = "<img src=x onerror=alert(1)>";
// Three events wait for a consumer that pulls, and for one that cannot be reached.
const CLIENT = `
import sys, CosEventChannelAdmin, CosEventComm
from omniORB import CORBA, any
orb = CORBA.ORB_init()
channel = orb.string_to_object(sys.argv[1])._narrow(CosEventChannelAdmin.EventChannel)
channel.for_consumers().obtain_pull_supplier().connect_pull_consumer(None)
dead = orb.string_to_object("corbaloc::127.0.0.1:9/dead")._unchecked_narrow(CosEventComm.PushConsumer)
channel.for_consumers().obtain_push_supplier().connect_push_consumer(dead)
supplier = channel.for_suppliers().obtain_push_consumer()
supplier.connect_push_supplier(None)
for number in range(3): supplier.push(any.to_any(number))
`;

export function corba(shared) {
  test("a broker without CORBA says so", async (t) => {
    const ui = await shared.site.open(t, "corba");
    await ui.sees("This broker serves no CORBA");
  });

  test("the CORBA page shows proxies and their trouble, and destroys them", async (t) => {
    const site = await startSite(shared.browser, { prepare: async () => ["--listen", "iiop://127.0.0.1:2809"] });
    t.after(site.stop);
    const address = `corbaloc::127.0.0.1:2809/${encodeURIComponent(ODD_NAME)}`;
    const env = { PYTHONPATH: join(REPOSITORY, "target/omniorb/python") };
    const client = spawn(join(REPOSITORY, "target/venv/bin/python"), ["-c", CLIENT, address], {
      env,
      stdio: "inherit",
    });
    t.after(() => client.kill());
    const ui = await site.open(t, "corba");
    const column = (at) => ui.column(`Proxies of ${ODD_NAME}`, at);
    await eventually(() => column(5), ["3", "3", "–"]);
    await ui.sees("Push consumer: the last call failed");
    if (process.env.CONSOLE_PICTURES) {
      await ui.page.screenshot({ path: join(process.env.CONSOLE_PICTURES, "corba.png") });
    }
    await ui.card(ODD_NAME).getByRole("button", { name: "Disconnect" }).nth(1).click();
    await ui.answer("Disconnect");
    await eventually(() => column(1), ["Pull consumerConnected", "Push supplierConnected"]);
    await ui.press("Destroy channel");
    await ui.answer("Destroy channel");
    await ui.sees("There is no channel");
  });
}
