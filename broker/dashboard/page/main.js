// The address's fragment picks the view: a path for the file browser, or else the cluster.

import { watchCluster } from "./cluster.js";
import { byId } from "./dom.js";
import { browse } from "./files.js";

function route() {
  const place = location.hash.slice(1);
  const chosen = place.startsWith("/") ? "files" : "cluster";
  for (const view of ["cluster", "files"]) {
    byId(view).hidden = view !== chosen;
    byId(`${view}-tab`).ariaCurrent = view === chosen ? "page" : null;
  }
  if (chosen === "files") browse(place);
}

addEventListener("hashchange", route);
route();
watchCluster();
