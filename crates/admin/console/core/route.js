// The address of a page: `#/queues/NAME?selector=...`. All that chooses what a page shows is in it.

import { queryText } from "./api.js";

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function currentRoute() {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return {
    path: path.split("/").filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

/** @param {(string | number)[]} path @param {Query} query */
export const href = (path, query = {}) => `#/${path.map(encodeURIComponent).join("/")}${queryText(query)}`;

/** This page, with some of its query changed. @param {Query} changes */
export function hrefWith(changes) {
  const { path, query } = currentRoute();
  return href(path, { ...query, ...changes });
}

/** @param {string} address */
export function go(address) {
  location.hash = address;
}
