// The web console in headless Chromium. The tests share one browser, and most share one broker.

import { after, before } from "node:test";
import { brokers } from "./console/brokers.js";
import { content } from "./console/content.js";
import { corba } from "./console/corba.js";
import { dds } from "./console/dds.js";
import { hla } from "./console/hla.js";
import { operations } from "./console/operations.js";
import { launch, startSite } from "./console/site.js";
import { use } from "./console/use.js";

const shared = {};
before(async () => {
  shared.browser = await launch();
  shared.site = await startSite(shared.browser);
});
after(() => Promise.all([shared.browser?.close(), shared.site?.stop()]));

for (const addTests of [operations, content, use, dds, hla, corba, brokers]) addTests(shared);
