// One user: their ratings, trusted or not, and their list with and without the defence.

import { get } from "../api.js";
import { chart, colour, legend, plain, scaleAxis, TIME_AXIS } from "../charts.js";
import { h } from "../dom.js";
import { count, date, decimal, moment, percent, rating, signed, whole } from "../format.js";
import {
  badge,
  card,
  choice,
  empty,
  heading,
  itemLink,
  nameOf,
  objectiveChoice,
  shortened,
  stat,
  table,
} from "../parts.js";
import { choices } from "../state.js";

const REASONS = {
  off_scale: "Off the scale",
  outlier: "Outlier",
  hijack: "Hijack",
  campaign: "Campaign",
  outgrown: "Outgrown",
};

export const userView = {
  restSeconds: () => 5,
  load: (id) => get("user", { id, objective: choices.objective }),

  render(user) {
    return [
      heading(
        h("bdi", user.user_id),
        "What the service has learnt of this user. Looking here serves and logs no list.",
      ),
      h(
        "div.grid.quarters",
        stat("Ratings", whole(user.ratings), "one for each item rated"),
        stat("Events", whole(user.events), "views, clicks, purchases and the like"),
        stat(
          "Distrusted",
          whole(user.distrusted),
          "kept on record, but not learnt from",
          user.distrusted ? "danger" : "",
        ),
        stat("Trust in the account", percent(user.trust, 0), "how far it may affect other people"),
      ),
      historyCard(user),
      listCards(user),
      user.history.length > 0 && feedbackCard(user),
    ];
  },
};

function historyCard({ history: feedback, scale, ratings }) {
  const history = feedback.filter((row) => row.rating != null);
  const title = "Ratings over time";
  if (!history.length)
    return card(
      { title },
      empty("No ratings", "This user’s list rests on their events, if they have any."),
    );
  const isTimed = history.every((row) => row.time != null);
  const byTime = isTimed && choices.spacing === "time";
  const rows = history.map((row, at) => ({ ...row, place: byTime ? date(row.time) : at + 1 }));
  const points = (tone, symbol, chosen) => ({
    type: "scatter",
    mode: "markers",
    x: chosen.map((row) => row.place),
    y: chosen.map((row) => Math.min(Math.max(row.rating, scale[0]), scale[1])),
    text: chosen.map(
      (row) =>
        `${plain(shortened(nameOf(row), 50))}<br>${rating(row.rating)} · ${REASONS[row.reason] ?? "Trusted"}`,
    ),
    hovertemplate: "%{text}<extra></extra>",
    marker: { color: colour(tone, 0.75), size: 9, symbol },
  });
  const distrusted = rows.filter((row) => row.reason);
  const figure = {
    traces: [
      points(
        "defended",
        "circle",
        rows.filter((row) => !row.reason),
      ),
      points("danger", "diamond", distrusted),
    ],
    x: byTime ? TIME_AXIS : { type: "linear" },
    y: scaleAxis(scale),
    layout: { hovermode: "closest" },
  };
  const controls =
    isTimed &&
    choice("spacing", "Spacing", [
      ["time", "By time"],
      ["order", "In order"],
    ]);
  const notes = [
    ratings > history.length && `The newest ${whole(history.length)}.`,
    !isTimed && "Some came without a time, so they are numbered in order.",
  ];
  return card(
    { title, about: notes.filter(Boolean).join(" ") || null, controls },
    chart(
      `${count(history.length, "rating")} over time, ${distrusted.length} of them distrusted`,
      figure,
    ),
    legend(["Trusted", "defended"], ["Distrusted", "danger", "diamond"]),
  );
}

export function listCards({ defended, undefended }) {
  const list = (label, items, others, note, tone) => {
    if (!items.length) return empty("Nothing to list", "This user has seen every available item.");
    const isShared = (item) => others.some((other) => other.item_id === item.item_id);
    const columns = [
      [
        "Item",
        (item) => [itemLink(item), " ", !isShared(item) && badge(note, tone), because(item)],
      ],
      ["Predicted", (item) => decimal(item.predicted_rating), "number"],
    ];
    return table(label, columns, items);
  };
  const [ours, theirs] = ["With the defence", "Without the defence"];
  return h(
    "div.grid.wide-left",
    card(
      {
        title: ours,
        about: "Their list now, and the feedback that most lifts each item.",
        controls: objectiveChoice(),
      },
      list(ours, defended, undefended, "only here", "defended"),
    ),
    card(
      { title: theirs, about: "From a model that believes every rating." },
      list(theirs, undefended, defended, "only here", "undefended"),
    ),
  );
}

function because(item) {
  if (!item.because) return h("small", item.item_id);
  const cause = (each, at) => [
    at ? " · " : "Because of ",
    h(
      "span",
      { title: `Adds ${signed(each.contribution, 2)}` },
      itemLink(each),
      each.rating != null && `, rated ${rating(each.rating)}`,
    ),
  ];
  return h(
    "small",
    item.because.length ? item.because.map(cause) : "None of their own feedback stands out",
  );
}

function feedbackCard({ history }) {
  const columns = [
    ["Item", (row) => [itemLink(row), row.explanation && h("small", row.explanation)]],
    ["When", (row) => moment(row.time), "number"],
    ["Gave", (row) => row.type ?? rating(row.rating), "number"],
    [
      "Label",
      (row) => (row.reason ? badge(REASONS[row.reason], "danger") : badge("Trusted", "defended")),
      "number",
    ],
  ];
  return card(
    { title: "Feedback", about: "Ratings and events, newest first. A distrusted one says why." },
    table("Feedback", columns, history.toReversed()),
  );
}
