// The embedded profile, and the selection that the panels share.

import { byId } from "#dom";

/** @returns {Promise<PageData>} */
async function unpack() {
  const binary = atob(byId("data").textContent ?? "");
  const packed = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const gunzip = new DecompressionStream("gzip");
  const writer = gunzip.writable.getWriter();
  writer.write(packed);
  writer.close();
  const reader = gunzip.readable.pipeThrough(new TextDecoderStream()).getReader();
  let json = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) json += chunk.value;
  return JSON.parse(json);
}

export const { profile, report, places } = await unpack();
export const { target, steps } = profile;

/** @type {readonly Phase[]} */
export const PHASES = ["compute", "exchange", "sync"];

/**
 * Shares are of the time on the device, since host streams are slow enough to dwarf everything else.
 * @param {Cycles} cycles
 */
export const onDevice = ({ total, host }) => total - host;

/** @type {Map<SeriesId, Float64Array>} */
const expanded = new Map();

/**
 * Each tile's value in a series.
 * @param {SeriesId} id
 */
export function byTile(id) {
  const known = expanded.get(id);
  if (known) return known;
  const { values, counts } = profile.series[id];
  const all = new Float64Array(target.tiles);
  let tile = 0;
  counts.forEach((count, run) => all.fill(values[run], tile, (tile += count)));
  expanded.set(id, all);
  return all;
}

/** @param {Step} step */
export const isStream = (step) => step.kind === "stream_in" || step.kind === "stream_out";

/**
 * The position of the first largest value.
 * @param {ArrayLike<number>} values
 */
export function largest(values) {
  let best = 0;
  for (let index = 1; index < values.length; index++) if (values[index] > values[best]) best = index;
  return best;
}

/** The runs of steps that are on show. @type {Superstep[]} */
export let timeline = [];

/**
 * Shows the whole run, or else the run with its host streams cut out and the rest closed up.
 * @param {boolean} shown
 */
export function showStreams(shown) {
  let now = 0;
  const runs = profile.timeline.filter((run) => shown || !isStream(steps[run.step]));
  timeline = runs.map((run) => {
    now += run.cycles;
    return { ...run, start: now - run.cycles };
  });
}

/**
 * The position in the timeline of the last superstep to start by `cycle`, or else 0.
 * @param {number} cycle
 */
export function superstepAt(cycle) {
  let [low, high] = [0, timeline.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (timeline[middle].start <= cycle) low = middle;
    else high = middle;
  }
  return low;
}

/** @type {Picked} */
export const picked = { tile: report.memory.fullest.tile, place: null, step: null };

/** @type {(() => void)[]} */
const followers = [];

/** @param {Partial<Picked>} change */
export function pick(change) {
  Object.assign(picked, change);
  refresh();
}

/**
 * Calls `draw` at every refresh.
 * @param {() => void} draw
 */
export function follow(draw) {
  followers.push(draw);
}

export function refresh() {
  followers.forEach((draw) => draw());
}
