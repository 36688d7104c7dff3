// The file browser. A name can be any bytes, so a path stays percent-encoded, as the broker gave
// it, and only the broker turns one into text.

import { addressOf, ask } from "./broker.js";
import { byId, element, fill, setText, terms } from "./dom.js";
import * as format from "./format.js";

const THUMBNAIL_MAX_BYTES = 2 << 20;
const PREVIEW_MAX_BYTES = 32 << 20;

let visits = 0; // an answer for any but the latest is dropped
const pageBefore = new Map(); // since a listing can only be asked to go forward

const link = (place, ...children) => element("a", { href: `#${place}` }, ...children);
const name = (entry) => element("bdi", {}, entry.name);
const bytesOf = (entry) => addressOf(`file?path=${entry.path}`);
const isImage = (entry, maxBytes) =>
  entry.content_type?.startsWith("image/") && entry.size <= maxBytes;

function icon(entry) {
  const plain = element("span", { className: `icon ${entry.type}` });
  if (!isImage(entry, THUMBNAIL_MAX_BYTES)) return plain;
  const thumbnail = element("img", {
    className: "icon",
    alt: "",
    loading: "lazy",
    src: bytesOf(entry),
  });
  thumbnail.onerror = () => thumbnail.replaceWith(plain);
  return thumbnail;
}

function row(entry) {
  const aside = { dir: format.counted(entry.files, "file"), link: `→ ${entry.target}` }[entry.type];
  const note = aside && element("bdi", { className: "faint" }, aside);
  return element(
    "tr",
    {},
    element(
      "th",
      { scope: "row" },
      link(
        entry.path,
        icon(entry),
        name(entry),
        entry.type === "dir" && element("span", { className: "unseen" }, "folder"),
        note,
      ),
    ),
    element("td", { className: "figure" }, entry.type !== "link" && format.size(entry.size)),
    element("td", { className: "figure wide" }, format.moment(entry.mtime_ms)),
  );
}

function showDirectory(directory, place) {
  const isFirst = !place.includes("?");
  const next = directory.next && `${directory.path}?${directory.next}`;
  if (next) pageBefore.set(next, place);
  const button = (to, text) => Object.assign(link(to, text), { className: "button" });
  fill(byId("entries"), ...directory.entries.map(row));
  fill(
    byId("pages"),
    !isFirst && button(directory.path, "First"),
    pageBefore.has(place) && button(pageBefore.get(place), "Previous"),
    next && button(next, "Next"),
  );
  byId("listing").hidden = directory.entries.length === 0;
  if (directory.entries.length === 0 && !next) {
    setText(
      byId("files-note"),
      isFirst ? "This directory is empty." : "There are no more entries.",
    );
  }
}

function preview(file) {
  const image = element("img", {
    id: "preview",
    alt: `Preview of ${file.name}`,
    src: bytesOf(file),
  });
  image.onerror = () => {
    if (image.isConnected) setText(byId("files-note"), "It cannot be shown as an image.");
    image.remove();
  };
  return image;
}

function showFile(file) {
  const isLink = file.type === "link";
  const facts = [
    isLink ? ["Link to", file.target] : ["Size", format.counted(file.size, "byte")],
    ["Modified", format.moment(file.mtime_ms)],
    ["Version", file.version],
    ...file.attributes,
  ];
  fill(
    byId("file"),
    isImage(file, PREVIEW_MAX_BYTES) && preview(file),
    element("dl", {}, ...terms(facts)),
    !isLink && element("a", { className: "button", href: `${bytesOf(file)}&download` }, "Download"),
  );
}

function show({ path, trail }, note) {
  const upTo = (depth) => path.split("/", depth + 2).join("/");
  const steps = [
    link("/", "All files"),
    ...trail.map((step, depth) => link(upTo(depth), name({ name: step }))),
  ];
  if (!note) steps.at(-1).ariaCurrent = "page";
  fill(byId("trail"), ...steps);
  byId("listing").hidden = true;
  for (const id of ["entries", "file", "pages"]) fill(byId(id));
  setText(byId("files-note"), note);
}

// `place` is an encoded path, and for a later page "?" and where that starts.
export async function browse(place) {
  const visit = ++visits;
  const [path, after] = place
    .replaceAll("&", "%26")
    .replaceAll("+", "%2B")
    .replaceAll("#", "%23")
    .split("?");
  byId("files").ariaBusy = true;
  const found = await ask(`browse?path=${path}${after ? `&after=${after}` : ""}`).catch((e) => e);
  if (visit !== visits) return;
  byId("files").ariaBusy = false;
  if (found instanceof Error) {
    show({ trail: [] }, found.message);
    fill(
      byId("pages"),
      element("button", { className: "button", onclick: () => browse(place) }, "Try again"),
    );
  } else {
    show(found, "");
    (found.type === "dir" ? showDirectory : showFile)(found, place);
  }
  scrollTo(0, 0);
  // The link that had the focus is gone, and the keyboard should go on from here.
  if (document.activeElement === document.body) byId("trail").focus();
}
