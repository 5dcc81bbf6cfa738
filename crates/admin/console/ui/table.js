// Tables, and lists that the broker searches, sorts and pages.

import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { hrefWith } from "../core/route.js";
import { redraw } from "../core/visit.js";
import { icon } from "./icons.js";
import { empty, figure, quiet, segments, step } from "./parts.js";

const PAGE_ROWS = 50;
const TYPING_PAUSE_MS = 120;

/**
 * A sortable column of counts. A `minor` one is left out of a narrow window.
 * @template {string} Field @param {string} label @param {Field} field @returns {Column<Record<Field, number>>}
 */
export const counted = (label, field, kind = "") => ({
  label,
  sort: `-${field}`,
  kind: `number ${kind}`,
  cell: (row) => figure(row[field]),
});

/** @template T @param {Column<T>} column @param {string} [sort] */
function header(column, sort) {
  const attributes = { scope: "col", class: column.kind };
  if (!column.sort || !sort) return h("th", attributes, column.label);
  const field = column.sort.replace("-", "");
  const order = sort === field ? "ascending" : sort === `-${field}` && "descending";
  const next = order ? (order === "ascending" ? `-${field}` : field) : column.sort;
  const sorter = h("a", { href: hrefWith({ sort: next, offset: null }) }, column.label);
  return h("th", { ...attributes, "aria-sort": order }, sorter);
}

/**
 * @template T
 * @param {string} label @param {(Column<T> | false)[]} columns @param {T[]} rows
 * @param {(row: T) => string | number} key @param {string} [sort] The present order, if it can be changed.
 */
export function table(label, columns, rows, key, sort) {
  const shown = columns.filter((column) => column !== false);
  const line = (/** @type {T} */ row) =>
    h(
      "tr",
      { "data-key": key(row) },
      shown.map((column) => h("td", { class: column.kind }, column.cell(row))),
    );
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      shown.map((column) => header(column, sort)),
    ),
  );
  return h("div", { class: "scroller" }, h("table", { "aria-label": label }, head, h("tbody", {}, rows.map(line))));
}

let typing = 0;

/** Searches as one types. @param {string} label @param {string | undefined} value */
export function searchBox(label, value) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ { target }) => {
    history.replaceState(null, "", hrefWith({ search: target.value, offset: null }));
    clearTimeout(typing);
    typing = setTimeout(redraw, TYPING_PAUSE_MS);
  };
  return searchField({ placeholder: label, "aria-label": label, value, oninput });
}

/** @param {import("../core/dom.js").Attributes} attributes */
export const searchField = (attributes) =>
  h(
    "div",
    { class: "search" },
    icon("search"),
    h("input", { type: "search", autocomplete: "off", spellcheck: "false", "aria-keyshortcuts": "/", ...attributes }),
    h("kbd", { "aria-hidden": "true" }, "/"),
  );

/**
 * @template T
 * @param {Visit} visit
 * @param {{resource: Resource, noun: string, sort: string, filters: [string, string][], only?: string,
 *   columns: (Column<T> | false)[], key: (row: T) => string | number, whenEmpty: Child}} list
 *   The first filter is the default, and `only` is what that asks for.
 */
export async function listing(visit, list) {
  const { search, only = "", sort = list.sort } = visit.query;
  const offset = Math.max(0, Math.floor(Number(visit.query.offset)) || 0);
  const flags = only === "all" ? "" : only || list.only;
  /** @type {Listing<T>} */
  const page = await visit.get(list.resource, { search: search?.trim(), only: flags, sort, offset, limit: PAGE_ROWS });
  const lastOffset = Math.max(0, Math.ceil(page.total / PAGE_ROWS) - 1) * PAGE_ROWS;
  const reset = h("a", { href: hrefWith({ search: null, only: null, offset: null }) }, `Show all ${list.noun}`);
  const nothing = search || only || offset ? empty("search", `No ${list.noun} match`, reset) : list.whenEmpty;
  const range = `${count(offset + 1)}–${count(offset + page.items.length)} of ${count(page.total)}`;
  return h(
    "div",
    { class: "card" },
    h(
      "div",
      { class: "toolbar" },
      searchBox(`Search ${list.noun}`, search),
      segments("Show", "only", only, list.filters),
    ),
    page.items.length === 0
      ? nothing
      : [
          table(list.noun, list.columns, page.items, list.key, sort),
          h(
            "nav",
            { class: "pager", "aria-label": "Paging" },
            quiet(range),
            page.total > PAGE_ROWS && [
              step("First", offset > 0 && { offset: null }),
              step("Previous", offset > 0 && { offset: Math.max(0, offset - PAGE_ROWS) }),
              step("Next", page.next_offset !== null && { offset: page.next_offset }),
              step("Last", page.next_offset !== null && { offset: lastOffset }),
            ],
          ),
        ],
  );
}
