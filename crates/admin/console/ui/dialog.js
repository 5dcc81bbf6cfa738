// Dialogs, their fields, and the notes that say how something went.

import { byId, h } from "../core/dom.js";
import { refresh } from "../core/visit.js";
import { button, notice, problem } from "./parts.js";

const TOAST_MS = 6000;

/** @typedef {(name: string) => string} Values Reads a field of the form. */

/** Shows a modal dialog, which is removed when it closes. @param {string} title @param {Child} content */
export function openDialog(title, content, kind = "") {
  const dialog = h("dialog", { class: kind, "aria-label": title }, h("h2", {}, title), content);
  dialog.addEventListener("close", () => {
    dialog.remove();
    if (document.activeElement === document.body) byId("page").focus({ preventScroll: true });
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks, and then acts. An error is shown in the dialog, which stays open with what was typed.
 * @template T
 * @param {{title: string, content: Child, confirm: string, isDestructive?: boolean, kind?: string,
 *   act: (values: Values) => Promise<T>, done: (result: T, values: Values) => unknown}} question
 */
export function ask({ title, content, confirm, isDestructive, kind, act, done }) {
  const errors = h("div");
  const submit = h("button", { type: "submit", class: isDestructive ? "destructive" : "primary" }, confirm);
  const cancel = button("Cancel", () => dialog.close());
  // A stray Enter must not destroy anything.
  cancel.autofocus = Boolean(isDestructive);
  const onsubmit = async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    submit.ariaDisabled = "true";
    const data = new FormData(form);
    /** @type {Values} */
    const values = (name) => String(data.get(name) ?? "");
    try {
      const result = await act(values);
      dialog.close();
      done(result, values);
      refresh();
    } catch (error) {
      if (dialog.open) errors.replaceChildren(problem(error));
      else toast(problem(error));
      errors.scrollIntoView({ block: "nearest" });
    }
    submit.ariaDisabled = null;
  };
  const form = h("form", { onsubmit }, content, errors, h("div", { class: "actions" }, cancel, submit));
  const dialog = openDialog(title, form, kind);
}

/** @param {string} label @param {HTMLElement} control @param {string} [help] */
export function field(label, control, help) {
  control.ariaLabel = label;
  if (help) control.setAttribute("aria-description", help);
  return h("label", { class: "field" }, h("span", {}, label), control, help && h("small", {}, help));
}

/** @param {string} name @param {import("../core/dom.js").Attributes} attributes */
export const input = (name, attributes = {}) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

/** @param {string} name @param {string} label */
export const checkbox = (name, label, checked = false) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", name, checked }), label);

/** @param {HTMLElement} note */
function toast(note) {
  byId("toasts").append(note);
  setTimeout(() => note.remove(), note.matches(".problem") ? 2 * TOAST_MS : TOAST_MS);
}

/** @param {Child[]} text */
export const announce = (...text) => toast(notice("good", text));

/** Does something that needs no question. @param {Promise<unknown>} work @param {Child} [outcome] */
export async function attempt(work, outcome) {
  try {
    await work;
    if (outcome) announce(outcome);
  } catch (error) {
    toast(problem(error));
  }
  refresh();
}
