// Figures for people. One that could not be learnt is a dash, which is not the same as zero.

const UNKNOWN = "–";

// Each unit has its size in the one before.
function inUnits(units) {
  return (value) => {
    if (value == null) return UNKNOWN;
    let amount = value;
    let chosen = 0;
    while (chosen + 1 < units.length && amount >= Math.min(units[chosen + 1][1], 1000) - 0.5) {
      amount /= units[++chosen][1];
    }
    return `${amount.toFixed(chosen > 0 && amount < 9.95 ? 1 : 0)} ${units[chosen][0]}`;
  };
}

export const size = inUnits(["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((name) => [name, 1024]));

export const microseconds = inUnits([
  ["µs", 1],
  ["ms", 1000],
  ["s", 1000],
]);

export const milliseconds = inUnits([
  ["ms", 1],
  ["s", 1000],
  ["min", 60],
  ["h", 60],
  ["days", 24],
]);

export const count = (value) => value?.toLocaleString("en") ?? UNKNOWN;

export const counted = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

export const moment = (timeMs) =>
  new Date(timeMs).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
