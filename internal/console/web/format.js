const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const digits = n => String(Number(n.toPrecision(3)));

export const count = n => whole.format(n);
export const compact = n => short.format(n);
export const plural = (n, one, many = one + "s") => `${count(n)} ${n === 1 ? one : many}`;
export const rate = n => n == null ? "–" : compact(Math.round(n * 10) / 10) + "/s";

function scaled(n, step, units) {
  let unit = 0;
  for (; n >= 999.5 && unit < units.length - 1; unit++) n /= step;
  return `${digits(n)} ${units[unit]}`;
}

export const size = bytes => scaled(bytes, 1000, ["B", "kB", "MB", "GB", "TB"]);
export const latency = ns => ns === 0 ? "0" : scaled(ns, 1000, ["ns", "µs", "ms", "s"]);

// duration gives the two largest units, as in "3h 20m".
export function duration(ms) {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  const s = Math.floor(ms / 1000);
  const parts = [[Math.floor(s / 86400), "d"], [Math.floor(s / 3600) % 24, "h"], [Math.floor(s / 60) % 60, "m"], [s % 60, "s"]];
  const first = parts.findIndex(([n]) => n > 0);
  return parts.slice(first, first + 2).filter(([n]) => n > 0).map(part => part.join("")).join(" ");
}

export const clock = ms => new Date(ms).toLocaleTimeString("en-GB");

export function moment(ms) {
  const date = new Date(ms);
  if (isNaN(date)) return "";
  const today = date.toDateString() === new Date().toDateString();
  return today ? clock(ms) : `${date.toLocaleDateString("en-GB", { dateStyle: "medium" })} ${clock(ms)}`;
}

// addedAt reads the time in an entry's ID, unless its producer chose a small number.
export const addedAt = id => parseInt(id) > 1e11 ? moment(parseInt(id)) : "";

// pairs turns [a, 1, b, 2] into [[a, 1], [b, 2]].
export const pairs = flat => flat.flatMap((name, i) => i % 2 ? [] : [[name, flat[i + 1]]]);

export const parseInfo = text => Object.fromEntries(Array.from(text.matchAll(/^(\w+):(.*)$/gm), line => line.slice(1)));
