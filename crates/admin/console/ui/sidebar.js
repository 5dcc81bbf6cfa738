// The list of pages, the caller, and the choice of theme.

import { byId, h } from "../core/dom.js";
import { capital, short } from "../core/format.js";
import { href } from "../core/route.js";
import { isViewer, session } from "../core/session.js";
import { currentTheme, setTheme } from "../core/theme.js";
import { redraw } from "../core/visit.js";
import { icon } from "./icons.js";

/**
 * @type {{at: string, label: string, icon: import("./icons.js").IconName, total?: keyof Status["totals"],
 *   isForAll?: true}[]}
 */
const SECTIONS = [
  { at: "", label: "Overview", icon: "overview" },
  { at: "queues", label: "Queues", icon: "queue", total: "queues", isForAll: true },
  { at: "topics", label: "Topics", icon: "topic", total: "topics", isForAll: true },
  { at: "subscriptions", label: "Subscriptions", icon: "subscription", total: "durable_subscriptions" },
  { at: "schedules", label: "Schedules", icon: "schedule", total: "scheduled", isForAll: true },
  { at: "connections", label: "Connections", icon: "connection", total: "connections" },
  { at: "transactions", label: "Transactions", icon: "transaction", total: "prepared_branches" },
  { at: "cluster", label: "Cluster", icon: "cluster" },
  { at: "network", label: "Network", icon: "network" },
  { at: "dds", label: "DDS", icon: "dds" },
  { at: "hla", label: "HLA", icon: "hla" },
  { at: "corba", label: "CORBA", icon: "corba" },
  { at: "jobs", label: "Jobs", icon: "job", isForAll: true },
];

/** @param {"system" | "light" | "dark"} theme */
function themeButton(theme) {
  const label = `${capital(theme)} theme`;
  const onclick = () => {
    setTheme(theme);
    redraw();
  };
  const pressed = String(theme === currentTheme());
  return h(
    "button",
    { type: "button", title: label, "aria-label": label, "aria-pressed": pressed, onclick },
    icon(theme),
  );
}

/** @param {string[]} path @param {boolean} isLive */
export function sidebar(path, isLive) {
  const { me, status } = session;
  const links = SECTIONS.filter((section) => section.isForAll || isViewer()).map((section) => {
    const total = section.total && status?.totals[section.total];
    return h(
      "a",
      { href: href([section.at]), "data-key": section.at, "aria-current": section.at === (path[0] ?? "") && "page" },
      icon(section.icon),
      section.label,
      total ? h("span", { class: "total", "aria-hidden": "true" }, short(total)) : null,
    );
  });
  return [
    h("button", { type: "button", class: "skip", onclick: () => byId("page").focus() }, "Skip to the page"),
    h(
      "div",
      { class: "brand" },
      h("img", { src: "console/icon.svg", alt: "", width: 30, height: 30 }),
      h("div", {}, h("strong", {}, "Trunkline"), h("small", {}, status?.name)),
    ),
    h("nav", { "aria-label": "Pages" }, links),
    h(
      "div",
      { class: "session" },
      h(
        "div",
        {},
        h("span", { class: `contact ${isLive ? "good" : "bad"}` }, isLive ? "Live" : "Offline"),
        me.user && h("small", {}, h("bdi", {}, me.user), ` · ${me.role}`),
      ),
      h(
        "div",
        { class: "segments", role: "group", "aria-label": "Theme" },
        themeButton("system"),
        themeButton("light"),
        themeButton("dark"),
      ),
    ),
  ];
}
