// Buttons that change something on the service, and say beside themselves how it went.

import { h } from "./dom.js";
import { requestRedraw, requestRefresh } from "./state.js";

/** The last press in this view: `{text, isPending, failure}`. */
let attempt = {};
addEventListener("hashchange", () => (attempt = {}));

/** Each button is `{text, tone, isPressed, send}`, and `send` makes its request. */
export function actions(label, buttons) {
  const offered = buttons.filter(Boolean);
  // A request can take effect although its answer was lost.
  if (!offered.some(({ text, isPressed }) => text === attempt.text && !isPressed)) attempt = {};
  const button = ({ text, tone, isPressed, send }) =>
    h(
      `button.${tone}`,
      {
        onclick: () => attempt.isPending || press(text, send),
        "aria-pressed": isPressed,
        "aria-disabled": attempt.isPending,
      },
      text,
    );
  return h(
    "div.actions",
    { role: "group", "aria-label": label },
    h("div.row", offered.map(button)),
    attempt.isPending && h("small", "Saving…"),
    attempt.failure &&
      h(
        "p.failure",
        { role: "alert" },
        `“${attempt.text}” was not confirmed: ${attempt.failure}. `,
        h("button.quiet", { onclick: dismiss }, "Dismiss"),
      ),
  );
}

async function press(text, send) {
  const mine = (attempt = { text, isPending: true });
  requestRedraw();
  try {
    await send();
  } catch (error) {
    mine.failure = error.message;
  }
  mine.isPending = false;
  if (mine.failure) requestRedraw();
  requestRefresh();
}

function dismiss() {
  attempt = {};
  requestRedraw();
}
