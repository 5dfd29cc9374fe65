// Sorting and paging for tables whose rows the service picks.

import { h } from "./dom.js";
import { decimal } from "./format.js";
import { choice } from "./parts.js";
import { choices, choose } from "./state.js";

/** A choice that changes which rows there are, and so starts again from the first page. */
export const filter = (name, label, options) => choice(name, label, options, { page: 1 });

/** A column's title that sorts by it: first as `order` says, "-" being descending, then back. */
export function sorter(title, order) {
  const name = order.replace("-", "");
  const direction = { [name]: "ascending", [`-${name}`]: "descending" }[choices.sort];
  const sort = { ascending: `-${name}`, descending: name }[direction] ?? order;
  const onclick = () => choose({ sort, page: 1 });
  return h(`button.sorter.${direction ?? ""}`, { onclick, "aria-description": direction }, title);
}

export function pager({ page, size, total }) {
  const last = Math.ceil(total / size);
  if (last < 2) return null;
  const button = (text, target) => {
    const isOffered = target !== page && target >= 1 && target <= last;
    const onclick = (event) => isOffered && turnTo(target, event.target.closest(".card"));
    return h("button", { onclick, "aria-disabled": !isOffered }, text);
  };
  const [from, to, all] = [(page - 1) * size + 1, Math.min(page * size, total), total].map(
    (number) => decimal(number, 0),
  );
  return h(
    "nav.pager.row",
    { "aria-label": "Pages" },
    h("span.muted", `${from}–${to} of ${all}`),
    h(
      "div.row",
      button("First", 1),
      button("Previous", page - 1),
      button("Next", page + 1),
      button("Last", last),
    ),
  );
}

function turnTo(page, card) {
  choose({ page });
  if (card.getBoundingClientRect().top < 0) card.scrollIntoView();
}
