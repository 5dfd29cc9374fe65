// Charts. A view describes one with `chart`; `drawCharts` then hands it to Plotly.

import { h } from "./dom.js";

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false };
/** Plotly answers a hover up to 50 ms late, and throws if its chart is gone by then. */
const PURGE_DELAY_MS = 500;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** One-line ticks for charts that reach up to now. Older ones keep Plotly's, which add the date. */
const RECENT_TICKS = [
  { dtickrange: [null, 999], value: "%H:%M:%S.%L" },
  { dtickrange: [999, 59_000], value: "%H:%M:%S" },
  { dtickrange: [59_000, 7 * HOUR_MS], value: "%H:%M" },
  { dtickrange: [7 * HOUR_MS, 23 * HOUR_MS], value: "%a %H:%M" },
  { dtickrange: [23 * HOUR_MS, 25 * DAY_MS], value: "%b %-d" },
  { dtickrange: [25 * DAY_MS, null], value: "%b %Y" },
];

const drawn = new Map();

/** A figure is `{traces, x, y, layout}`; the label says in words what the picture shows. */
export function chart(label, figure, size = "") {
  return h(`div.chart.${size}`, { role: "img", "aria-label": label, figure });
}

/** Plotly reads its labels as HTML, so any text of a user's must pass through here. */
export function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** One of the page's colours as it is in the current theme. */
export function colour(name, opacity = 1) {
  const probe = document.body.appendChild(h("i"));
  probe.style.color = `var(--${name})`;
  const channels = getComputedStyle(probe).color.match(/\d+/g).slice(0, 3);
  probe.remove();
  return `rgba(${channels},${opacity})`;
}

export function line(name, tone, x, y, { format = ",.2f", dash, filled } = {}) {
  return {
    name,
    x,
    y,
    type: "scatter",
    mode: y.filter(Number.isFinite).length > 1 ? "lines" : "markers",
    connectgaps: true,
    line: { color: colour(tone), width: dash ? 1.75 : 2.25, dash },
    fill: filled ? "tozeroy" : "none",
    fillcolor: colour(tone, 0.08),
    hovertemplate: `${name}: %{y:${format}}<extra></extra>`,
  };
}

export function bars(name, tone, x, y) {
  const hovertemplate = `${name}: %{y:,.4~r}<extra></extra>`;
  return { name, x, y, type: "bar", marker: { color: colour(tone) }, hovertemplate };
}

/** Each entry is `[name, tone, stroke]`; without a stroke it shows a swatch. */
export function legend(...entries) {
  const key = ([name, tone, stroke = ""]) => h(`span.${tone}.${stroke}`, name);
  return h("div.legend", entries.filter(Boolean).map(key));
}

export function drawCharts(root) {
  if (!window.Plotly) return;
  for (const element of drawn.keys()) {
    if (!element.isConnected) {
      setTimeout(() => Plotly.purge(element), PURGE_DELAY_MS);
      drawn.delete(element);
    }
  }
  for (const element of root.querySelectorAll(".chart")) {
    const layout = layoutOf(element);
    const likeness = JSON.stringify([element.figure.traces, layout]);
    if (drawn.get(element) !== likeness) {
      const isNew = !drawn.has(element);
      drawn.set(element, likeness);
      Plotly.react(element, structuredClone(element.figure.traces), layout, CONFIG);
      if (isNew) followLinks(element);
    }
  }
}

/** A point's `customdata`, and a label's `name`, is the address that a click on it opens. */
function followLinks(element) {
  const open = (address) => address && (location.hash = address);
  element.on("plotly_click", ({ points }) => open(points.find((at) => at.customdata)?.customdata));
  element.on("plotly_clickannotation", ({ annotation }) => open(annotation.name));
}

function layoutOf({ figure, clientWidth, clientHeight }) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 11.5 };
  const [text, muted, rule] = ["text", "muted", "line"].map((name) => colour(name));
  const isRecent =
    figure.x.type === "date" && figure.traces.some(({ x }) => Date.now() - x.at(-1) < DAY_MS);
  const axis = { fixedrange: true, automargin: true, zeroline: false, ticklabelstandoff: 6 };
  return structuredClone({
    width: clientWidth,
    height: clientHeight,
    margin: { t: 8, r: 12, b: 26, l: 4 },
    font: { ...font, color: muted },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    dragmode: false, // otherwise Plotly takes a swipe for its own, and the page does not scroll
    barmode: "stack",
    bargap: 0.18,
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("surface"), bordercolor: rule, font: { ...font, color: text } },
    xaxis: {
      ...axis,
      showgrid: false,
      linecolor: rule,
      tickangle: 0,
      nticks: Math.max(3, Math.floor(clientWidth / 105)),
      tickformatstops: isRecent ? RECENT_TICKS : [],
      spikecolor: colour("faint"),
      spikethickness: -1,
      spikedash: "solid",
      ...figure.x,
    },
    yaxis: { ...axis, gridcolor: rule, nticks: 6, rangemode: "tozero", ...figure.y },
    ...figure.layout,
  });
}

export const TIME_AXIS = { type: "date", hoverformat: "%b %-d %Y, %H:%M:%S" };

/** An axis that spans the rating scale, with room for marks at its ends. */
export function scaleAxis([low, high]) {
  const room = 0.06 * (high - low);
  return { range: [low - room, high + room] };
}
