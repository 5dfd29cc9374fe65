// Numbers and times as people read them.

const UNITS = [
  ["d", 86_400],
  ["h", 3_600],
  ["min", 60],
  ["s", 1],
];
const CLOCK = { hourCycle: "h23" }; // as on the charts

export const NONE = "–";

export function decimal(value, digits = 2) {
  if (!Number.isFinite(value)) return NONE;
  const fixed = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString("en", { ...fixed, signDisplay: "negative" }).replace("-", "−");
}

export function whole(value) {
  if (Math.abs(value) < 1e6) return decimal(value, 0);
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
}

export const amount = (value) => (Math.abs(value) < 100 ? decimal(value, 1) : whole(value));
export const signed = (value, digits) => (value >= 0 ? "+" : "") + decimal(value, digits);
export const rating = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export function percent(share, digits = 1) {
  return Number.isFinite(share) ? `${decimal(100 * share, digits)}%` : NONE;
}

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.max(0, Math.round(1000 * seconds))}\u00a0ms`;
  const [unit, length] = UNITS.find(([, each]) => seconds >= 2 * each) ?? UNITS.at(-1);
  return `${Math.round(seconds / length)}\u00a0${unit}`;
}

export const date = (seconds) => new Date(1000 * seconds);

export function moment(seconds) {
  if (seconds == null) return "no time given";
  const when = date(seconds);
  if (when.toDateString() === new Date().toDateString()) return when.toLocaleTimeString([], CLOCK);
  return when.toLocaleString([], { dateStyle: "medium", timeStyle: "short", ...CLOCK });
}

export const sum = (values) => values.reduce((total, value) => total + value, 0);

export function cumulative(values) {
  let total = 0;
  return values.map((value) => (total += value));
}
