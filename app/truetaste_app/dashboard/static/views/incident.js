// One incident: the evidence, what it would have done, and the verdict.

import { get, post } from "../api.js";
import { bars, chart, legend, TIME_AXIS } from "../charts.js";
import { h } from "../dom.js";
import { count, date, decimal, duration, moment, NONE, percent, whole } from "../format.js";
import { card, heading, itemLink, objectiveChoice, stat, table, userLink } from "../parts.js";
import { choices, requestRefresh } from "../state.js";
import { titleOf, verdictBadge } from "./incidents.js";
import { listCards } from "./user.js";

const EFFECTS = {
  null: "Until you rule, it counts as fraud: its feedback moves nothing.",
  fraud: "Ruled fraud: its feedback moves nothing, whatever later scans find.",
  genuine: "Ruled genuine: its feedback is trusted again.",
};

/** The last verdict sent: `{id, isPending, failure}`. */
let ruling = {};
/** Measuring the impact ranks for many users, so it is done once for each model version. */
let measured = {};

export const incidentView = {
  async load(id) {
    const incident = await get("incident", { id });
    const { objective } = choices;
    if (incident.kind === "hijack") {
      const [owner] = incident.user_ids;
      return { incident, user: owner && (await get("user", { id: owner, objective })) };
    }
    const key = [id, objective, incident.model_version].join();
    if (measured.key !== key) measured = { key, impact: await get("impact", { id, objective }) };
    return { incident, impact: measured.impact };
  },

  render({ incident, impact, user }) {
    const { isPending, failure } = ruling.id === incident.id ? ruling : {};
    const effect = isPending
      ? "Refitting with your verdict…"
      : (failure ?? EFFECTS[incident.verdict]);
    return [
      heading(
        [titleOf(incident), " ", verdictBadge(incident)],
        h("span", { role: "status" }, effect),
        verdictButtons(incident, isPending),
      ),
      facts(incident),
      h("div.grid.wide-left", pictureCard(incident.chart), evidenceCard(incident)),
      impact && impactCard(impact),
      user && listCards(user),
    ];
  },
};

function verdictButtons(incident, isPending) {
  const button = (verdict, text, tone) => {
    const onclick = () => isPending || rule(incident.id, verdict);
    return h(
      `button.${tone}`,
      { onclick, "aria-pressed": incident.verdict === verdict, "aria-disabled": isPending },
      text,
    );
  };
  return h(
    "div.row.verdicts",
    { role: "group", "aria-label": "Verdict" },
    button("fraud", "This is fraud", "danger"),
    button("genuine", "This is genuine", "defended"),
  );
}

async function rule(id, verdict) {
  ruling = { id, isPending: true };
  requestRefresh();
  try {
    await post(`/v1/incidents/${id}/verdict`, { verdict });
    ruling = {};
  } catch (error) {
    ruling = { id, failure: `The verdict was not confirmed: ${error.message}. Try again.` };
  }
  requestRefresh();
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

function facts({ kind, accounts, items, rows, started, ended, found_at }) {
  const lasted = started == null ? NONE : duration(Math.max(1, ended - started));
  return h(
    "div.grid.quarters",
    stat("Accounts", whole(accounts), `with ${whole(rows)} ratings or events in it`),
    stat("Items", whole(items), kind === "hijack" ? "rated in the run" : "aimed at"),
    stat(
      "Lasted",
      lasted,
      started == null ? "its feedback has no times" : `from ${moment(started)}`,
    ),
    stat("Found", moment(found_at), "by the scan of a refit"),
  );
}

function evidenceCard({ evidence, user_ids, accounts }) {
  const unnamed = accounts - user_ids.length;
  const inOrder = user_ids.toSorted(new Intl.Collator([], { numeric: true }).compare);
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
      unnamed > 0 && h("span.muted", `and ${whole(unnamed)} more`),
    ),
  );
}

function impactCard({ panel, targets }) {
  const words = {
    title: "What it would have done to the rankings",
    about: `As served → under the undefended model, which believes all feedback. The top-10 lists are those of ${count(panel, "other user")}, drawn at random.`,
    controls: objectiveChoice(),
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
    ["Predicted rating", compare(({ predicted }) => decimal(predicted)), "number"],
    [
      "Place for a new user",
      compare(({ place }) => (place ? `#${whole(place)}` : "far down")),
      "number.optional",
    ],
    ["In top-10 lists", compare(({ lists }) => percent(lists / panel, 0)), "number"],
  ];
  return card(words, table("Targets", columns, targets));
}
