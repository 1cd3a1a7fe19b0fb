// The two charts, drawn as SVG at the size that they are shown.

import { $, element, setText } from "./common.js";

const SPANS_S = [120, 300, 600, 1200, 3600];
const GAP_S = 10;
const LABELLED_K = [2500, 4000, 8000];

function add(parent, tag, attributes, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  parent.append(node);
  return node;
}

function scale(from, to, start, end) {
  return (value) => +(start + ((value - from) / (to - from)) * (end - start)).toFixed(1);
}

/** Round values, a few of them, from below `low` to above `high`. */
function ticks(low, high) {
  const rough = (high - low) / 4;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, i) => +((first + i) * step).toFixed(3));
}

/** The axis leaves out the few values that stray furthest, which are drawn at its edge. */
export function drawHistory(svg, history) {
  const hasKelvin = history.temperature_k.some(Boolean);
  const series = hasKelvin
    ? [["each picture's estimate", "estimate_k", "#777"], ["in use", "temperature_k", "var(--warm)"]]
    : [["red gain", "red_gain", "var(--bad)"], ["blue gain", "blue_gain", "var(--cool)"]];
  const values = series.flatMap(([, column]) => {
    const sorted = history[column].filter(Boolean).sort((a, b) => a - b);
    const strays = Math.ceil(sorted.length / (column === "estimate_k" ? 10 : 50)) * (sorted.length > 9);
    return sorted.slice(strays, sorted.length - strays).concat(history[column].at(-1) ?? []);
  });
  const key = $("history-key");
  svg.replaceChildren();
  key.replaceChildren();
  if (!values.length) return;

  const { width, height } = svg.getBoundingClientRect();
  const ages = history.age_s;
  const span = SPANS_S.find((seconds) => seconds >= ages[0]) ?? SPANS_S.at(-1);
  const levels = ticks(Math.min(...values) * 0.97, Math.max(...values) * 1.03);
  const x = scale(span, 0, 42, width - 4);
  const y = scale(levels[0], levels.at(-1), height - 22, 8);
  setText("history-title", span === 3600 ? "Last hour" : `Last ${span / 60} minutes`);
  setText("history-note", hasKelvin ? "The light in kelvin: low is a warm lamp, and high is blue sky." : "");
  history.held.forEach((isHeld, i, all) => {
    if (!isHeld || all[i - 1]) return;
    const [left, right] = [x(ages[i]), x(ages[all.indexOf(false, i)] ?? 0)];
    add(svg, "rect", { class: "held", x: left, y: 8, width: Math.max(right - left, 1), height: height - 30 });
  });
  for (const level of levels) {
    add(svg, "path", { class: "grid", d: `M${x(span)} ${y(level)}H${x(0)}` });
    add(svg, "text", { x: 35, y: y(level) + 4, "text-anchor": "end" }, level);
  }
  for (const [age, anchor] of [[span, "start"], [span / 2, "middle"], [0, "end"]]) {
    add(svg, "text", { x: x(age), y: height - 3, "text-anchor": anchor }, age ? `${age / 60} min ago` : "now");
  }
  for (const [label, column, colour] of series) {
    const points = history[column].map((value, i, all) => {
      const joined = all[i - 1] && ages[i - 1] - ages[i] < GAP_S;
      return value ? `${joined ? "L" : "M"}${x(ages[i])} ${y(Math.min(Math.max(value, levels[0]), levels.at(-1)))}h0` : "";
    });
    add(svg, "path", { d: points.join("") }).style.stroke = colour;
    key.appendChild(element("span", { textContent: label })).style.setProperty("--mark", colour);
  }
  if (!history.held.includes(true)) return;
  key.appendChild(element("span", { textContent: "held", className: "block" })).style.setProperty("--mark", "#3d5068");
}

export function drawHistogram(svg, { bounds, size, bins, curve, estimate, applied }) {
  const { width, height } = svg.getBoundingClientRect();
  const x = scale(...bounds[0], 18, width - 1);
  const y = scale(...bounds[1], height - 18, 1);
  const [across, up] = bounds.map(([low, high]) => (index) => low + ((high - low) * index) / size);
  svg.replaceChildren();
  add(svg, "path", { class: "grid", d: `M18 1H${width - 1}V${height - 18}H18Z` });
  add(svg, "text", { x: width - 1, y: height - 3, "text-anchor": "end" }, "redder →");
  add(svg, "text", { transform: "translate(11 1) rotate(-90)", "text-anchor": "end" }, "bluer →");

  const most = Math.max(...bins.map(([, , count]) => count));
  for (const [i, j, count] of bins) {
    // Each bin has roughly the colour that it will have once the gains are applied.
    const rgb = [across(i + 0.5) - applied[0], 0, up(j + 0.5) - applied[1]];
    const fill = rgb.map((log) => Math.round(230 * Math.exp(0.8 * (log - Math.max(...rgb)))));
    add(svg, "rect", {
      x: x(across(i)),
      y: y(up(j + 1)),
      width: (width - 19) / size,
      height: (height - 19) / size,
      fill: `rgb(${fill})`,
      opacity: 0.2 + 0.7 * Math.sqrt(count / most),
    });
  }

  const isInside = (point) => point.every((value, axis) => bounds[axis][0] < value && value < bounds[axis][1]);
  const shown = curve.filter(([, ...point]) => isInside(point));
  if (shown.length) add(svg, "path", { class: "curve", d: `M${shown.map(([, u, v]) => `${x(u)} ${y(v)}`).join("L")}` });
  for (const [kelvin, u, v] of shown.filter(([kelvin]) => LABELLED_K.includes(kelvin))) {
    add(svg, "circle", { cx: x(u), cy: y(v), r: 2.5 });
    add(svg, "text", { class: "label", x: x(u) + 12, y: y(v) - 3 }, `${kelvin} K`);
  }
  for (const [name, point, r] of [["estimate", estimate, 8], ["applied", applied, 4.5]]) {
    if (point && isInside(point)) add(svg, "circle", { class: name, cx: x(point[0]), cy: y(point[1]), r });
  }
}
