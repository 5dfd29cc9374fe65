// A user's list with and without the defence.

import { h } from "../dom.js";
import { decimal, rating, signed } from "../format.js";
import { badge, card, empty, itemLink, objectiveChoice, table } from "../parts.js";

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
