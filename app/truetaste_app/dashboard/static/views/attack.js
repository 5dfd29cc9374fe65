// Whether the site is under attack, in a sentence.

import { h } from "../dom.js";
import { count, duration } from "../format.js";
import { incidentLink, subjectOf } from "./incidents.js";

export function attackSentence({ attack, open_incidents: { total }, status }, scanAge) {
  if (!status.ratings && !status.events) return null;
  const [tone, finding, ...details] = describe(attack);
  const waiting = total > 0 && [
    h("a", { href: "#/incidents" }, count(total, "open incident")),
    ". ",
  ];
  return h(
    `p.callout.${tone}`,
    h("b", finding),
    details,
    " ",
    waiting,
    h("span.muted", `Last scan ${duration(scanAge)} ago.`),
  );
}

function describe({ campaigns, hijacks, largest, hours }) {
  const lately = `in the last ${hours} hours`;
  const hijacked = count(hijacks, "hijacked account");
  if (campaigns) {
    return [
      "danger",
      "The site is under attack: ",
      `${count(campaigns, "campaign")}${hijacks ? ` and ${hijacked}` : ""} ${lately}, kept out of the lists. The largest is `,
      incidentLink(largest),
      `, by ${count(largest.accounts, "account")} on `,
      h("bdi", subjectOf(largest)),
      ".",
    ];
  }
  if (hijacks) return ["undefended", `No campaign was found ${lately},`, ` but ${hijacked}.`];
  return ["defended", `No attack was found ${lately}.`];
}
