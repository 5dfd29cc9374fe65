// Ways to a user or an item: browsing them all, and search.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, moment, percent, whole } from "../format.js";
import { pager, sorter } from "../paging.js";
import { card, empty, heading, itemLink, shortened, table, tags, userLink } from "../parts.js";
import { choices } from "../state.js";
import { statusBadge } from "./user.js";

const itemCell = (item) => [itemLink(item), item.title && h("small", shortened(item.item_id))];
const TAGS = [
  "Tags",
  (item) => item.tags.length > 0 && tags(item.tags.map((tag) => shortened(tag, 24))),
];

const tallyColumns = () => [
  [sorter("Ratings", "-ratings"), (row) => whole(row.ratings), "number"],
  [sorter("Events", "-events"), (row) => whole(row.events), "number"],
  [
    sorter("Distrusted", "-distrusted"),
    (row) => h(row.distrusted ? "span.shift.danger" : "span", whole(row.distrusted)),
    "number",
  ],
];

/** `noun` is singular; `columnsOf` is given the page of rows. */
function directory(title, noun, columnsOf, [path, command]) {
  const howToLoad = [
    "Post to ",
    h("code", path),
    ", or run ",
    h("code", command),
    ". To see a shop with data in it, run ",
    h("code", "truetaste demo"),
    ".",
  ];
  return {
    restSeconds: () => 10,
    load: () => get(`${noun}s`, { sort: choices.sort, page: choices.page }),
    render: (page) => [
      heading(title, count(page.total, noun)),
      page.total
        ? card({}, table(title, columnsOf(page), page.rows), pager(page))
        : card({}, empty(`No ${noun}s yet`, howToLoad)),
    ],
  };
}

const userColumns = () => [
  [sorter("User", "name"), (user) => [userLink(user.user_id), statusBadge(user)]],
  ...tallyColumns(),
  ["Trust", (user) => percent(user.trust, 0), "number"],
  [sorter("Last received", "-active"), (user) => moment(user.active), "number"],
];

const itemColumns = ({ lists }) => [
  [sorter("Item", "name"), itemCell],
  TAGS,
  ...tallyColumns(),
  [
    sorter(lists ? `In the last ${count(lists, "list")}` : "In lists", "-lists"),
    (item) => percent(item.lists / lists, 0),
    "number",
  ],
];

export const usersView = directory("Users", "user", userColumns, [
  "/v1/ratings",
  "truetaste import ratings FILE",
]);
export const itemsView = directory("Items", "item", itemColumns, [
  "/v1/items",
  "truetaste import items FILE",
]);

export const searchView = {
  restSeconds: () => 60,
  load: (text) => get("search", { text, page: choices.page }),

  render({ user_ids, items }, text) {
    const users = h(
      "div.row",
      user_ids.map((id) => userLink(id, "a.chip")),
    );
    return [
      heading("Search", ["The best matches for “", h("bdi", text), "”"]),
      h(
        "div.grid.halves",
        card(
          { title: "Users" },
          user_ids.length
            ? users
            : empty("No such user", "Users are found by the start of their id; case matters."),
        ),
        card(
          { title: "Items" },
          items.total
            ? table("Items", [["Item", itemCell], TAGS], items.rows)
            : empty("No such item", "Items are found by the words of their id, title and tags."),
          pager(items),
        ),
      ),
    ];
  },
};
