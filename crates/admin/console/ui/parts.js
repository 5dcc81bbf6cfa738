// The small pieces that pages are made of.

import { ApiError } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, dateTime, duration, sentence } from "../core/format.js";
import { href, hrefWith } from "../core/route.js";
import { isViewer, now } from "../core/session.js";
import { icon } from "./icons.js";

/** @typedef {import("./icons.js").IconName} IconName */

/** @param {{title: string, trail?: [string, string[]][], badges?: Child, about?: Child, actions?: Child}} parts */
export function heading({ title, trail, badges, about, actions }) {
  const steps = trail?.map(([label, path]) => h("a", { href: href(path) }, h("bdi", {}, label)));
  return h(
    "div",
    { class: "heading" },
    h(
      "div",
      {},
      steps && h("nav", { class: "trail", "aria-label": "Breadcrumb" }, steps),
      h("div", { class: "title" }, h("h1", {}, title), badges),
      about && h("p", { class: "quiet" }, about),
    ),
    h("div", { class: "actions" }, actions),
  );
}

/** @param {string} title @param {Child} content @param {Child} [aside] */
export const card = (title, content, aside) =>
  h(
    "section",
    { class: "card", "data-key": title, "aria-label": title },
    h("div", { class: "card-head" }, h("h2", {}, title), aside),
    content,
  );

/**
 * @param {string} label @param {() => unknown} onclick
 * @param {{icon?: IconName, kind?: string, key?: string}} [options]
 */
export const button = (label, onclick, options = {}) =>
  h(
    "button",
    { type: "button", class: options.kind, "data-key": options.key ?? label, onclick },
    options.icon && icon(options.icon),
    label,
  );

/** @param {string} label @param {Tone} tone */
export const badge = (label, tone = "plain") => h("span", { class: `badge ${tone}` }, label);

/** @param {Child[]} content */
export const quiet = (...content) => h("span", { class: "quiet" }, content);

/** A count, with a zero that does not draw the eye. @param {number} number */
export const figure = (number) => (number === 0 ? quiet("0") : count(number));

/** @param {string} text */
export const named = (text) => h("bdi", { class: "name" }, text);

/** @param {string | null} text */
export const code = (text) => (text ? h("code", {}, text) : quiet("–"));

/** Without the mark that the broker puts before a STOMP client's. @param {string | null} text */
export const selectorCode = (text) => code(text?.replace(/^convert_string_expressions:/, "") ?? null);

/** @param {string} label @param {(string | number)[]} path @param {Query} [query] */
export const link = (label, path, query) => h("a", { href: href(path, query) }, label);

/** Links the likes of `queue://orders`, unless it is a pattern or a list. @param {string} address */
export function addressLink(address) {
  const [, kind, name] = address.match(/^(?:temp-)?(queue|topic):\/\/([^,*>]+)$/s) ?? [];
  return kind && name ? link(address, [`${kind}s`, name]) : address;
}

/** @param {Connection} connection */
export const connectionName = (connection) => connection.client_id || connection.address;

/** @param {Connection} connection */
export const connectionLink = (connection) =>
  isViewer() ? link(connectionName(connection), ["connections", connection.id]) : connectionName(connection);

/** How long ago, or how soon. @param {number | null} ms */
export function when(ms) {
  if (ms === null) return quiet("–");
  const text = ms > now() + 1000 ? `in ${duration(ms - now())}` : `${duration(now() - ms)} ago`;
  return h("span", { class: "when", title: dateTime(ms) }, text);
}

/** @param {[label: string, value: Child, note?: Child][]} figures */
export const tiles = (figures) =>
  h(
    "dl",
    { class: "tiles" },
    figures.map(([label, value, note]) =>
      h("div", {}, h("dt", {}, label), h("dd", {}, h("strong", {}, value), h("small", {}, note))),
    ),
  );

/** Leaves out those that have no value. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.filter(([, value]) => value || value === 0).map(([label, value]) => [h("dt", {}, label), h("dd", {}, value)]),
  );

/** @param {IconName} picture @param {string} title @param {Child} [advice] */
export const empty = (picture, title, advice) =>
  h("div", { class: "empty" }, icon(picture), h("strong", {}, title), advice && h("p", {}, advice));

/** @param {Tone} tone @param {Child} title @param {Child} [detail] */
export const notice = (tone, title, detail) =>
  h(
    "div",
    { class: `notice ${tone}` },
    icon(tone === "good" ? "good" : "warn"),
    h("div", {}, h("strong", {}, title), detail && h("p", {}, detail)),
  );

/** An error with its hint. @param {unknown} error */
export function problem(error) {
  if (!(error instanceof ApiError)) console.error(error);
  const hint = error instanceof ApiError && error.hint && `Hint: ${error.hint}`;
  const cause = sentence(error instanceof Error ? error.message : String(error));
  return h("div", { class: "problem", role: "alert" }, notice("bad", cause, hint));
}

/**
 * Links that each set one part of the query.
 * @param {string} label @param {string} name @param {string} current @param {[string, string][]} choices
 */
export const segments = (label, name, current, choices) =>
  h(
    "div",
    { class: "segments", role: "group", "aria-label": label },
    choices.map(([value, text]) =>
      h("a", { href: hrefWith({ [name]: value, offset: null }), "aria-current": value === current && "true" }, text),
    ),
  );

/**
 * A link that stays in its place, and keeps the focus, when it leads nowhere.
 * @param {string} label @param {Query | false} changes
 */
export const step = (label, changes) =>
  h(
    "a",
    {
      class: "button",
      role: "link",
      tabindex: changes ? null : -1,
      href: changes && hrefWith(changes),
      "aria-disabled": !changes && "true",
    },
    label,
  );
