// The form that sends a message.

import { ApiError } from "../core/api.js";
import { h } from "../core/dom.js";
import { announce, ask, checkbox, field, input } from "../ui/dialog.js";
import { icon } from "../ui/icons.js";
import { button, named } from "../ui/parts.js";

const TYPES = ["string", "int", "long", "double", "boolean", "float", "short", "byte", "char", "bytes"];

/** Rows of name, type and value. Values go as text, so that a long is never rounded. @param {string} noun */
function typedRows(noun) {
  /** @type {Set<{name: HTMLInputElement, type: HTMLSelectElement, value: HTMLInputElement}>} */
  const rows = new Set();
  const addRow = () => {
    const row = {
      name: input("", { "aria-label": `Name of the ${noun}`, placeholder: "Name" }),
      type: h(
        "select",
        { "aria-label": `Type of the ${noun}` },
        TYPES.map((type) => h("option", {}, type)),
      ),
      value: input("", { "aria-label": `Value of the ${noun}`, placeholder: "Value" }),
    };
    const onclick = () => {
      rows.delete(row);
      line.remove();
      add.focus();
    };
    const remove = h("button", { type: "button", "aria-label": `Remove the ${noun}`, onclick }, icon("close"));
    const line = h("div", { class: "typed-row" }, row.name, row.type, row.value, remove);
    rows.add(row);
    add.before(line);
    row.name.focus();
  };
  const add = button(`Add ${noun}`, addRow, { icon: "add" });
  const read = () => {
    const filled = [...rows].filter(({ name, value }) => name.value || value.value);
    const entries = filled.map(({ name, type, value }) => [
      name.value.trim(),
      { type: type.value, value: type.value === "string" || type.value === "char" ? value.value : value.value.trim() },
    ]);
    if (new Set(entries.map(([name]) => name)).size < entries.length) {
      throw new ApiError({ code: "invalid", error: `each ${noun} needs a name of its own`, hint: null });
    }
    return Object.fromEntries(entries);
  };
  return { element: h("div", { class: "typed-rows" }, add), read };
}

/** @param {Resource} resource @param {string} name */
export function send(resource, name) {
  const [properties, entries] = [typedRows("property"), typedRows("entry")];
  const text = h("textarea", { rows: 6, spellcheck: "false", autofocus: true });
  const body = field("Body", text);
  const kinds = { text: "Text", base64: "Bytes, in base64", map: "Map" };
  const showKind = () => {
    entries.element.hidden = kind.value !== "map";
    body.hidden = kind.value === "map";
  };
  const kind = h(
    "select",
    { onchange: showKind },
    Object.entries(kinds).map(([value, label]) => h("option", { value }, label)),
  );
  showKind();
  const seconds = { type: "number", min: 0, step: "any" };
  const headers = h(
    "div",
    { class: "fields" },
    field("Priority", input("priority", { type: "number", min: 0, max: 9, value: 4 })),
    field("Delay, in seconds", input("delay", seconds)),
    field("Time to live, in seconds", input("life", seconds)),
    field("Correlation id", input("correlation_id")),
    field("Reply to", input("reply_to", { placeholder: "queue://replies" })),
    field("Type", input("type")),
    field("Group", input("group_id")),
    field("Group sequence", input("group_sequence", { type: "number" })),
  );
  const content = () => {
    if (kind.value === "map") return entries.read();
    return kind.value === "base64" ? text.value.replace(/\s/g, "") : text.value;
  };
  ask({
    title: "Send a message",
    kind: "wide",
    content: [
      h("p", {}, "To ", named(name)),
      field("Kind", kind),
      body,
      entries.element,
      properties.element,
      h("details", {}, h("summary", {}, "Headers and timing"), headers),
      checkbox("persistent", "Persistent", true),
    ],
    confirm: "Send",
    act: (values) =>
      resource.at("messages").change("POST", {
        [kind.value]: content(),
        properties: properties.read(),
        persistent: Boolean(values("persistent")),
        priority: values("priority") ? Number(values("priority")) : null,
        delay_ms: Math.ceil(Number(values("delay")) * 1000) || null,
        time_to_live_ms: Math.ceil(Number(values("life")) * 1000) || null,
        group_sequence: Number(values("group_sequence")) || null,
        ...Object.fromEntries(
          ["correlation_id", "reply_to", "type", "group_id"].map((key) => [key, values(key) || null]),
        ),
      }),
    done: ({ id }) => announce("Sent ", named(id)),
  });
}
