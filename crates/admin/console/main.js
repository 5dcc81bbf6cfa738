// Draws the page that the address names, and keeps it up to date.

import { hasCode } from "./core/api.js";
import { byId, h, spelt } from "./core/dom.js";
import { patch } from "./core/patch.js";
import { currentRoute, href } from "./core/route.js";
import { session, updateSession } from "./core/session.js";
import { Visit } from "./core/visit.js";
import { findPage } from "./pages/index.js";
import { icon } from "./ui/icons.js";
import { heading, problem } from "./ui/parts.js";
import { sidebar } from "./ui/sidebar.js";

const BEAT_MS = 2000;
/** A broker that is slow to answer is asked less often: the pause is this many times the wait, up to a limit. */
const PAUSE_FACTOR = 4;
const PAUSE_MAX_MS = 10_000;

const page = byId("page");
let visit = new Visit(currentRoute().path);
let isNewPage = false;
let latestDraw = 0;
/** @type {"starting" | "live" | "lost" | "refused"} */
let contact = "starting";
/** @type {unknown} */
let refusal;

function drawFrame() {
  document.body.dataset.contact = contact;
  patch(byId("sidebar"), sidebar(visit.path, contact === "live"));
  const lost = [icon("warn"), "The broker does not answer. What you see may be out of date. Trying again…"];
  const reload = h("button", { type: "button", onclick: () => location.reload() }, "Log in again");
  patch(byId("banner"), [contact === "lost" && h("p", {}, lost), contact === "refused" && [problem(refusal), reload]]);
}

/** @param {unknown} error @returns {View} */
function failedView(error) {
  const title = hasCode(error, "not_found") ? "Not found" : "This cannot be shown";
  const up = h("a", { href: href(visit.path.slice(0, visit.path.length > 2 ? 2 : visit.path.length - 1)) }, "Go back");
  return { title, content: [heading({ title }), problem(error), h("p", {}, up)] };
}

async function draw() {
  const route = currentRoute();
  if (href(route.path) !== href(visit.path)) {
    visit.leave();
    visit = new Visit(route.path);
    isNewPage = true;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  }
  visit.query = route.query;
  drawFrame();
  if (contact === "starting") return;
  const mine = ++latestDraw;
  const view = await findPage(visit.path)(visit).catch((error) =>
    hasCode(error, "unreachable") && !isNewPage ? null : failedView(error),
  );
  if (mine !== latestDraw) return;
  page.removeAttribute("aria-busy");
  if (!view) return;
  document.title = spelt([view.title, session.status?.name, "Trunkline"].filter(Boolean).join(" · "));
  const hadFocus = page.contains(document.activeElement);
  patch(page, h("div", { class: "view", "data-key": href(visit.path) }, view.content));
  if (isNewPage) scrollTo(0, 0);
  if (isNewPage || (hadFocus && document.activeElement === document.body)) page.focus({ preventScroll: true });
  isNewPage = false;
}

async function hearFromBroker() {
  try {
    await updateSession();
    if (contact === "lost") visit.forget();
    contact = "live";
  } catch (error) {
    // Asking again with a password that no longer holds would prompt without end, and count as guessing.
    contact = hasCode(error, "unauthenticated") ? "refused" : "lost";
    refusal = error;
  }
  drawFrame();
}

/** Only the broker's state is awaited, so that a page that takes long cannot hide its loss. */
async function keepUpToDate() {
  let isDrawing = false;
  let nextDrawMs = 0;
  while (contact !== "refused") {
    if (!document.hidden || contact === "starting") {
      await hearFromBroker();
      if (contact === "live" && !isDrawing && performance.now() >= nextDrawMs) {
        const startMs = performance.now();
        isDrawing = true;
        visit.beat();
        draw().finally(() => {
          nextDrawMs = performance.now() + Math.min(PAUSE_FACTOR * (performance.now() - startMs), PAUSE_MAX_MS);
          isDrawing = false;
        });
      }
    }
    await new Promise((resolve) => setTimeout(resolve, BEAT_MS));
  }
}

addEventListener("hashchange", () => {
  page.setAttribute("aria-busy", "true");
  draw();
});
addEventListener("redraw", draw);
addEventListener("refresh", () => {
  visit.forget();
  draw();
});
addEventListener("keydown", (event) => {
  const isTyping = document.activeElement?.matches("input:not([type=checkbox]), textarea, select");
  const search = page.querySelector("input[type=search]");
  if (event.key !== "/" || event.ctrlKey || event.metaKey || isTyping || document.querySelector("dialog")) return;
  if (search instanceof HTMLInputElement) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});
keepUpToDate();
