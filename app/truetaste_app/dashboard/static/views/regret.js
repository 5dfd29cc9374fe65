// The regret chart: both models' estimates, the incidents, and in the demo the truth.

import { chart, colour, legend, line, TIME_AXIS } from "../charts.js";
import { h } from "../dom.js";
import { amount, cumulative, date, decimal, sum } from "../format.js";
import { badge, card, empty, stat } from "../parts.js";
import { incidentMarks } from "./marks.js";

const MODELS = [
  ["TrueTaste", "regret", "defended"],
  ["Undefended", "undefended_regret", "undefended"],
];
/** The axis reaches this share of the rating scale a list, so that noise looks like no climb. */
const LEAST_HEIGHT = 0.01;

function band(times, { low, high }) {
  return {
    type: "scatter",
    mode: "none",
    x: [...times, ...times.toReversed()],
    y: [...high, ...low.toReversed()],
    fill: "toself",
    fillcolor: colour("defended", 0.2),
    hoverinfo: "skip",
  };
}

export function regretCard({ series, regret_interval: interval, scale, incidents, holdout, demo }) {
  const words = {
    title: ["Cumulative regret ", badge("estimate", "neutral")],
    about:
      "Rating lost against the best choice; lower is better. The robust model is the judge, and the band shows how unsure it is.",
  };
  const lists = sum(series.lists);
  if (!lists) {
    const help = [
      "Each list from ",
      h("code", "/v1/recommendations"),
      " is judged a second after it is served. To see a shop under attack, run ",
      h("code", "truetaste demo"),
      ".",
    ];
    return card(words, empty("No lists served in this period", help));
  }
  // Held-out users' lists are served but not judged.
  const judged =
    lists *
    (1 - (holdout?.holdout_lists / (holdout?.holdout_lists + holdout?.defended_lists) || 0));
  const figures = MODELS.map(([name, metric, tone]) => {
    const total = sum(series[metric]);
    const notes = [
      metric === "regret" && `${amount(interval.low.at(-1))} to ${amount(interval.high.at(-1))}`,
      demo
        ? `true regret: ${amount(sum(demo.truth[metric]))}`
        : `${decimal(total / judged, 3)} a list`,
    ];
    return stat(`${name}, estimated`, amount(total), notes.filter(Boolean).join("; "), tone);
  });
  const curves = (source, kind, style) =>
    MODELS.map(([name, metric, tone]) =>
      line(`${name}, ${kind}`, tone, source.times.map(date), cumulative(source[metric]), style),
    );
  const traces = [
    band(series.times.map(date), interval),
    ...curves(series, "estimated"),
    ...(demo ? curves(demo.truth, "true", { dash: "2px,3px" }) : []),
  ];
  const highest = Math.max(...traces.flatMap((trace) => trace.y));
  const [first, last] = [series.times[0], series.times.at(-1) + series.width];
  const marks = incidentMarks(incidents, first, last);
  const figure = {
    traces: [...traces, marks.trace],
    x: { ...TIME_AXIS, range: [date(first), date(last)] },
    y: { range: [0, Math.max(1.08 * highest, LEAST_HEIGHT * (scale[1] - scale[0]) * judged)] },
    layout: { ...marks.layout, margin: { t: 22, r: 24, b: 26, l: 4 } },
  };
  const totals = MODELS.map(([name, metric]) => `${name} ${amount(sum(series[metric]))}`);
  return card(
    words,
    h(
      "div.figures",
      figures,
      stat(
        "Exploration, estimated",
        amount(sum(series.exploration_cost)),
        "part of TrueTaste’s regret",
      ),
    ),
    chart(`Cumulative estimated regret: ${totals.join(", ")}`, figure, "tall"),
    legend(
      ...MODELS.map(([name, , tone]) => [`${name}, estimated`, tone, "solid"]),
      ["Likely range", "defended"],
      demo && ["True regret, known only in the demo", "neutral", "dotted"],
      marks.key,
    ),
  );
}
