// The list of incidents, and how an incident is named anywhere.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment, whole } from "../format.js";
import { address, badge, card, empty, heading, nameOf, shortened, table } from "../parts.js";

const KINDS = { push: "Push campaign", bury: "Bury campaign", hijack: "Hijacked account" };
const VERDICTS = {
  null: ["Open", "undefended"],
  fraud: ["Fraud", "danger"],
  genuine: ["Genuine", "defended"],
};
const LATEST_SHOWN = 4;

export const titleOf = (incident) => `${KINDS[incident.kind]} #${incident.id}`;
export const verdictBadge = (incident) => badge(...VERDICTS[incident.verdict]);

export function subjectOf({ kind, targets, items, user_ids }) {
  if (kind === "hijack") return user_ids[0] ?? "an erased account";
  const names = targets.map((target) => shortened(nameOf(target), 40)).join(", ");
  return items > targets.length ? `${names} and ${whole(items - targets.length)} more` : names;
}

const incidentLink = (incident) =>
  h("a", { href: address("incidents", incident.id) }, titleOf(incident));
const noIncidents = () =>
  empty(
    "No incidents",
    "Every refit scans for campaigns and hijacked accounts. What it finds shows here, and is already left out of the lists.",
  );

export const incidentsView = {
  load: (before) => get("incidents", { before }),

  render({ incidents, older }) {
    const columns = [
      ["Incident", (incident) => [incidentLink(incident), h("small", subjectOf(incident))]],
      ["Accounts", (incident) => whole(incident.accounts), "number"],
      ["Ratings and events", (incident) => whole(incident.rows), "number.optional"],
      ["Began", (incident) => moment(incident.started), "number.optional"],
      ["Found", (incident) => moment(incident.found_at), "number.optional"],
      ["Verdict", verdictBadge, "number"],
    ];
    return [
      heading(
        "Incidents",
        "Campaigns and hijacks, newest first. An open incident counts as fraud until you rule otherwise.",
      ),
      card(
        {},
        incidents.length ? table("Incidents", columns, incidents) : noIncidents(),
        older && h("a", { href: address("incidents-before", older) }, "Older incidents"),
      ),
    ];
  },
};

export function latestIncidentsCard({ incidents }) {
  const entry = (incident) => {
    const who =
      incident.kind === "hijack"
        ? count(incident.rows, "rating")
        : count(incident.accounts, "account");
    return h(
      "li",
      incidentLink(incident),
      verdictBadge(incident),
      h("small", `${who} · ${subjectOf(incident)}`),
    );
  };
  return card(
    { title: "Latest incidents", controls: h("a.muted", { href: "#/incidents" }, "See all") },
    incidents.length ? h("ul.entries", incidents.slice(0, LATEST_SHOWN).map(entry)) : noIncidents(),
  );
}
