// One item: its raw and its trusted feedback, and the items like it.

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
} from "../parts.js";

const TAGS_SHOWN = 12;

export const itemView = {
  restSeconds: () => 5,
  load: (id) => get("item", { id }),

  render(item) {
    const { ratings, events, sampled_share: share } = item;
    const [trusted, distrusted] = [sum(ratings.trusted), sum(ratings.distrusted)];
    const sampling =
      share < 1 &&
      ` · It has so much feedback that every figure here is from a sample of ${percent(share)} of the accounts.`;
    const title = [
      h("bdi", shortened(nameOf(item), 200)),
      item.hidden && [" ", badge("hidden", "neutral")],
    ];
    const tally = (all, doubted, noun) => stat(noun, whole(all), `${whole(doubted)} distrusted`);
    return [
      heading(title, [h("bdi", item.item_id), sampling], tags(item.tags.slice(0, TAGS_SHOWN))),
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
        tally(trusted + distrusted + item.off_scale, distrusted + item.off_scale, "Ratings"),
        tally(sum(events.trusted) + sum(events.distrusted), sum(events.distrusted), "Events"),
      ),
      h("div.grid.wide-left", meanCard(item), similarCard(item.similar)),
      h(
        "div.grid.thirds",
        volumeCard("Ratings over time", ratings),
        countsCard("Ratings by value", item.values.levels, item.values, { type: "linear" }),
        volumeCard("Events over time", events),
      ),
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
