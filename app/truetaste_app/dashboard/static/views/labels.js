// What each label's lists earned.

import { h } from "../dom.js";
import { decimal, NONE, signed, whole } from "../format.js";
import { badge, card, shortened, table } from "../parts.js";

export function labelsCard(labels) {
  if (!labels.length) {
    const about = [
      "To compare placements, or the arms of your own test, ask for lists with ",
      h("code", "label=home/a"),
      " and send their recommendation_id back with clicks and ratings.",
    ];
    return card({ title: ["Labels ", badge("none", "neutral")], about });
  }
  const about =
    "Raw feedback, with 95% intervals. Each label is compared with the busiest that matches it up to the last “/”.";
  const columns = [
    ["Label", name],
    ["Lists", (row) => whole(row.lists), "number"],
    ["Clicks per list", (row) => earned(row.clicks_per_list), "number"],
    ["Difference", (row) => compared(row, row.clicks_per_list), "number"],
    ["Mean rating", (row) => earned(row.mean_rating), "number"],
    ["Difference", (row) => compared(row, row.mean_rating), "number"],
  ];
  return card(
    { title: ["Labels ", badge("measured", "accent")], about },
    table("Labels", columns, labels),
  );
}

function name({ label, against }) {
  return [shortened(label), against && h("small", "against ", shortened(against))];
}

function earned({ value, interval }) {
  if (value === null) return NONE;
  return [decimal(value, 3), interval && range(interval, decimal)];
}

function compared({ against }, { difference }) {
  if (!against) return NONE;
  if (!difference) return badge("Too few answers", "neutral");
  const [low, high] = difference.interval;
  const tone = low > 0 ? "defended" : high < 0 ? "danger" : "neutral";
  return [badge(signed(difference.value, 3), tone), range(difference.interval, signed)];
}

const range = ([low, high], format) => h("small", `${format(low, 3)} to ${format(high, 3)}`);
