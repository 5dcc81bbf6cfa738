// A line chart over time. Pointing at one shows that moment's values in all.

import { h, svg } from "../core/dom.js";
import { clock } from "../core/format.js";
import { redraw } from "../core/visit.js";
import { card } from "./parts.js";

const WIDTH = 1000;
const HEIGHT = 100;

/** @typedef {{samples: Sample[], fromMs: number, toMs: number, pointer: {share: number | null}}} Timeline */

/** A round number at or above `value`, whose half is round too. @param {number} value */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * ([1, 2, 3, 4, 6, 8].find((factor) => factor * unit >= value) ?? 10);
}

/** Splits at the samples that have no value. @param {([number, number] | null)[]} points */
function stretches(points) {
  /** @type {[number, number][][]} */
  const found = [[]];
  for (const point of points) {
    if (point) found.at(-1)?.push(point);
    else found.push([]);
  }
  return found.filter((stretch) => stretch.length > 0);
}

/**
 * @param {string} title @param {Timeline} timeline @param {[label: string, field: keyof Sample][]} series
 * @param {{value: (number: number) => string, axis: (number: number) => string, leastTop: number}} scale
 */
export function chart(title, { samples, fromMs, toMs, pointer }, series, scale) {
  const peak = Math.max(0, ...samples.flatMap((sample) => series.map(([, field]) => sample[field] ?? 0)));
  const top = ceiling(Math.max(peak, scale.leastTop));
  const x = (/** @type {Sample} */ sample) => Math.round(((sample.time_ms - fromMs) / (toMs - fromMs)) * WIDTH);
  const pointedMs = fromMs + (pointer.share ?? 1) * (toMs - fromMs);
  const shown = samples.find((sample) => sample.time_ms >= pointedMs) ?? samples.at(-1);

  const lines = series.map(([, field], at) => {
    const parts = stretches(
      samples.map((sample) => {
        const value = sample[field];
        return value === null ? null : [x(sample), Number((HEIGHT * (1 - value / top)).toFixed(1))];
      }),
    );
    // With "h0", a sample that stands alone shows as a dot.
    const line = parts.map((part) => `M${part.join("L")}h0`).join("");
    const area = parts.map((part) => `M${part.join("L")}V${HEIGHT}H${part[0]?.[0]}z`).join("");
    return svg(
      "g",
      { class: `series-${at}` },
      at === 0 && svg("path", { class: "area", d: area }),
      svg("path", { class: "line", d: line }),
    );
  });
  const legend = series.map(([label, field], at) => {
    const value = shown?.[field];
    return h("span", { class: `series-${at}` }, label, h("b", {}, value == null ? "–" : scale.value(value)));
  });
  const point = (/** @type {number | null} */ share) => {
    pointer.share = share;
    redraw();
  };
  const isPointed = pointer.share !== null && shown;
  const plot = svg(
    "svg",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title} since ${clock(fromMs)}, with a peak of ${scale.value(peak)}`,
      onpointermove: (event) => {
        const box = event.currentTarget.getBoundingClientRect();
        point((event.clientX - box.left) / box.width);
      },
      onpointerleave: () => point(null),
    },
    svg("path", { class: "grid", d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0 ${y}H${WIDTH}`).join("") }),
    lines.reverse(),
    isPointed && svg("path", { class: "cursor", d: `M${x(shown)} 0V${HEIGHT}` }),
  );
  const labels = (/** @type {string} */ kind, /** @type {string[]} */ texts) =>
    h(
      "div",
      { class: kind, "aria-hidden": "true" },
      texts.map((text) => h("span", {}, text)),
    );
  return card(
    title,
    h(
      "div",
      { class: "chart" },
      labels("y-axis", [top, top / 2, 0].map(scale.axis)),
      plot,
      labels("x-axis", [fromMs, (fromMs + toMs) / 2, toMs].map(clock)),
    ),
    h("div", { class: "legend" }, isPointed && h("time", {}, clock(shown.time_ms)), legend),
  );
}
