// The parts that the views are built from.

import { h } from "./dom.js";
import { choices, choose } from "./state.js";

export function heading(title, about, controls) {
  const words = h("div", h("h1", { tabindex: -1 }, title), about && h("p.muted", about));
  return h("div.heading", words, controls);
}

export function card({ title, about, controls }, ...contents) {
  const words = h("div", h("h2", title), about && h("small", about));
  return h("section.card", title && h("header", words, controls), contents);
}

export function stat(label, figure, note, tone = "") {
  return h(
    "dl.stat",
    h("dt", label),
    h(`dd.figure.${tone}`, figure),
    note && h("dd", h("small", note)),
  );
}

export const badge = (text, tone) => h(`span.badge.${tone}`, text);
export const empty = (title, ...help) => h("div.empty", h("h3", title), h("p", ...help));
export const tags = (names) =>
  h(
    "span.row",
    names.map((name) => h("span.chip", name)),
  );

export const address = (view, id) => `#/${view}/${encodeURIComponent(id)}`;
export const nameOf = (item) => item.title?.trim() || item.item_id;
export const itemLink = (item) => [
  link("a", "items", item.item_id, nameOf(item)),
  item.deleted && [" ", badge("deleted", "neutral")],
];
export const userLink = (id, selector = "a") => link(selector, "users", id, id);

function link(selector, view, id, text) {
  return h(selector, { href: address(view, id) }, h("bdi", shortened(text)));
}

export function shortened(text, most = 80) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most).join("")}…` : text;
}

/** Each column is `[title, cell(row), classes]`. On a phone, a wide table's rows are stacked. */
export function table(label, columns, rows) {
  const titles = columns.map(([title, , style = ""]) => h(`th.${style}`, { scope: "col" }, title));
  const cells = (row) =>
    columns.map(([, cell, style = ""], at) =>
      h(`td.${style}`, { "data-title": titles[at].textContent }, cell(row)),
    );
  const body = h(
    "tbody",
    rows.map((row) => h("tr", cells(row))),
  );
  const head = h("thead", h("tr", titles));
  const selector = columns.length > 2 ? "table.wide" : "table";
  return h("div.scroll", h(selector, { "aria-label": label }, head, body));
}

/** Buttons that set one of the address's choices, and any `others`. An option is `[value, text]`. */
export function choice(name, label, options, others = {}) {
  const button = ([value, text]) => {
    const onclick = () => choose({ ...others, [name]: value });
    return h("button", { "aria-pressed": choices[name] === `${value}`, onclick }, text);
  };
  return h("div.choice", { role: "group", "aria-label": label }, options.map(button));
}

export function objectiveChoice() {
  const options = [
    ["blend", "Interest and liking"],
    ["rating", "Liking alone"],
  ];
  return choice("objective", "What the lists are ranked by", options);
}
