// The incidents' marks on a chart over time.

import { colour, plain } from "../charts.js";
import { date } from "../format.js";
import { shortened } from "../parts.js";
import { subjectOf, titleOf } from "./incidents.js";

/** Incidents closer than about this share one mark, so that labels never overlap. */
const MARK_SPACING_PX = 72;
const NAMED_IN_A_MARK = 5;

export function incidentMarks(incidents, first, last) {
  const spacing = (MARK_SPACING_PX / Math.min(innerWidth, 800)) * (last - first);
  const marks = marksOf(incidents, first, last, spacing);
  return {
    trace: markTrace(marks),
    layout: { shapes: marks.map(markLine), annotations: marks.map(markLabel) },
    key: marks.length > 0 && ["Incident found", "danger", "diamond"],
  };
}

function marksOf(incidents, first, last, spacing) {
  const marks = [];
  for (const incident of incidents.toSorted((one, other) => one.found_at - other.found_at)) {
    if (incident.found_at < first || incident.verdict === "genuine") continue;
    const time = Math.min(incident.found_at, last);
    if (time - marks.at(-1)?.time < spacing) marks.at(-1).incidents.push(incident);
    else marks.push({ time, incidents: [incident] });
  }
  return marks;
}

function markTrace(marks) {
  const describe = (incident) =>
    plain(`${titleOf(incident)}: ${shortened(subjectOf(incident), 50)}`);
  return {
    type: "scatter",
    mode: "markers",
    x: marks.map((mark) => date(mark.time)),
    y: marks.map(() => 0),
    text: marks.map((mark) => mark.incidents.slice(0, NAMED_IN_A_MARK).map(describe).join("<br>")),
    hovertemplate: "%{text}<extra></extra>",
    cliponaxis: false,
    marker: {
      symbol: "diamond",
      size: 10,
      color: colour("danger"),
      line: { color: colour("surface"), width: 1.5 },
    },
  };
}

function markLine({ time }) {
  const place = { x0: date(time), x1: date(time), yref: "paper", y0: 0, y1: 1 };
  return {
    type: "line",
    layer: "below",
    ...place,
    line: { color: colour("danger", 0.3), width: 1 },
  };
}

/** Above the plot, where no curve can cross it. */
function markLabel({ time, incidents: [first, ...others] }) {
  const text = others.length ? `${first.kind} +${others.length}` : first.kind;
  const place = { x: date(time), y: 1, yref: "paper", yanchor: "bottom" };
  return { text, ...place, showarrow: false, font: { color: colour("danger") } };
}
