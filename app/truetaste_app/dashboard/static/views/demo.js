// The demo's buttons.

import { post } from "../api.js";
import { h } from "../dom.js";
import { badge, card } from "../parts.js";
import { requestRefresh } from "../state.js";

export function attacksCard(attacks) {
  const words = {
    title: ["Launch an attack ", badge("demo", "undefended")],
    about:
      "They go through the public API, unannounced. Each also starts once by itself, in the first four minutes.",
  };
  return card(words, h("div.attacks", attacks.map(attackButton)));
}

function attackButton({ kind, name, about, running }) {
  // The refresh shows the attack under way, or else that the service is unreachable.
  const onclick = () => post(`/dashboard/api/demo/${kind}`).then(requestRefresh, requestRefresh);
  return h(
    "button",
    { onclick, "aria-disabled": running },
    running ? `${name}: under way` : name,
    h("small", about),
  );
}
