// Numbers as the text report writes them.

const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} number */
export const grouped = (number) => grouping.format(number);

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @param {number} part
 * @param {number} whole
 */
export const share = (part, whole) => `${((100 * part) / Math.max(whole, 1)).toFixed(1)}%`;

/**
 * @param {number} amount
 * @param {number} ratio of each unit to the one before
 * @param {string[]} units
 */
function inUnits(amount, ratio, units) {
  const power = Math.max(
    units.findLastIndex((_, index) => amount >= ratio ** index),
    0,
  );
  return `${(amount / ratio ** power).toFixed(power > 0 ? 1 : 0)} ${units[power]}`;
}

/** @param {number} count */
export const bytes = (count) => inUnits(count, 1024, ["B", "KiB", "MiB", "GiB"]);

/** @param {number} nanoseconds */
export const duration = (nanoseconds) => inUnits(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);

/**
 * Round whole numbers from `low` to `high`, no more than about `most` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} most
 */
export function ticks(low, high, most) {
  const least = Math.max((high - low) / Math.max(most, 1), 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const gap = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const first = Math.max(Math.ceil(low / gap), 0);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, index) => (first + index) * gap);
}
