// Makes elements. Strings only ever become text, with their invisible and direction-changing characters spelt out.

/** Controls but tab and line ends, bidi marks, overrides and isolates, and spaces without width. */
const UNSEEN = /((?![\t\n\r])[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\u2060\ufeff])/gu;

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {string} character */
const codeOf = (character) => `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** For where only a string can go. @param {string} text */
export const spelt = (text) => text.replace(UNSEEN, (character) => `‹${codeOf(character)}›`);

/** Beyond this many in one string, they are spelt out without an element each. */
const MARKS_MAX = 500;

/** @param {Element} parent @param {Child} child */
export function append(parent, child) {
  if (Array.isArray(child)) {
    for (const item of child) append(parent, item);
  } else if (child instanceof Node) {
    parent.append(child);
  } else if (child || child === 0) {
    const parts = String(child).split(UNSEEN);
    if (parts.length > 2 * MARKS_MAX || parent instanceof SVGElement) parent.append(spelt(String(child)));
    else parent.append(...parts.map((part, at) => (at % 2 ? h("span", { class: "unseen" }, codeOf(part)) : part)));
  }
}

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child} children */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Reflect.set(element, name, value);
    else if (name === "title" || name === "aria-label") value && element.setAttribute(name, spelt(String(value)));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  append(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
