// Ways to a user or an item: the latest lists, and search.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, percent, whole } from "../format.js";
import { pager } from "../paging.js";
import { card, empty, heading, itemLink, shortened, table, tags, userLink } from "../parts.js";
import { choices } from "../state.js";

const ITEM_COLUMNS = [
  ["Item", (item) => [itemLink(item), h("small", shortened(item.item_id))]],
  ["Tags", (item) => tags(item.tags.map((tag) => shortened(tag, 24)))],
];

const noLists = (what) =>
  empty(`No ${what} lately`, "Use the search box to open any user or item.");

export const usersView = {
  restSeconds: () => 10,
  load: () => get("users"),

  render(users) {
    const columns = [
      ["User", (user) => userLink(user.user_id)],
      ["Ratings", (user) => whole(user.ratings), "number"],
      ["Events", (user) => whole(user.events), "number"],
      [
        "Distrusted",
        (user) => h(user.distrusted ? "span.shift.danger" : "span", whole(user.distrusted)),
        "number",
      ],
      ["Trust", (user) => percent(user.trust, 0), "number"],
    ];
    return [
      heading(
        "Users",
        "Lately served, with the most distrusted feedback first. Search for any other.",
      ),
      card({}, users.length ? table("Users", columns, users) : noLists("known user was served")),
    ];
  },
};

export const itemsView = {
  restSeconds: () => 10,
  load: () => get("items"),

  render({ items, lists }) {
    const columns = [
      ...ITEM_COLUMNS,
      [`In the last ${count(lists, "list")}`, (item) => percent(item.lists / lists, 0), "number"],
    ];
    return [
      heading("Items", "The most recommended lately. Search for any other."),
      card({}, items.length ? table("Items", columns, items) : noLists("item was recommended")),
    ];
  },
};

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
            ? table("Items", ITEM_COLUMNS, items.rows)
            : empty("No such item", "Items are found by the words of their id, title and tags."),
          pager(items),
        ),
      ),
    ];
  },
};
