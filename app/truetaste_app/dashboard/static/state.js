// What is being looked at. All of it is in the address, so a link, Back and a reload all keep it.

export const isDemo = document.documentElement.dataset.mode === "demo";

/** The address names only the choices that differ from these. */
const DEFAULTS = {
  seconds: isDemo ? "300" : "86400",
  objective: "blend",
  spacing: "time",
  state: "open",
  kind: "",
  only: "all",
  sort: "-distrusted",
  page: "1",
};

export let choices;

/** Reads `#/name/id?choices`. An address that makes no sense has no name. */
export function readAddress() {
  const [path, query] = location.hash.split("?");
  const [, name = "", id] = path.split("/");
  choices = { ...DEFAULTS, ...Object.fromEntries(new URLSearchParams(query)) };
  try {
    return { path: path || "#/", name, id: id && decodeURIComponent(id) };
  } catch {
    return { path };
  }
}

export function addressWith(changes) {
  const { path } = readAddress();
  const chosen = Object.entries({ ...choices, ...changes });
  const query = new URLSearchParams(
    chosen.filter(([name, value]) => `${value}` !== DEFAULTS[name]),
  );
  return query.size ? `${path}?${query}` : path;
}

export function choose(changes) {
  location.hash = addressWith(changes);
}

/** Load the view's data again. */
export const requestRefresh = () => dispatchEvent(new Event("refresh"));
/** Draw the view again from the data that it has. */
export const requestRedraw = () => dispatchEvent(new Event("redraw"));
