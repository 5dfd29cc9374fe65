// The overview.

import { get } from "../api.js";
import { bars, chart, legend, line, scaleAxis, TIME_AXIS } from "../charts.js";
import { h } from "../dom.js";
import { amount, count, date, decimal, duration, NONE, percent, sum, whole } from "../format.js";
import { badge, card, choice, empty, heading, stat } from "../parts.js";
import { choices, isDemo } from "../state.js";
import { attackSentence } from "./attack.js";
import { attacksCard } from "./demo.js";
import { holdoutCard } from "./holdout.js";
import { openIncidentsCard } from "./incidents.js";
import { labelsCard } from "./labels.js";
import { regretCard } from "./regret.js";

const PERIODS = [
  [300, "5 min"],
  [3_600, "1 hour"],
  [86_400, "24 hours"],
  [30 * 86_400, "30 days"],
  [0, "All"],
];
const MOST_BARS = 45;

export const overviewView = {
  restSeconds: () => (Number(choices.seconds) === PERIODS[0][0] ? 1.5 : 5),

  async load() {
    const period = { seconds: choices.seconds };
    const [overview, demo] = await Promise.all([
      get("overview", period),
      isDemo && get("demo", period),
    ]);
    return { ...overview, demo };
  },

  render(data) {
    const { status, series, demo } = data;
    const held = [
      ["rating", status.ratings],
      ["event", status.events],
      ["user", status.users],
      ["item", status.items],
    ];
    const about = held.map(([noun, number]) => count(number, noun)).join(" · ");
    const coarse = coarsen(series);
    const age = Math.max(1, data.now - Date.parse(status.model_trained_at) / 1000);
    return [
      heading(
        "Overview",
        status.ratings ? `${about}. ${data.meaning}` : about,
        choice("seconds", "Period", PERIODS),
      ),
      attackSentence(data, age),
      h("div.grid.quarters", headlines(data, age)),
      h("div.grid.wide-left", regretCard(data), answersCard(coarse, data.scale)),
      demo && attacksCard(demo.attacks),
      h(
        "div.grid.thirds",
        openIncidentsCard(data.open_incidents),
        distrustCard(series),
        trafficCard(coarse),
      ),
      holdoutCard(data.holdout),
      labelsCard(data.labels),
    ];
  },
};

function headlines({ status, series }, age) {
  const [ours, theirs] = [sum(series.regret), sum(series.undefended_regret)];
  const reading = series.census.findLastIndex(Boolean);
  const distrusted = series.census_distrusted[reading] / series.census[reading];
  const lag = status.pending ? duration(status.learning_lag) : "None";
  return [
    stat(
      ["Regret avoided ", badge("estimate", "neutral")],
      theirs ? amount(theirs - ours) : NONE,
      "rating points, against the undefended model",
      theirs > ours ? "defended" : "",
    ),
    stat(
      "Ratings distrusted",
      percent(distrustedShares(series)[reading]),
      count(Math.round(distrusted) || 0, "rating"),
    ),
    stat("Learning lag", lag, `${count(status.pending, "row")} waiting to be learnt`),
    stat(
      "Model age",
      duration(age),
      `version ${status.model_version}, fitted in ${duration(status.refit_seconds)}`,
    ),
  ];
}

function answersCard(series, scale) {
  const title = ["What lists really earned ", badge("measured", "accent")];
  const about = "Raw feedback on recommended items; no model involved.";
  const [lists, ratings, stars, clicks] = [
    "lists",
    "answered_ratings",
    "answered_rating_sum",
    "answered_clicks",
  ].map((metric) => sum(series[metric]));
  if (!ratings && !clicks) {
    const help = [
      "Send a list’s ",
      h("code", "recommendation_id"),
      " back with the ratings and events that it earns.",
    ];
    return card({ title, about }, empty("No answers to lists in this period", help));
  }
  const trend = (name, above, below, y) => {
    const trace = line(
      name,
      "accent",
      series.times.map(date),
      ratios(series[above], series[below]),
    );
    return [
      legend([name, "accent", "solid"]),
      chart(
        `${name} over time`,
        { traces: [trace], x: TIME_AXIS, y: { nticks: 4, ...y } },
        "short",
      ),
    ];
  };
  return card(
    { title, about },
    h(
      "div.figures",
      stat("Mean rating", decimal(stars / ratings), `from ${count(ratings, "rating")}`),
      stat("Clicks per list", decimal(clicks / lists), `from ${count(clicks, "click")}`),
    ),
    h(
      "div.trends",
      ratings > 0 &&
        trend("Mean rating", "answered_rating_sum", "answered_ratings", scaleAxis(scale)),
      clicks > 0 && trend("Clicks per list", "answered_clicks", "lists"),
    ),
  );
}

function distrustCard(series) {
  const words = {
    title: "Share distrusted",
    about: "Of all stored ratings. They stay on record, and move nothing.",
  };
  const shares = distrustedShares(series);
  if (!shares.some(Number.isFinite)) {
    return card(
      words,
      empty(
        "No ratings yet",
        "Post them to ",
        h("code", "/v1/ratings"),
        ", or run ",
        h("code", "truetaste import"),
        ".",
      ),
    );
  }
  const trace = line("Distrusted", "danger", series.times.map(date), shares, {
    format: ".2%",
    filled: true,
  });
  const y = { tickformat: ".2~%", range: [0, Math.max(0.01, 1.1 * Math.max(...shares))] };
  return card(
    words,
    chart("The share of ratings distrusted over time", { traces: [trace], x: TIME_AXIS, y }),
  );
}

function trafficCard(series) {
  const words = {
    title: "Traffic",
    about: `Lists served and feedback taken. A bar is ${duration(series.width)}.`,
  };
  const kinds = [
    ["lists", "list", "accent"],
    ["ratings", "rating", "defended"],
    ["events", "event", "faint"],
  ];
  if (!kinds.some(([metric]) => sum(series[metric]))) {
    return card(
      words,
      empty("No traffic in this period", "Imported files do not count as traffic."),
    );
  }
  // Each on a scale of its own, so that a flood of one kind does not hide the others.
  const trend = ([metric, noun, tone], at) => {
    const [values, isLast] = [series[metric], at === kinds.length - 1];
    const label = `${count(sum(values), noun)} · peak ${whole(Math.max(...values))}`;
    const figure = {
      traces: [bars(metric, tone, series.times.map(date), values)],
      x: { ...TIME_AXIS, showticklabels: isLast, automargin: false },
      y: { visible: false },
      layout: { margin: { t: 0, r: 0, b: isLast ? 24 : 4, l: 0 } },
    };
    return [legend([label, tone]), chart(label, figure, isLast ? "spark.last" : "spark")];
  };
  return card(words, h("div.trends", kinds.map(trend)));
}

const ratios = (above, below) => above.map((value, at) => (below[at] ? value / below[at] : null));
const distrustedShares = (series) => ratios(series.census_distrusted, series.census_ratings);

/** The same sums in fewer, wider points, whose edges stay put as time passes. */
function coarsen({ width, times, ...metrics }) {
  const step = width * Math.max(2, Math.ceil(times.length / MOST_BARS));
  const bar = (time) => Math.floor(time / step) - Math.floor(times[0] / step);
  const coarse = { width: step, times: [...new Set(times.map((time) => time - (time % step)))] };
  for (const [metric, values] of Object.entries(metrics)) {
    coarse[metric] = coarse.times.map(() => 0);
    values.forEach((value, at) => (coarse[metric][bar(times[at])] += value));
  }
  return coarse;
}
