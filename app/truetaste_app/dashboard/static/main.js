// The frame: which view is shown, keeping it fresh, and saying so when that fails.

import { Refusal } from "./api.js";
import { drawCharts } from "./charts.js";
import { update } from "./dom.js";
import { address, card, empty, heading } from "./parts.js";
import { choices, choose } from "./state.js";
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
  ["incidents-before", [incidentsView, incidentsView]],
  ["users", [usersView, userView]],
  ["items", [itemsView, itemView]],
  ["search", [undefined, searchView]],
]);
const USUAL_REST_SECONDS = 3;
/** Resting for a multiple of the last request's time keeps a slow service from being crowded. */
const REST_PER_WAIT = 5;

const [main, trouble, live, search] = ["main", "#trouble", "#live", "#search"].map((selector) =>
  document.querySelector(selector),
);
let shown = null;
let latestRequest = 0;
let timer = null;
let isPaused = false;

function route() {
  const [, name = "", id] = location.hash.split("/");
  try {
    return { name, id: id && decodeURIComponent(id), view: VIEWS.get(name)?.[id ? 1 : 0] };
  } catch {
    return { name };
  }
}

async function refresh() {
  clearTimeout(timer);
  const [request, started, { id, view }] = [++latestRequest, performance.now(), route()];
  const loading = view?.load(id) ?? Promise.reject(new Refusal(404, "there is no such page"));
  const { data, error } = await loading.then(
    (data) => ({ data }),
    (error) => ({ error }),
  );
  if (request !== latestRequest) return;

  const rest = 1000 * (view?.restSeconds?.() ?? USUAL_REST_SECONDS);
  const waited = performance.now() - started;
  timer = setTimeout(keepFresh, Math.max(rest, Math.min(REST_PER_WAIT * waited, 10 * rest)));
  const isMissing = [404, 422].includes(error?.status);
  report(isMissing ? null : error);
  if (!error) show(view.render(data, id));
  else if (isMissing) show(notice("Not found", error));
  else if (shown !== location.hash) show(notice("This could not be loaded", error));
}

function keepFresh() {
  if (!isPaused && !document.hidden) refresh();
}

function show(contents) {
  const [isFirst, isNew] = [shown === null, shown !== location.hash];
  if (isNew) main.replaceChildren();
  shown = location.hash;
  update(main, contents);
  drawCharts(main);
  const title = main.querySelector("h1");
  document.title = `${title.firstChild.textContent} · TrueTaste`;
  if (!isNew) return;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${route().name.split("-")[0]}` ? "page" : null;
  }
  scrollTo(0, 0);
  if (!isFirst) title.focus({ preventScroll: true });
}

function notice(title, error) {
  const sentence = error.message[0].toUpperCase() + error.message.slice(1);
  return [heading(title), card({}, empty(`${sentence}.`, "This page keeps trying by itself."))];
}

function report(error) {
  if (error?.status === 401) location.reload(); // the service answers with its sign-in page
  const text = error ? `Not up to date: ${error.message}. Trying again shortly.` : "";
  if (trouble.textContent !== text) trouble.textContent = text;
  live.textContent = live.dataset.state = isPaused ? "Paused" : error ? "Offline" : "Live";
}

live.onclick = () => {
  isPaused = !isPaused;
  refresh();
};

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
document.querySelector("#theme").onclick = () => {
  const system = systemIsDark.matches ? "dark" : "light";
  const other = (choices.theme ?? system) === "dark" ? "light" : "dark";
  document.documentElement.dataset.theme = other === system ? "" : other;
  choose("theme", other === system ? null : other);
};
document.documentElement.dataset.theme = choices.theme ?? "";

search.onsubmit = (event) => {
  event.preventDefault();
  location.hash = address("search", search.elements.text.value.toWellFormed());
};
addEventListener("keydown", (event) => {
  if (event.key === "/" && !search.contains(event.target)) {
    event.preventDefault();
    search.elements.text.select();
  }
});

addEventListener("hashchange", refresh);
addEventListener("refresh", refresh);
addEventListener("resize", () => drawCharts(main));
systemIsDark.addEventListener("change", refresh);
document.addEventListener("visibilitychange", keepFresh);
document.querySelector("#plotly").addEventListener("load", () => drawCharts(main));
refresh();
