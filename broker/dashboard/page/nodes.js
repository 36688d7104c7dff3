// The table of nodes.

import { byId, element, update } from "./dom.js";
import * as format from "./format.js";

const ROLES = { namenode: "NameNode", datanode: "DataNode", broker: "Broker" };
const TONES = { up: "good", draining: "warning", drained: "quiet" };
const DISK_WARNING_PERCENT = 90;

const faint = (text) => text && element("div", { className: "faint" }, text);
const figure = (text, more = "") => element("td", { className: `figure ${more}` }, text);

function roleOf(node) {
  const behind =
    node.lag_batches > 0 && `${format.counted(node.lag_batches, "batch", "batches")} behind`;
  const rack = node.rack && `rack ${node.rack}`;
  return [ROLES[node.role] ?? node.role, node.duty, behind, rack].filter(Boolean).join(" · ");
}

function stateCell(node) {
  const tone = TONES[node.state] ?? "bad";
  const silent = tone === "bad" && node.last_contact_ms != null;
  return element(
    "td",
    {},
    element("span", { className: `badge ${tone}` }, node.state),
    silent && faint(`for ${format.milliseconds(node.last_contact_ms)}`),
    ...(node.problems ?? []).map((problem) => element("div", { className: "problem" }, problem)),
  );
}

function diskCell(node) {
  if (!node.total_bytes) return element("td");
  const percent = node.fullest_disk_percent;
  const gauge = element("progress", {
    className: percent >= DISK_WARNING_PERCENT ? "warning" : "",
    max: 100,
    value: percent,
    title: `The fullest disk is ${percent}% full`,
  });
  const used =
    node.role === "datanode" &&
    element("span", { className: "wide" }, `${format.size(node.used_bytes)} used, `);
  return element(
    "td",
    {},
    gauge,
    element("div", { className: "faint" }, used, `${format.size(node.free_bytes)} free`),
  );
}

function row(node) {
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, node.name ?? node.address, faint(roleOf(node))),
    stateCell(node),
    element("td", { className: "wide" }, node.address, faint(node.version)),
    diskCell(node),
    figure(node.role === "datanode" && format.count(node.volumes), "wide"),
    figure(format.count(node.requests_per_s)),
    figure(format.microseconds(node.p99_us || null), "wide"),
    figure(format.milliseconds(node.uptime_ms), "wide"),
  );
}

export function showNodes(nodes) {
  update(byId("nodes"), nodes.map(row));
}
