// What a user's view and an item's both show: rows of feedback with their labels, and incidents.

import { h } from "../dom.js";
import { moment, rating, whole } from "../format.js";
import { pager } from "../paging.js";
import { badge, card, table } from "../parts.js";
import { incidentsTable } from "./incidents.js";

const REASONS = {
  off_scale: "Off the scale",
  outlier: "Outlier",
  hijack: "Hijack",
  campaign: "Campaign",
  outgrown: "Outgrown",
  banned: "Banned",
};

export const labelOf = (row) => REASONS[row.reason] ?? "Trusted";

/** The first column is `[title, link(row)]`: a user's rows name items, and an item's name users. */
export function feedbackTable(label, [title, link], feedback) {
  const event = ({ type, repeats }) => (repeats > 1 ? `${type} × ${whole(repeats)}` : type);
  const columns = [
    [title, (row) => [link(row), row.explanation && h("small", row.explanation)]],
    ["When", (row) => moment(row.time), "number"],
    ["Gave", (row) => (row.type ? event(row) : rating(row.rating)), "number"],
    ["Label", (row) => badge(labelOf(row), row.reason ? "danger" : "defended"), "number"],
  ];
  return [table(label, columns, feedback.rows), pager(feedback)];
}

export function incidentsCard({ rows, total }) {
  const about = total > rows.length && `The newest ${rows.length} of ${whole(total)}.`;
  return total > 0 && card({ title: "Incidents", about }, incidentsTable(rows));
}
