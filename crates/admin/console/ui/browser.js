// Pages through messages, with a selector, from any depth.

import { ApiError, hasCode } from "../core/api.js";
import { h } from "../core/dom.js";
import { bytes, plural } from "../core/format.js";
import { go, hrefWith } from "../core/route.js";
import { refresh } from "../core/visit.js";
import { badge, button, empty, problem, quiet, step } from "./parts.js";
import { searchField, table } from "./table.js";

const PAGE_ROWS = 25;
const PREVIEW_BYTES = 160;
/** A request reads a bounded stretch. After this many for one page, the user says whether to go on. */
const REQUESTS_MAX = 10;

/** @type {Record<Message["state"], [string, Tone]>} */
const STATES = {
  waiting: ["Waiting", "plain"],
  in_flight: ["In flight", "info"],
  in_transaction: ["In a transaction", "warn"],
  scheduled: ["Scheduled", "info"],
};

/** @param {Message} message */
export const stateBadge = (message) => badge(...STATES[message.state]);

/** @type {Column<Message>} */
export const PREVIEW = {
  label: "Body",
  kind: "preview",
  cell: ({ body }) =>
    body.text ? h("code", {}, body.text) : quiet(body.size_bytes > 0 ? `${bytes(body.size_bytes)}, binary` : "Empty"),
};

/** @param {Resource} resource @param {Query} query @param {AbortSignal} signal */
async function fillPage(resource, query, signal) {
  /** @type {MessagePage} */
  const page = { items: [], next_cursor: null, scanned: 0 };
  let from = query;
  for (let requests = 0; requests < REQUESTS_MAX && page.items.length < PAGE_ROWS; requests++) {
    /** @type {MessagePage} */
    const part = await resource.get(
      { ...from, limit: PAGE_ROWS - page.items.length, body_bytes: PREVIEW_BYTES },
      signal,
    );
    page.items.push(...part.items);
    page.scanned += part.scanned;
    page.next_cursor = part.next_cursor;
    if (part.next_cursor === null) break;
    from = { selector: query.selector, cursor: part.next_cursor };
  }
  return page;
}

/**
 * A page that is costly to find, or `isHeld`, stays as it is until it is refreshed.
 * @param {Visit} visit @param {Resource} resource @returns {Promise<MessagePage | ApiError>}
 */
export function loadMessages(visit, resource, isHeld = false) {
  const { selector, cursor, offset } = visit.query;
  const query = { selector, cursor, offset };
  return visit
    .keep(resource.url(query).href, selector || offset || isHeld ? Infinity : 1, (signal) =>
      fillPage(resource, query, signal),
    )
    .catch((error) => {
      if (error instanceof ApiError && !hasCode(error, "unreachable")) return error;
      throw error;
    });
}

/** @param {Visit} visit */
function selectorForm({ query }) {
  const onsubmit = (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    const data = new FormData(event.target);
    const offset = Number(data.get("position")) - 1;
    go(hrefWith({ selector: String(data.get("selector")).trim(), offset: offset > 0 ? offset : null, cursor: null }));
    refresh();
  };
  const position = query.offset && Number(query.offset) + 1;
  return h(
    "form",
    { class: "toolbar", onsubmit },
    searchField({
      name: "selector",
      value: query.selector,
      "aria-label": "Selector",
      placeholder: "Selector, such as region = 'eu' AND amount > 100",
    }),
    h("input", {
      class: "position",
      name: "position",
      type: "number",
      min: 1,
      value: position,
      "aria-label": "From position",
      placeholder: "From position",
    }),
    h("button", { type: "submit" }, "Browse"),
  );
}

/** @param {Visit} visit @param {MessagePage} page */
function pager(visit, page) {
  const { selector, cursor, offset } = visit.query;
  /** Cursors only lead forwards, so the way back is remembered. @type {Map<string, Query>} */
  const before = visit.state(`before ${selector}`, new Map());
  if (page.next_cursor && page.next_cursor !== cursor) before.set(page.next_cursor, { cursor, offset });
  const isCutShort = page.next_cursor !== null && page.items.length < PAGE_ROWS;
  return h(
    "nav",
    { class: "pager", "aria-label": "Paging" },
    quiet(plural(page.items.length, "message"), selector && `, of ${plural(page.scanned, "message")} searched`),
    button("Refresh", refresh, { icon: "refresh" }),
    step("First", Boolean(cursor || offset) && { cursor: null, offset: null }),
    step("Previous", before.get(cursor ?? "") ?? false),
    step(
      isCutShort ? "Search further" : "Next",
      page.next_cursor !== null && { cursor: page.next_cursor, offset: null },
    ),
  );
}

/**
 * @param {Visit} visit @param {MessagePage | ApiError} page @param {(Column<Message> | false)[]} columns
 * @param {Child} whenEmpty
 */
export function browser(visit, page, columns, whenEmpty) {
  if (page instanceof ApiError) return [selectorForm(visit), h("div", { class: "padded" }, problem(page))];
  const { selector, cursor, offset } = visit.query;
  if (page.items.length === 0 && !(selector || cursor || offset || page.next_cursor))
    return [selectorForm(visit), whenEmpty];
  const nothing = empty(
    "search",
    page.next_cursor ? "No match so far" : selector ? "No message matches" : "No more messages",
  );
  const rows = page.items.length > 0 ? table("Messages", columns, page.items, (it) => it.cursor) : nothing;
  return [selectorForm(visit), rows, pager(visit, page)];
}
