// A message's body as text, as indented JSON or in hex.

import { h } from "../core/dom.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s{}[\],:"]+/g;
/** With more tokens than this, JSON is not coloured. */
const COLOURED_TOKENS_MAX = 20_000;
/** Deeper levels are indented no further, so that the output stays in proportion to the input. */
const INDENTS_MAX = 32;
export const HEX_BYTES_MAX = 64 << 10;

/** @param {Content} body */
export function bytesOf({ base64, text }) {
  if (base64 === null) return new TextEncoder().encode(text ?? "");
  const binary = atob(base64);
  return new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at));
}

/** @param {string | null} text */
export function isJson(text) {
  try {
    JSON.parse(text ?? "");
    return true;
  } catch {
    return false;
  }
}

/** Only the space between tokens changes, so 64-bit numbers and repeated keys stay as sent. @param {string} text */
export function asJson(text) {
  const tokens = text.match(TOKEN) ?? [];
  const isColoured = tokens.length <= COLOURED_TOKENS_MAX;
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, INDENTS_MAX))}`;
  const parts = tokens.map((token, at) => {
    if (token === "{" || token === "[") {
      depth++;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth--;
      return newLine() + token;
    }
    if (token === ",") return `,${newLine()}`;
    if (token === ":") return ": ";
    if (/^[{[]/.test(token)) return token.replace(/\s/g, "");
    const kind = tokens[at + 1] === ":" ? "key" : token.startsWith('"') ? "string" : "literal";
    return isColoured ? h("span", { class: `json-${kind}` }, token) : token;
  });
  return isColoured ? parts : parts.join("");
}

/** @param {Uint8Array} bytes */
export function asHex(bytes) {
  const lines = [];
  for (let at = 0; at < Math.min(bytes.length, HEX_BYTES_MAX); at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const digits = row.map((byte, column) => byte.toString(16).padStart(2, "0") + (column === 7 ? " " : ""));
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "."));
    lines.push(`${at.toString(16).padStart(8, "0")}  ${digits.join(" ").padEnd(48)}  ${letters.join("")}`);
  }
  return lines.join("\n");
}
