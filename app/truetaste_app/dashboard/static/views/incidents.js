// The queue of incidents, and how an incident is named anywhere.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment, whole } from "../format.js";
import { filter, pager } from "../paging.js";
import { address, badge, card, empty, heading, nameOf, shortened, table } from "../parts.js";
import { choices } from "../state.js";

/** The name in full, and in a word. */
const KINDS = {
  push: ["Push campaign", "Push"],
  bury: ["Bury campaign", "Bury"],
  clicks: ["Click farm", "Clicks"],
  hijack: ["Hijacked account", "Hijack"],
};
const STATES = {
  open: ["Open", "undefended"],
  fraud: ["Fraud", "danger"],
  genuine: ["Genuine", "defended"],
};
const WITHDRAWN = ["Withdrawn", "neutral"];

export const titleOf = (incident) => `${KINDS[incident.kind][0]} #${incident.id}`;
export const shortTitleOf = (incident) => `${KINDS[incident.kind][1]} #${incident.id}`;
export const verdictBadge = ({ verdict, lapsed }) =>
  badge(...(lapsed ? WITHDRAWN : STATES[verdict ?? "open"]));
export const voteOf = ({ about }) => (about === "clicks" ? "click" : "rating");
export const sizeOf = (incident) =>
  incident.kind === "hijack"
    ? count(incident.rows, voteOf(incident))
    : count(incident.accounts, "account");
export const incidentLink = (incident) =>
  h("a", { href: address("incidents", incident.id) }, titleOf(incident));

export function subjectOf({ kind, targets, items, user_ids }) {
  if (kind === "hijack") return shortened(user_ids[0] ?? "an erased account");
  const names = targets.map((target) => shortened(nameOf(target), 40)).join(", ");
  return items > targets.length ? `${names} and ${whole(items - targets.length)} more` : names;
}

const noIncidents = (title) =>
  empty(
    title,
    "Every refit scans for campaigns and hijacked accounts. What it finds shows here, and is already left out of the lists.",
  );

export const incidentsView = {
  load: () => get("incidents", { state: choices.state, kind: choices.kind, page: choices.page }),

  render({ incidents, states, kinds }) {
    const counted = (tally) => (value, text) => [value, `${text} ${whole(tally[value] ?? 0)}`];
    const [ofState, ofKind] = [counted(states), counted(kinds)];
    const controls = h(
      "div.row",
      filter("state", "State", [
        ...Object.entries(STATES).map(([state, [text]]) => ofState(state, text)),
        ["", "All"],
      ]),
      filter("kind", "Kind", [
        ["", "Any kind"],
        ...Object.entries(KINDS).map(([kind, [, text]]) => ofKind(kind, text)),
      ]),
    );
    return [
      heading(
        "Incidents",
        "Those with the most accounts first. An open incident counts as fraud until you rule otherwise.",
      ),
      card(
        {},
        controls,
        incidents.total ? incidentsTable(incidents.rows) : noIncidents("No such incidents"),
        pager(incidents),
      ),
    ];
  },
};

export function incidentsTable(incidents) {
  const columns = [
    ["Incident", (incident) => [incidentLink(incident), h("small", subjectOf(incident))]],
    ["Accounts", (incident) => whole(incident.accounts), "number"],
    ["Ratings and events", (incident) => whole(incident.rows), "number"],
    ["Began", (incident) => moment(incident.started), "number"],
    ["Found", (incident) => moment(incident.found_at), "number"],
    ["Verdict", verdictBadge, "number"],
  ];
  return table("Incidents", columns, incidents);
}

export function openIncidentsCard({ rows, total }) {
  const entry = (incident) =>
    h(
      "li",
      incidentLink(incident),
      h("span.muted", sizeOf(incident)),
      h("small", subjectOf(incident)),
    );
  const seeAll = h(
    "a.muted",
    { href: "#/incidents" },
    total ? `See all ${whole(total)}` : "See all",
  );
  return card(
    { title: "Waiting for a verdict", controls: seeAll },
    total ? h("ul.entries", rows.map(entry)) : noIncidents("No open incidents"),
  );
}
