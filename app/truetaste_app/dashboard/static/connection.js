// Whether the page is live, paused or cut off, and saying so.

import { get } from "./api.js";

/** A view may rightly take long, so a frozen service is told from a slow one by a cheap request. */
const PULSE_REST_MS = 2_000;
const PULSE_PATIENCE_MS = 4_000;

const [trouble, live] = ["#trouble", "#live"].map((selector) => document.querySelector(selector));
const errors = { view: null, pulse: null };

export const isPaused = () => sessionStorage.getItem("paused") === "true";

/** Tell how loading the view went: an error, or none. */
export function report(error) {
  errors.view = error;
  announce();
}

/** `resume` is called when the operator goes live again, and when a lost service is back. */
export function watchConnection(resume) {
  live.onclick = () => {
    sessionStorage.setItem("paused", !isPaused());
    announce();
    resume();
  };
  const takePulse = async () => {
    if (!document.hidden) {
      const wasLost = errors.pulse;
      errors.pulse = await get("pulse", {}, PULSE_PATIENCE_MS).then(
        () => null,
        (error) => error,
      );
      announce();
      if (wasLost && !errors.pulse) resume();
    }
    setTimeout(takePulse, PULSE_REST_MS);
  };
  announce();
  setTimeout(takePulse, PULSE_REST_MS);
}

function announce() {
  const error = errors.view ?? errors.pulse;
  if (error?.status === 401) return location.reload(); // the service answers with its sign-in page
  const text = error ? `Not up to date: ${error.message}. Trying again shortly.` : "";
  if (trouble.textContent !== text) trouble.textContent = text;
  live.textContent = live.dataset.state = isPaused() ? "Paused" : error ? "Offline" : "Live";
}
