// One incident: the evidence, what it would have done, and the verdict.

import { actions } from "../actions.js";
import { get, post, remove } from "../api.js";
import { bars, chart, legend, TIME_AXIS } from "../charts.js";
import { h } from "../dom.js";
import { count, date, decimal, duration, moment, NONE, percent, whole } from "../format.js";
import { pager } from "../paging.js";
import { card, heading, itemLink, objectiveChoice, stat, table, userLink } from "../parts.js";
import { choices } from "../state.js";
import { titleOf, verdictBadge, voteOf } from "./incidents.js";
import { listCards } from "./user_lists.js";

const EFFECTS = {
  null: "Until you rule, it counts as fraud: its feedback moves nothing.",
  fraud: "Ruled fraud: its feedback moves nothing, whatever later scans find.",
  genuine: "Ruled genuine: its feedback is trusted again.",
};

const LAPSED = "Withdrawn: its evidence no longer holds, so its feedback counts again.";
const WAITING = "Saved, waiting for a refit. Until a worker has run one, lists are as they were.";

/** Measuring the impact ranks for many users, so it is done once for each model version. */
let measured = {};

export const incidentView = {
  async load(id) {
    const incident = await get("incident", { id, page: choices.page });
    // Clicks move only lists that are ranked with interest.
    const objective = incident.about === "clicks" ? "blend" : choices.objective;
    if (incident.kind === "hijack") {
      const [owner] = incident.user_ids;
      return { incident, lists: owner && (await get("lists", { id: owner, objective })) };
    }
    const key = [id, objective, incident.model_version].join();
    if (measured.key !== key) measured = { key, impact: await get("impact", { id, objective }) };
    return { incident, impact: measured.impact };
  },

  render({ incident, impact, lists }) {
    const effect = incident.lapsed
      ? LAPSED
      : incident.in_effect
        ? EFFECTS[incident.verdict]
        : WAITING;
    return [
      heading(
        [titleOf(incident), " ", verdictBadge(incident)],
        h("span", { role: "status" }, effect),
        verdictButtons(incident),
      ),
      facts(incident),
      h("div.grid.wide-left", pictureCard(incident.chart), evidenceCard(incident)),
      impact && impactCard(impact, incident),
      lists && listCards(lists),
    ];
  },
};

function verdictButtons(incident) {
  const path = `/v1/incidents/${incident.id}/verdict?wait=false`;
  const button = (verdict, text, tone) => ({
    text,
    tone,
    isPressed: incident.verdict === verdict,
    send: () => post(path, { verdict }),
  });
  return actions("Verdict", [
    button("fraud", "This is fraud", "danger"),
    button("genuine", "This is genuine", "defended"),
    incident.verdict && { text: "Reopen", tone: "neutral", send: () => remove(path) },
  ]);
}

function pictureCard({ title, axis, x, incident, others }) {
  const places = axis === "time" ? x.map(date) : x;
  const traces = [
    bars("Others", "faint", places, others),
    bars("In this incident", "danger", places, incident),
  ];
  const figure = { traces, x: axis === "time" ? TIME_AXIS : { type: "linear" } };
  return card(
    { title },
    chart(title, figure, "tall"),
    legend(["In this incident", "danger"], ["Others", "faint"]),
  );
}

function facts(incident) {
  const { kind, accounts, items, rows, started, ended, found_at } = incident;
  const lasted = started == null ? NONE : duration(Math.max(1, ended - started));
  return h(
    "div.grid.quarters",
    stat("Accounts", whole(accounts), `with ${count(rows, voteOf(incident))} in it`),
    stat("Items", whole(items), kind === "hijack" ? "in the run" : "aimed at"),
    stat(
      "Lasted",
      lasted,
      started == null ? "its feedback has no times" : `from ${moment(started)}`,
    ),
    stat("Found", moment(found_at), "by the scan of a refit"),
  );
}

function evidenceCard({ evidence, members }) {
  const inOrder = members.rows.toSorted(new Intl.Collator([], { numeric: true }).compare);
  return card(
    { title: "What happened" },
    h(
      "ul.evidence",
      evidence.map((sentence) => h("li", sentence)),
    ),
    h("h3", "By which accounts"),
    h(
      "div.row.accounts",
      inOrder.map((id) => userLink(id, "a.chip")),
    ),
    pager(members),
  );
}

function impactCard({ panel, targets }, { items, about }) {
  const isRated = about !== "clicks";
  const part =
    items > targets.length
      ? ` These are the first ${targets.length} of its ${whole(items)} targets.`
      : "";
  const words = {
    title: "What it would have done to the rankings",
    about: `As served → under the undefended model, which believes all feedback. The top-10 lists are those of ${count(panel, "other user")}, drawn at random.${part}`,
    controls: isRated && objectiveChoice(),
  };
  const compare =
    (show) =>
    ({ defended, undefended }) => {
      const [served, otherwise] = [show(defended), show(undefended)];
      return [
        served,
        h("span.muted", " → "),
        h(served === otherwise ? "span" : "span.shift.undefended", otherwise),
      ];
    };
  const columns = [
    ["Target", itemLink],
    isRated && ["Predicted rating", compare(({ predicted }) => decimal(predicted)), "number"],
    [
      "Place for a new user",
      compare(({ place }) => (place ? `#${whole(place)}` : "far down")),
      "number",
    ],
    ["In top-10 lists", compare(({ lists }) => percent(lists / panel, 0)), "number"],
  ];
  return card(words, table("Targets", columns.filter(Boolean), targets));
}
