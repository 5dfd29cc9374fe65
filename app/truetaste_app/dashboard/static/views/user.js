// One user: their feedback, trusted or not, their incidents and their lists.

import { actions } from "../actions.js";
import { get, put } from "../api.js";
import { chart, colour, legend, plain, scaleAxis, TIME_AXIS } from "../charts.js";
import { h } from "../dom.js";
import { count, date, percent, rating, whole } from "../format.js";
import { filter } from "../paging.js";
import {
  badge,
  card,
  choice,
  empty,
  heading,
  itemLink,
  nameOf,
  shortened,
  stat,
} from "../parts.js";
import { choices } from "../state.js";
import { feedbackTable, incidentsCard, labelOf } from "./feedback.js";
import { listCards } from "./user_lists.js";

const STATUS_TONES = { banned: "danger", trusted: "defended" };

export const statusBadge = ({ status }) =>
  status !== "normal" && [" ", badge(status, STATUS_TONES[status])];

export const userView = {
  restSeconds: () => 5,

  async load(id) {
    const { only, page, objective } = choices;
    const [user, lists] = await Promise.all([
      get("user", { id, only, page }),
      get("lists", { id, objective }),
    ]);
    return { user, lists };
  },

  render({ user, lists }) {
    const { ratings, events, distrusted } = user.tally;
    const about =
      user.status === "banned"
        ? "All of this account’s feedback, past and future, is kept on record and moves nothing."
        : "What the service has learnt of this user. Looking here serves and logs no list.";
    return [
      heading([h("bdi", user.user_id), statusBadge(user)], about, banButton(user)),
      h(
        "div.grid.quarters",
        stat("Ratings", whole(ratings), "one for each item rated"),
        stat("Events", whole(events), "views, clicks, purchases and the like"),
        stat(
          "Distrusted",
          whole(distrusted),
          "kept on record, but not learnt from",
          distrusted ? "danger" : "",
        ),
        stat("Trust in the account", percent(user.trust, 0), "how far it may affect other people"),
      ),
      incidentsCard(user.incidents),
      historyCard(user),
      listCards(lists),
      feedbackCard(user),
    ];
  },
};

function banButton({ user_id, status }) {
  const set = (status) => () => put(`/v1/users/${encodeURIComponent(user_id)}`, { status });
  return actions("Ban", [
    status === "banned"
      ? { text: "Lift the ban", tone: "neutral", send: set("normal") }
      : { text: "Ban this account", tone: "danger", send: set("banned") },
  ]);
}

function historyCard({ ratings, scale, tally }) {
  const history = ratings.toReversed();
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
      (row) => `${plain(shortened(nameOf(row), 50))}<br>${rating(row.rating)} · ${labelOf(row)}`,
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
    tally.ratings > history.length && `The newest ${whole(history.length)}.`,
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

function feedbackCard({ feedback, tally }) {
  const sorts = { all: "All", ratings: "Ratings", events: "Events", distrusted: "Distrusted" };
  const options = Object.entries(sorts).map(([sort, text]) => [
    sort,
    `${text} ${whole(tally[sort])}`,
  ]);
  const words = {
    title: "Feedback",
    about: "Newest first. A distrusted row says why.",
    controls: filter("only", "Which rows", options),
  };
  return card(
    words,
    feedback.total
      ? feedbackTable("Feedback", ["Item", itemLink], feedback)
      : empty("No such rows", "This user has none of this sort."),
  );
}
