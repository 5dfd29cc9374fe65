// The frame: which view is shown, and keeping it fresh.

import { Refusal } from "./api.js";
import { markTab } from "./bar.js";
import { drawCharts } from "./charts.js";
import { isPaused, report, watchConnection } from "./connection.js";
import { update } from "./dom.js";
import { card, empty, heading } from "./parts.js";
import { restorePlace } from "./places.js";
import { readAddress } from "./state.js";
import { itemsView, searchView, usersView } from "./views/directory.js";
import { incidentView } from "./views/incident.js";
import { incidentsView } from "./views/incidents.js";
import { itemView } from "./views/item.js";
import { overviewView } from "./views/overview.js";
import { userView } from "./views/user.js";

/** By the first part of the address: the view without an id, and the view with one. */
const VIEWS = new Map([
  ["", [overviewView]],
  ["incidents", [incidentsView, incidentView]],
  ["users", [usersView, userView]],
  ["items", [itemsView, itemView]],
  ["search", [undefined, searchView]],
]);
const USUAL_REST_SECONDS = 3;
/** Resting for a multiple of the last request's time keeps a slow service from being crowded. */
const REST_PER_WAIT = 5;
const RETRY_MS = 2_000;

const main = document.querySelector("main");
/** The path on the screen, and how to draw it. */
let shown = null;
let latestRequest = 0;
let timer = null;
/** What was asked for has not come yet, so even a paused page goes on trying. */
let isBehind = false;

async function refresh() {
  clearTimeout(timer);
  const [request, started, route] = [++latestRequest, performance.now(), readAddress()];
  const view = VIEWS.get(route.name)?.[route.id ? 1 : 0];
  isBehind = true;
  const loading = view?.load(route.id) ?? Promise.reject(new Refusal(404, "there is no such page"));
  const { data, error } = await loading.then(
    (data) => ({ data }),
    (error) => ({ error }),
  );
  if (request !== latestRequest) return;

  const isMissing = [404, 422].includes(error?.status);
  isBehind = Boolean(error) && !isMissing;
  const rest = 1000 * (view?.restSeconds?.() ?? USUAL_REST_SECONDS);
  const polite = Math.min(REST_PER_WAIT * (performance.now() - started), 10 * rest);
  timer = setTimeout(keepFresh, isBehind ? RETRY_MS : Math.max(rest, polite));
  report(isBehind ? error : null);
  markTab(route, !error);
  if (!error) show(route, () => view.render(data, route.id));
  else if (isMissing) show(route, () => notice("Not found", error));
  else if (shown?.path !== route.path) show(route, () => notice("This could not be loaded", error));
}

function keepFresh() {
  if (!document.hidden && (isBehind || !isPaused())) refresh();
}

function show(route, render) {
  const [isFirst, isNew] = [!shown, shown?.path !== route.path];
  if (isNew) main.replaceChildren();
  shown = { path: route.path, render };
  redraw();
  const title = main.querySelector("h1");
  document.title = `${title.firstChild.textContent} · TrueTaste`;
  restorePlace(isNew);
  if (isNew && !isFirst) title.focus({ preventScroll: true });
}

function redraw() {
  if (!shown) return;
  update(main, shown.render());
  drawCharts(main);
}

function notice(title, error) {
  const sentence = error.message[0].toUpperCase() + error.message.slice(1);
  return [heading(title), card({}, empty(`${sentence}.`, "This page keeps trying by itself."))];
}

addEventListener("hashchange", refresh);
addEventListener("refresh", refresh);
addEventListener("redraw", redraw);
addEventListener("resize", () => drawCharts(main));
document.addEventListener("visibilitychange", keepFresh);
document.querySelector("#plotly").addEventListener("load", () => drawCharts(main));
watchConnection(keepFresh);
refresh();
