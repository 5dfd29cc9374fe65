// The bar at the top: the tabs, search, the theme and signing out.

import { post } from "./api.js";
import { report } from "./connection.js";
import { address } from "./parts.js";
import { addressWith, requestRedraw } from "./state.js";

const root = document.documentElement;
const [search, theme, signOut] = ["#search", "#theme", "#sign-out"].map((selector) =>
  document.querySelector(selector),
);

/** A tab leads back to its view as it was last filtered and sorted. */
export function markTab({ path, name, id }, isLoaded) {
  for (const tab of document.querySelectorAll(".bar nav a")) {
    const isCurrent = tab.hash.split("?")[0] === `#/${name}`;
    tab.ariaCurrent = isCurrent ? "page" : null;
    if (isCurrent && !id) tab.hash = isLoaded ? addressWith({ page: 1 }) : path;
  }
}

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

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
systemIsDark.addEventListener("change", requestRedraw);
root.dataset.theme = localStorage.getItem("theme") ?? "";
theme.onclick = () => {
  const system = systemIsDark.matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = other === system ? "" : other;
  localStorage.setItem("theme", root.dataset.theme);
  requestRedraw();
};

signOut.onclick = () => post("/sign-out").then(() => location.reload(), report);
