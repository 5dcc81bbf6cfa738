// Numbers, sizes and times in words.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} number */
export const count = (number) => WHOLE.format(number);

/** @param {number} number */
export const short = (number) => SHORT.format(number);

/** @param {number} number */
export const rate = (number) => (number < 10 ? String(Number(number.toFixed(1))) : count(number));

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} text */
export const sentence = (text) => capital(text) + (/[.?!]$/.test(text) ? "" : ".");

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KB", "MB", "GB", "TB", "PB", "EB"];
  const power = Math.floor(Math.log2(Math.max(size, 1)) / 10);
  const scaled = size / 1024 ** power;
  return `${scaled < 100 ? Number(scaled.toFixed(1)) : Math.round(scaled)} ${units[power]}`;
}

/** @param {number} ms */
export function latency(ms) {
  if (ms >= 1000) return `${short(ms / 1000)} s`;
  return ms >= 1 || ms === 0 ? `${short(ms)} ms` : `${short(ms * 1000)} µs`;
}

/** @param {number} ms */
export function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  if (days > 0) return `${count(days)} d ${hours % 24} h`;
  if (hours > 0) return `${hours} h ${minutes % 60} min`;
  return minutes > 0 ? `${minutes} min` : `${seconds} s`;
}

/** @param {number} ms */
export const clock = (ms) => new Date(ms).toLocaleTimeString("en-GB");

/** In the browser's time zone. A sender may give any number as a time. @param {number} ms */
export function dateTime(ms) {
  const date = new Date(Number(ms));
  if (Number.isNaN(date.getTime())) return `${ms} ms after 1970`;
  return `${date.toLocaleDateString("sv")} ${date.toLocaleTimeString("en-GB", { timeZoneName: "short" })}`;
}
