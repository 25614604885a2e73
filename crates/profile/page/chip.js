// A map of the tiles, in order of their numbers, coloured by load, memory or exchange.

import { byId, choices, colour, explainOnHover, rgb, surface } from "#dom";
import { bytes, counted } from "#format";
import { byTile, follow, isStream, largest, pick, picked, places, profile, steps, target } from "#model";

const canvas = byId("chip");
const tilesPerIpu = target.tiles / target.ipus;

/**
 * Each tile's total over the steps of the selected line, or over all.
 * @param {(step: Step) => [SeriesId, number][]} terms series, each with a multiplier
 */
function summed(terms) {
  const sums = new Float64Array(target.tiles);
  const counts = steps.filter(
    (step) => !isStream(step) && (picked.place ?? places[step.origin]) === places[step.origin],
  );
  for (const [id, times] of counts.flatMap(terms)) {
    const values = byTile(id);
    for (let tile = 0; tile < sums.length; tile++) sums[tile] += values[tile] * times;
  }
  return sums;
}

/** @typedef {{ label: string, meaning: string, measure: () => Float64Array, write: (value: number) => string }} Mode */

/** @type {Mode} */
const MEMORY = {
  label: "Memory",
  meaning: "Most memory live",
  measure: () => byTile(profile.memory.peak),
  write: bytes,
};
/** @type {Mode[]} */
const MODES = [
  {
    label: "Load",
    meaning: "Compute and exchange",
    measure: () =>
      summed((step) => [
        [step.compute, 1],
        [step.exchange, step.runs],
      ]),
    write: (cycles) => counted(cycles, "cycle"),
  },
  MEMORY,
  {
    label: "Exchange",
    meaning: "Received",
    measure: () => summed((step) => [[step.received, step.runs]]),
    write: bytes,
  },
];

let mode = MEMORY;
let values = MEMORY.measure();

/** Each IPU is a grid about half as wide again as it is high, and the IPUs are a grid of those. */
function arrange() {
  const columns = Math.min(Math.round(Math.sqrt(tilesPerIpu * 1.44)), tilesPerIpu);
  const rows = Math.ceil(tilesPerIpu / columns);
  const ipusAcross = Math.ceil(Math.sqrt(target.ipus));
  const wide = ipusAcross * (columns + 1) - 1;
  const high = Math.ceil(target.ipus / ipusAcross) * (rows + 1) - 1;
  const exact = Math.min((canvas.clientWidth - 2) / wide, (canvas.clientHeight - 2) / high);
  const size = exact > 4 ? Math.floor(exact) : Math.max(exact, 0);
  const [left, top] = [(canvas.clientWidth - wide * size) >> 1, (canvas.clientHeight - high * size) >> 1];
  /** @param {number} tile */
  const corner = (tile) => {
    const [ipu, within] = [Math.floor(tile / tilesPerIpu), tile % tilesPerIpu];
    const column = (ipu % ipusAcross) * (columns + 1) + (within % columns);
    const row = Math.floor(ipu / ipusAcross) * (rows + 1) + Math.floor(within / columns);
    return [left + column * size, top + row * size];
  };
  return { size, corner };
}

/**
 * @param {number} x
 * @param {number} y
 * @returns {number} -1 if there is none
 */
function tileAt(x, y) {
  const { size, corner } = arrange();
  return values.findIndex((_, tile) => {
    const [left, top] = corner(tile);
    return x >= left && x < left + size && y >= top && y < top + size;
  });
}

function draw() {
  values = mode.measure();
  const { pen } = surface(canvas);
  const { size, corner } = arrange();
  const side = size - (size > 4 ? Math.ceil(size / 16) : 0);
  const [ramp, danger] = [["cold", "warm", "hot"].map(rgb), colour("danger")];
  const highest = Math.min(values[largest(values)], mode === MEMORY ? target.tile_bytes : Infinity);
  const extents = byTile(profile.memory.extent);
  values.forEach((value, tile) => {
    const heat = (2 * value) / Math.max(highest, 1);
    const [from, to, along] = heat < 1 ? [ramp[0], ramp[1], heat] : [ramp[1], ramp[2], heat - 1];
    const levels = from.map((level, channel) => Math.round(level + (to[channel] - level) * along));
    pen.fillStyle = mode === MEMORY && extents[tile] > target.tile_bytes ? danger : `rgb(${levels})`;
    const [left, top] = corner(tile);
    pen.beginPath();
    pen.roundRect(left, top, side, side, side / 6);
    pen.fill();
  });
  const [left, top] = corner(picked.tile);
  Object.assign(pen, { strokeStyle: colour("exchange"), lineWidth: 2 });
  pen.strokeRect(left, top, side, side);

  const where = picked.place === null || mode === MEMORY ? "" : ` at ${picked.place}`;
  byId("chip-caption").textContent = `${mode.meaning}${where}, by tile`;
  byId("chip-low").textContent = "0";
  byId("chip-high").textContent = mode.write(highest);
}

export function showChip() {
  const modes = profile.ran ? MODES : [MEMORY];
  choices(
    byId("chip-modes"),
    modes.map(({ label }) => label),
    (index) => {
      mode = modes[index];
      draw();
    },
  );
  follow(draw);
  explainOnHover(canvas, (x, y) => {
    const tile = tileAt(x, y);
    if (tile < 0) return null;
    const subtitle = target.ipus > 1 ? `on IPU ${Math.floor(tile / tilesPerIpu)}` : "";
    return { title: `Tile ${tile}`, subtitle, facts: [[mode.meaning, mode.write(values[tile])]] };
  });
  canvas.onclick = (event) => {
    const tile = tileAt(event.offsetX, event.offsetY);
    if (tile >= 0) pick({ tile, step: null });
  };
}
