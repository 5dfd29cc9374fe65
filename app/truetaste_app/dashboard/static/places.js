// How far each entry of the history was scrolled. The browser would restore that too early,
// before the view's data has come.

let entry = null;

/** Call once the view of the current address is on the screen. */
export function restorePlace(isNewView) {
  if (!history.state) history.replaceState(`place ${Math.random()}`, "");
  if (history.state === entry) return;
  entry = history.state;
  const place = sessionStorage.getItem(entry);
  if (place || isNewView) scrollTo(0, Number(place));
}

function rememberPlace() {
  if (entry) sessionStorage.setItem(entry, scrollY);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", rememberPlace);
addEventListener("pagehide", rememberPlace);
