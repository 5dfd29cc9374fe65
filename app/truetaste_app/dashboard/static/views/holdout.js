// The holdout's measured difference.

import { h } from "../dom.js";
import { count, decimal, NONE, percent, signed } from "../format.js";
import { badge, card, table } from "../parts.js";
import { isDemo } from "../state.js";

export function holdoutCard(holdout) {
  if (!holdout) {
    const about = [
      "To measure the defence without trusting any model, set ",
      h("code", isDemo ? "--holdout 0.3" : "TRUETASTE_HOLDOUT_SHARE=0.05"),
      ": that share of users is then served by the undefended model, and the difference shows here.",
    ];
    return card({ title: ["Holdout ", badge("off", "neutral")], about });
  }
  const about = `${percent(holdout.share, 1)} of users are served by the undefended model: ${count(holdout.holdout_lists, "list")} in this period, beside ${count(holdout.defended_lists, "defended list")}.`;
  const rows = [
    ["Mean rating", holdout.mean_rating],
    ["Clicks per list", holdout.clicks_per_list],
  ];
  const shown =
    (cell) =>
    ([, result]) =>
      result ? cell(result) : NONE;
  const columns = [
    ["Of recommended items", ([name, result]) => h("span.row", name, finding(result))],
    ["TrueTaste", shown((result) => decimal(result.defended, 3)), "number"],
    ["Undefended", shown((result) => decimal(result.holdout, 3)), "number"],
    ["Difference", shown(difference), "number"],
  ];
  return card(
    { title: ["Holdout ", badge("measured", "accent")], about },
    table("Holdout", columns, rows),
  );
}

function difference({ defended, holdout, low, high }) {
  return [
    h("b", signed(defended - holdout, 3)),
    h("small", `95%: ${signed(low, 3)} to ${signed(high, 3)}`),
  ];
}

function finding(result) {
  if (!result) return badge("Too few answers", "neutral");
  if (result.low > 0) return badge("Defence is better", "defended");
  return result.high < 0
    ? badge("Defence is worse", "danger")
    : badge("No clear difference", "neutral");
}
