// The cluster's load over the last two minutes, as this page saw it.

import { byId, element, setText } from "./dom.js";
import * as format from "./format.js";

const SPAN_MS = 120_000;
const FIRST_SPAN_MS = 20_000; // it grows from this, so that a new page soon shows a shape
const WIDTH = 1000;
const GAP_MS = 6000; // samples further apart than this are not joined
const HEIGHT = 100;

const sum = (values) => values.reduce((a, b) => a + b);
const largest = (values) => Math.max(...values);

function svg(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

// Stretches of samples with nothing missing between them.
function runsOf(samples) {
  const runs = [];
  samples.forEach((sample, index) => {
    const before = samples[index - 1];
    if (sample.value === null) return;
    if (before?.value == null || sample.at - before.at > GAP_MS) runs.push([]);
    runs.at(-1).push(sample);
  });
  return runs;
}

class Graph {
  samples = [];
  latest = element("strong");
  peak = element("span", { className: "faint" });
  area = svg("path", { class: "area" });
  line = svg("path", { class: "line" });

  constructor(title, field, combine, show) {
    Object.assign(this, { field, combine, show });
    const plot = svg("svg", {
      viewBox: `${-WIDTH} ${-HEIGHT - 4} ${WIDTH} ${HEIGHT + 6}`,
      preserveAspectRatio: "none",
      "aria-hidden": true,
    });
    plot.append(this.area, this.line);
    const name = element("span", { className: "label" }, title);
    const caption = element("figcaption", {}, name, this.latest, this.peak);
    byId("graphs").append(element("figure", { className: "card" }, caption, plot));
  }

  add(nodes, now) {
    const values = nodes.map((node) => node[this.field]).filter((value) => value != null);
    const value = values.length > 0 ? this.combine(values) : null;
    this.samples = [...this.samples.filter(({ at }) => now - at < SPAN_MS), { at: now, value }];
    const peak = largest(this.samples.map((sample) => sample.value ?? 0));
    setText(this.latest, this.show(value));
    const spanMs = Math.max(now - this.samples[0].at, FIRST_SPAN_MS);
    setText(this.peak, `peak ${this.show(peak)} in ${Math.round(spanMs / 1000)} s`);
    this.draw(now, spanMs, peak || 1);
  }

  draw(now, spanMs, top) {
    const x = ({ at }) => ((WIDTH * (at - now)) / spanMs).toFixed(1);
    const point = (sample) => `${x(sample)} ${((-HEIGHT * sample.value) / top).toFixed(1)}`;
    const runs = runsOf(this.samples);
    const line = (run) => `M${point(run[0])}L${run.map(point).join(" ")}`;
    this.line.setAttribute("d", runs.map(line).join(""));
    this.area.setAttribute("d", runs.map((run) => `${line(run)}V0H${x(run[0])}Z`).join(""));
  }
}

const graphs = [
  new Graph("Requests a second, all nodes", "requests_per_s", sum, format.count),
  new Graph("Bytes a second, all nodes", "bytes_per_s", sum, format.size),
  new Graph("p99 latency, slowest node", "p99_us", largest, format.microseconds),
];

// With no nodes it leaves a gap.
export function addSample(nodes) {
  for (const graph of graphs) graph.add(nodes, performance.now());
}
