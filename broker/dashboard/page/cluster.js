// Asks for the cluster's health every second, and shows it.

import { ask } from "./broker.js";
import { byId, prose, setSentences, setText, terms, update } from "./dom.js";
import * as format from "./format.js";
import { addSample } from "./graphs.js";
import { showNodes } from "./nodes.js";

const EVERY_MS = 1000;
const TONES = { ok: "good", degraded: "warning" };

let heardAt = null;
let repairBytes = 0; // the most that this repair has had left

function showHealth(health, summary, advice, problems) {
  byId("health").className = `card ${TONES[health] ?? "bad"}`;
  document.title = health === "ok" ? "Shoal" : `Shoal: ${health}`;
  update(byId("verdict"), [prose("h2", summary), prose("p", advice ?? "")]);
  setSentences(byId("problems"), "Also", problems);
}

function metadataCopy({ metadata_copies: copies, metadata_lag_ms: lagMs }) {
  if (copies === 0) return "none";
  return lagMs > 0 ? `${format.milliseconds(lagMs)} behind` : lagMs === 0 ? "up to date" : "–";
}

function showTotals(report) {
  const { volumes, write_copies: copies, replicas } = report;
  const pairs = [
    ["Files", format.count(report.files)],
    ["Stored", format.size(report.bytes)],
    ["In the trash", format.size(report.trash_bytes)],
    ["Copies of a write", copies == null ? "–" : `${copies} of ${replicas}`],
    ["Volumes", format.count(volumes.total)],
    ["Metadata copy", metadataCopy(report)],
  ];
  update(byId("totals"), terms(pairs));
}

function repairSentence(repair) {
  if (repair.volumes === 0) return "Repair is waiting for nodes to come back or be added.";
  const pace =
    repair.estimate_ms == null
      ? "no estimate yet"
      : `about ${format.milliseconds(repair.estimate_ms)} at ${format.size(repair.bytes_per_s)}/s`;
  const volumes = format.counted(repair.volumes, "volume");
  return `Repair: ${volumes} (${format.size(repair.bytes)}) left, ${pace}.`;
}

function showRepair({ repair, volumes }) {
  const stuck = repair.stuck ?? [];
  repairBytes = repair.volumes > 0 ? Math.max(repairBytes, repair.bytes) : 0;
  byId("repair").hidden = !(
    repair.volumes ||
    volumes.under_replicated ||
    volumes.missing ||
    stuck.length
  );
  setText(byId("repair-text"), repairSentence(repair));
  setSentences(byId("stuck"), "Stuck", stuck);
  Object.assign(byId("repair-progress"), {
    hidden: repairBytes === 0,
    max: repairBytes || 1,
    value: repairBytes - repair.bytes,
  });
}

function showReport(report) {
  const paused =
    report.reclaim_paused && "reclaiming is paused since a recovery: run `shoal reclaim resume`.";
  heardAt = new Date();
  showHealth(report.health, report.summary, report.advice, [...(report.problems ?? []), paused]);
  showTotals(report);
  showRepair(report);
  showNodes(report.nodes);
  addSample(report.nodes);
}

function showSilence(error) {
  const age = heardAt ? ` The figures are from ${heardAt.toLocaleTimeString()}.` : "";
  showHealth("unknown", error.message, `The cluster itself may be well. Still trying.${age}`, []);
  addSample([]);
}

export async function watchCluster() {
  const began = performance.now();
  try {
    showReport(await ask("status"));
    byId("cluster").classList.remove("stale");
  } catch (error) {
    showSilence(error);
    byId("cluster").classList.add("stale");
  }
  setTimeout(watchCluster, began + EVERY_MS - performance.now());
}
