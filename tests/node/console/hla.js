// The page of HLA federations, with real federates behind it.

import { spawn } from "node:child_process";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { PROGRAM, REPOSITORY } from "../broker.js";
import { eventually, startSite } from "./site.js";

const ODD_NAME = "<img/src=x/onerror=alert(1)>";

/** Joins, gives each command, and waits for the line that goes with it. */
async function federate(context, name, steps) {
  const model = join(REPOSITORY, "examples/regatta/Regatta.xml");
  const child = spawn(join(dirname(PROGRAM), "examples/scripted"), ["127.0.0.1:15164", "Regatta", name, model]);
  context.after(() => child.kill());
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const say = async (command, answer) => {
    child.stdin.write(`${command}\n`);
    await eventually(() => lines.join(), answer);
  };
  await say("regulate", /TimeRegulationEnabled/);
  await say("constrain", /TimeConstrainedEnabled/);
  for (const step of steps) await say(...step);
  return say;
}

export function hla(shared) {
  test("a broker that is no RTI says so", async (t) => {
    const ui = await shared.site.open(t, "hla");
    await ui.sees("This broker is no RTI");
  });

  test("the HLA page shows federates, their times, and who holds time back", async (t) => {
    const site = await startSite(shared.browser, { prepare: async () => ["--listen", "hla://127.0.0.1:15164"] });
    t.after(site.stop);
    const late = await federate(t, "Albatross", []);
    await federate(t, ODD_NAME, [
      ["announce start", /AnnounceSynchronizationPoint/],
      ["advance 5", /./],
    ]);
    const ui = await site.open(t, "hla");
    await ui.sees("Albatross is holding time back");
    await ui.sees("Synchronising at start");
    await eventually(() => ui.column("Federates of Regatta", 1), ["AlbatrossHolds time back", ODD_NAME]);
    await eventually(() => ui.column("Federates of Regatta", 7), ["–", "5"]);
    if (process.env.CONSOLE_PICTURES) await ui.page.screenshot({ path: join(process.env.CONSOLE_PICTURES, "hla.png") });
    await late("advance 5", /TimeAdvanceGrant/);
    await eventually(() => ui.column("Federates of Regatta", 6), ["5", "5"]);
    await eventually(() => ui.page.getByText("is holding time back").count(), 0);
  });
}
