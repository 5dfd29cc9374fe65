// One item: its raw and its trusted feedback, its trial, and the items like it.

import { get } from "../api.js";
import { bars, chart, legend, line, scaleAxis, TIME_AXIS } from "../charts.js";
import { h } from "../dom.js";
import { count, cumulative, date, decimal, percent, sum, whole } from "../format.js";
import {
  badge,
  card,
  empty,
  heading,
  itemLink,
  nameOf,
  shortened,
  stat,
  table,
  tags,
  userLink,
} from "../parts.js";
import { choices } from "../state.js";
import { feedbackTable, incidentsCard } from "./feedback.js";
import { trialCard } from "./trial.js";

const TAGS_SHOWN = 12;

export const itemView = {
  restSeconds: () => 5,
  load: (id) => get("item", { id, page: choices.page }),

  render(item) {
    const { ratings, events, tally, sampled_share: share } = item;
    const [trusted, distrusted] = [sum(ratings.trusted), sum(ratings.distrusted)];
    const sampling =
      share < 1 &&
      ` · It has so much feedback that the means and charts are from a sample of ${percent(share)} of the accounts.`;
    const title = [
      h("bdi", shortened(nameOf(item), 200)),
      item.hidden && [" ", badge("hidden", "neutral")],
      item.deleted && [" ", badge("deleted", "neutral")],
    ];
    return [
      heading(title, [h("bdi", item.item_id), sampling], tags(item.tags.slice(0, TAGS_SHOWN))),
      item.deleted &&
        h(
          "p.callout.neutral",
          "This item was deleted, so it is in no list. Its feedback stays, and posting the item brings it back.",
        ),
      h(
        "div.grid.quarters",
        stat(
          "Trusted mean",
          decimal(sum(ratings.trusted_sum) / trusted),
          `of ${count(trusted, "rating")}`,
          "defended",
        ),
        stat(
          "Raw mean",
          decimal(sum(ratings.raw_sum) / (trusted + distrusted)),
          "of every rating on the scale",
          "undefended",
        ),
        stat(
          "Ratings and events",
          whole(tally.all),
          `${count(tally.ratings, "rating")} · ${count(tally.events, "event")}`,
        ),
        stat(
          "Distrusted",
          whole(tally.distrusted),
          "kept on record, but not learnt from",
          tally.distrusted ? "danger" : "",
        ),
      ),
      incidentsCard(item.incidents),
      !item.deleted && trialCard(item.trial),
      item.deleted
        ? meanCard(item)
        : h("div.grid.wide-left", meanCard(item), similarCard(item.similar)),
      h(
        "div.grid.thirds",
        volumeCard("Ratings over time", ratings),
        countsCard("Ratings by value", item.values.levels, item.values, { type: "linear" }),
        volumeCard("Events over time", events),
      ),
      item.feedback.total > 0 && distrustedCard(item.feedback),
    ];
  },
};

/** The first entry of each list is of the rows without a time. They start the means off. */
function meanCard({ ratings, scale }) {
  const words = {
    title: "Mean rating over time",
    about: "Of all the ratings given up to each moment.",
  };
  if (!ratings.times.length)
    return card(
      words,
      empty("No ratings with a time", "Ratings imported without one count in the figures above."),
    );
  const means = (sums, counts) => {
    const soFar = cumulative(counts);
    return cumulative(sums)
      .map((total, at) => (soFar[at] ? total / soFar[at] : null))
      .slice(1);
  };
  const [times, all] = [
    ratings.times.map(date),
    ratings.trusted.map((each, at) => each + ratings.distrusted[at]),
  ];
  const traces = [
    line("Raw", "undefended", times, means(ratings.raw_sum, all)),
    line("Trusted", "defended", times, means(ratings.trusted_sum, ratings.trusted)),
  ];
  return card(
    words,
    chart(
      "The raw and the trusted mean rating over time",
      { traces, x: TIME_AXIS, y: scaleAxis(scale) },
      "tall",
    ),
    legend(["Trusted", "defended", "solid"], ["Raw", "undefended", "solid"]),
  );
}

function volumeCard(title, { times, trusted, distrusted }) {
  return countsCard(
    title,
    times.map(date),
    { trusted: trusted.slice(1), distrusted: distrusted.slice(1) },
    TIME_AXIS,
  );
}

function countsCard(title, places, { trusted, distrusted }, x) {
  if (!places.length)
    return card({ title }, empty("Nothing to draw", "Feedback shows here as it arrives."));
  const traces = [
    bars("Trusted", "defended", places, trusted),
    bars("Distrusted", "danger", places, distrusted),
  ];
  return card(
    { title },
    chart(title, { traces, x }),
    legend(["Trusted", "defended"], ["Distrusted", "danger"]),
  );
}

function distrustedCard(feedback) {
  const title = "Who gave its distrusted feedback";
  const who = ["User", (row) => userLink(row.user_id)];
  return card({ title, about: "Newest first." }, feedbackTable(title, who, feedback));
}

function similarCard(items) {
  const columns = [
    ["Item", itemLink],
    ["Predicted", (item) => decimal(item.predicted_rating), "number"],
  ];
  return card(
    { title: "Similar items", about: "By trusted feedback and by content." },
    items.length
      ? table("Similar items", columns, items)
      : empty("No similar items", "The catalogue has no other available item."),
  );
}
