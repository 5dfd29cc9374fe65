// The incidents' marks on a chart over time. Each names the largest attack near it, and opens it.

import { colour, plain } from "../charts.js";
import { count, date } from "../format.js";
import { address, shortened } from "../parts.js";
import { shortTitleOf, sizeOf, subjectOf, titleOf } from "./incidents.js";

/** Incidents closer than about this share one mark, so that labels never overlap. */
const MARK_SPACING_PX = 110;

/** The incidents come largest first, and each stands for some smaller `others` too. */
export function incidentMarks(incidents, first, last) {
  const spacing = (MARK_SPACING_PX / Math.min(0.75 * innerWidth, 600)) * (last - first);
  const marks = [];
  for (const incident of incidents) {
    const time = Math.min(Math.max(incident.found_at, first), last);
    const near = marks.find((mark) => Math.abs(mark.time - time) < spacing);
    if (near) near.others += 1 + incident.others;
    else marks.push({ ...incident, time, along: (time - first) / (last - first) });
  }
  return {
    trace: markTrace(marks),
    layout: { shapes: marks.map(markLine), annotations: marks.map(markLabel) },
    key: marks.length > 0 && ["Incident found; click to open it", "danger", "diamond"],
  };
}

function markTrace(marks) {
  const describe = (mark) =>
    [
      `${titleOf(mark)}, ${sizeOf(mark)}`,
      plain(shortened(subjectOf(mark), 50)),
      ...(mark.others ? [`and ${count(mark.others, "smaller incident")}`] : []),
    ].join("<br>");
  return {
    type: "scatter",
    mode: "markers",
    x: marks.map((mark) => date(mark.time)),
    y: marks.map(() => 0),
    text: marks.map(describe),
    customdata: marks.map((mark) => address("incidents", mark.id)),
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
function markLabel(mark) {
  return {
    text: shortTitleOf(mark) + (mark.others ? ` +${mark.others}` : ""),
    name: address("incidents", mark.id),
    captureevents: true,
    x: date(mark.time),
    xanchor: "center",
    xshift: mark.along > 0.9 ? -24 : mark.along < 0.1 ? 24 : 0, // clear of the chart's edges
    y: 1,
    yref: "paper",
    yanchor: "bottom",
    showarrow: false,
    font: { color: colour("danger") },
  };
}
