// The timeline of tiles against cycles: its axes, its details on hover, and zooming.

import { byId, choices, colour, explainOnHover, keyed, surface } from "#dom";
import { bytes, counted, grouped, ticks } from "#format";
import { paintLanes, tileOfRow } from "#lanes";
import { byTile, follow, isStream, pick, picked, places, profile, report } from "#model";
import { showStreams, steps, superstepAt, target, timeline } from "#model";

/** Room for the tiles' numbers, and for the cycles and the source lines above the lanes. */
const [LEFT, BAND_TOP, BAND_HEIGHT, TOP] = [40, 20, 22, 46];
const FEWEST_CYCLES = 16;

const canvas = byId("timeline");
/** @param {Superstep | undefined} run */
const endOf = (run) => (run ? run.start + run.cycles : 0);
const lastCycle = () => Math.max(endOf(timeline.at(-1)), FEWEST_CYCLES);

/** @type {Viewport} */
const view = { start: 0, end: FEWEST_CYCLES, firstTile: 0, endTile: target.tiles };
let streamsShown = false;

/** As last drawn. Asking the canvas each time would be slow. */
const lanes = { width: 1, height: 1 };
const tilesInView = () => view.endTile - view.firstTile;
const rowCount = () => Math.min(tilesInView(), lanes.height);
/** @param {number} x */
const cycleAt = (x) => view.start + ((x - LEFT) / lanes.width) * (view.end - view.start);
/** @param {number} cycle */
const xOf = (cycle) => LEFT + ((cycle - view.start) / (view.end - view.start)) * lanes.width;
/** @param {number} tile */
const yOf = (tile) => TOP + ((tile - view.firstTile) / tilesInView()) * lanes.height;
/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {number} origin */
const callOf = (origin) => `${profile.origins[origin].op}  ${places[origin]}`;

/**
 * Stretches of the timeline that come from one op on one source line.
 * @type {{ origin: number, start: number, end: number }[]}
 */
let stretches = [];

/**
 * Starts again from the whole timeline.
 * @param {boolean} withStreams
 */
function reset(withStreams) {
  streamsShown = withStreams;
  showStreams(withStreams);
  stretches = [];
  for (const run of timeline) {
    const [last, { origin }] = [stretches.at(-1), steps[run.step]];
    if (last && callOf(last.origin) === callOf(origin)) last.end = endOf(run);
    else stretches.push({ origin, start: run.start, end: endOf(run) });
  }
  look({ start: 0, end: lastCycle(), firstTile: 0, endTile: target.tiles });
}

/** @param {CanvasRenderingContext2D} pen */
function drawSourceLines(pen) {
  const [ink, rule, wash, accent, panel] = ["ink", "rule", "wash", "accent", "panel"].map(colour);
  pen.fillStyle = wash;
  pen.fillRect(LEFT, BAND_TOP, lanes.width, BAND_HEIGHT);
  for (const { origin, start, end } of stretches) {
    const [left, right] = [Math.max(xOf(start), LEFT), Math.min(xOf(end), LEFT + lanes.width)];
    const selected = places[origin] === picked.place;
    if (right <= left || (right - left < 3 && !selected)) continue;
    pen.fillStyle = selected ? accent : rule;
    pen.fillRect(left, BAND_TOP, selected ? Math.max(right - left, 1) : 1, BAND_HEIGHT);
    if (right - left < 24) continue;
    const [op, place] = [profile.origins[origin].op, places[origin]];
    const line = place.slice(Math.max(place.lastIndexOf(":"), place.lastIndexOf("/"), 0));
    const labels = [callOf(origin), `${op} ${line}`, op, line];
    pen.fillStyle = selected ? panel : ink;
    const label = labels.find((text) => pen.measureText(text).width < right - left - 8);
    pen.fillText(label ?? "", left + 5, BAND_TOP + BAND_HEIGHT / 2 + 1);
  }
}

/** @param {CanvasRenderingContext2D} pen */
function drawAxes(pen) {
  pen.fillStyle = colour("quiet");
  for (const cycle of ticks(view.start, view.end, lanes.width / 110)) {
    pen.fillRect(Math.round(xOf(cycle)), 4, 1, BAND_TOP - 6);
    const fits = xOf(cycle) + 5 + pen.measureText(grouped(cycle)).width < LEFT + lanes.width;
    if (fits) pen.fillText(grouped(cycle), xOf(cycle) + 5, 10);
  }
  pen.textAlign = "right";
  pen.fillText("cycle", LEFT - 8, 10);
  pen.fillText("tile", LEFT - 8, BAND_TOP + BAND_HEIGHT / 2 + 1);
  for (const tile of ticks(view.firstTile, view.endTile - 1, lanes.height / 22)) {
    pen.fillText(String(tile), LEFT - 8, clamp(yOf(tile + 0.5), TOP + 5, TOP + lanes.height - 5));
  }
  pen.fillStyle = colour("panel");
  const divided = lanes.height / tilesInView() >= 5 ? 1 : target.tiles / target.ipus;
  for (let tile = view.firstTile + 1; tile < view.endTile; tile++) {
    if (tile % divided === 0) pen.fillRect(LEFT, Math.round(yOf(tile)), lanes.width, 1);
  }
  if (picked.tile >= view.firstTile && picked.tile < view.endTile) {
    const y = yOf(picked.tile + 0.5);
    pen.fillStyle = colour("ink");
    pen.fill(new Path2D(`M ${LEFT - 6} ${y - 4} l 6 4 l -6 4 z`));
  }
}

function draw() {
  const { pen, width, height } = surface(canvas);
  Object.assign(lanes, { width: Math.max(width - LEFT, 1), height: Math.max(height - TOP, 1) });
  pen.imageSmoothingEnabled = false;
  pen.drawImage(paintLanes(view, lanes.width, rowCount()), LEFT, TOP, lanes.width, lanes.height);
  drawSourceLines(pen);
  drawAxes(pen);
  const notes = [
    `Cycles ${grouped(view.start)} to ${grouped(view.end)}${streamsShown ? "" : " on the device"}`,
  ];
  if (rowCount() < tilesInView()) notes.push("each row shows the busiest of its tiles");
  if (report.timeline_capped) {
    notes.push(
      `capped at the first ${grouped(report.timeline_supersteps)} of ${counted(report.supersteps, "superstep")}`,
    );
  }
  byId("timeline-range").textContent = notes.join(" · ");
}

let drawPending = false;

/**
 * Moves the view, as far as the run and the chip allow. Several moves in a frame cost one drawing.
 * @param {Partial<Viewport>} wanted
 */
function look(wanted) {
  const { start, end, firstTile, endTile } = { ...view, ...wanted };
  const cycles = clamp(end - start, FEWEST_CYCLES, lastCycle());
  const tiles = clamp(Math.round(endTile - firstTile), 1, target.tiles);
  view.start = clamp(start, 0, lastCycle() - cycles);
  view.end = view.start + cycles;
  view.firstTile = clamp(Math.round(firstTile), 0, target.tiles - tiles);
  view.endTile = view.firstTile + tiles;
  if (drawPending) return;
  drawPending = true;
  requestAnimationFrame(() => {
    drawPending = false;
    draw();
  });
}

/**
 * @param {number} factor above 1 to show more
 * @param {number} pivot the cycle that stays put
 */
function zoomCycles(factor, pivot = (view.start + view.end) / 2) {
  const allowed = Math.max(factor, FEWEST_CYCLES / (view.end - view.start));
  look({ start: pivot - (pivot - view.start) * allowed, end: pivot + (view.end - pivot) * allowed });
}

/**
 * @param {number} factor above 1 to show more
 * @param {number} y the height that stays put
 */
function zoomTiles(factor, y = TOP + lanes.height / 2) {
  const tiles = Math.max((factor > 1 ? Math.ceil : Math.floor)(tilesInView() * factor), 1);
  const firstTile = view.firstTile + clamp((y - TOP) / lanes.height, 0, 1) * (tilesInView() - tiles);
  look({ firstTile, endTile: firstTile + tiles });
}

/**
 * @param {Viewport} from
 * @param {number} x pixels to the right
 * @param {number} y pixels down
 */
function pan(from, x, y) {
  const cycles = (x / lanes.width) * (from.end - from.start);
  const tiles = (y / lanes.height) * (from.endTile - from.firstTile);
  const [start, end] = [from.start + cycles, from.end + cycles];
  look({ start, end, firstTile: from.firstTile + tiles, endTile: from.endTile + tiles });
}

/**
 * The superstep at a point, and the tile unless the point is above the lanes.
 * @param {number} x
 * @param {number} y
 */
function hit(x, y) {
  const run = timeline.at(superstepAt(cycleAt(x)));
  if (!run || x < LEFT) return null;
  const row = Math.min(Math.floor(((y - TOP) / lanes.height) * rowCount()), rowCount() - 1);
  return { run, step: steps[run.step], tile: row < 0 ? null : tileOfRow(run, view, row, rowCount()) };
}

/** @type {Parameters<typeof explainOnHover>[1]} */
function describe(x, y) {
  const found = hit(x, y);
  if (!found) return null;
  const { run, step, tile } = found;
  /** @type {import("#dom").Tip["facts"]} */
  const facts = [["superstep", counted(run.cycles, "cycle")]];
  if (isStream(step)) facts.push([keyed("host", "host"), grouped(run.cycles)]);
  else if (tile !== null) {
    const [exchange, compute] = [byTile(step.exchange)[tile], byTile(run.compute)[tile]];
    facts.push(
      [keyed("compute", "compute"), grouped(compute)],
      [keyed("exchange", "exchange"), grouped(exchange)],
      [keyed("sync", "sync"), grouped(run.cycles - step.link.cycles - exchange - compute)],
      ["received", bytes(byTile(step.received)[tile])],
    );
  }
  if (step.link.cycles > 0)
    facts.push([
      keyed("link", "IPU-Links"),
      `${bytes(step.link.bytes)} in ${counted(step.link.cycles, "cycle")}`,
    ]);
  for (const { codelet, count } of step.vertices) facts.push([codelet, `× ${grouped(count)} in all`]);
  const title = tile === null ? step.name : `${step.name} on tile ${tile}`;
  return { title, subtitle: `${profile.origins[step.origin].op} at ${places[step.origin]}`, facts };
}

function listenToPointer() {
  /** @type {{ x: number, y: number, from: Viewport, moved: boolean } | null} */
  let drag = null;
  canvas.onpointerdown = (event) =>
    (drag = { x: event.clientX, y: event.clientY, from: { ...view }, moved: false });
  addEventListener("pointermove", (event) => {
    if (!drag || !event.buttons) return;
    drag.moved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 3;
    if (drag.moved) pan(drag.from, drag.x - event.clientX, drag.y - event.clientY);
  });
  addEventListener("click", (event) => {
    const found = event.target === canvas && !drag?.moved && hit(event.offsetX, event.offsetY);
    drag = null;
    if (!found) return;
    const place = places[found.step.origin];
    pick(
      found.tile === null
        ? { place: place === picked.place ? null : place }
        : { tile: found.tile, step: found.run.step },
    );
  });
  canvas.ondblclick = (event) => {
    const run = hit(event.offsetX, event.offsetY)?.run;
    if (run) look({ start: run.start - run.cycles / 20, end: endOf(run) + run.cycles / 20 });
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    // Browsers turn the wheel sideways while Shift is down.
    const factor = Math.exp(clamp(event.deltaY || event.deltaX, -200, 200) / 400);
    if (event.shiftKey || event.offsetX < LEFT) zoomTiles(factor, event.offsetY);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(view, event.deltaX, 0);
    else zoomCycles(factor, cycleAt(event.offsetX));
  };
}

/** @type {Record<string, () => void>} */
const KEYS = {
  "+": () => zoomCycles(1 / 2),
  "-": () => zoomCycles(2),
  "]": () => zoomTiles(1 / 2),
  "[": () => zoomTiles(2),
  ArrowLeft: () => pan(view, -lanes.width / 4, 0),
  ArrowRight: () => pan(view, lanes.width / 4, 0),
  ArrowUp: () => pan(view, 0, -lanes.height / 2),
  ArrowDown: () => pan(view, 0, lanes.height / 2),
};

export function showTimeline() {
  choices(byId("timeline-modes"), ["On the device", "With host streams"], (index) => reset(index === 1));
  follow(draw);
  explainOnHover(canvas, describe);
  listenToPointer();
  canvas.onkeydown = (event) => {
    if (!(event.key in KEYS) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    KEYS[event.key]();
  };
  byId("zoom-in").onclick = KEYS["+"];
  byId("zoom-out").onclick = KEYS["-"];
  byId("zoom-all").onclick = () => reset(streamsShown);
}
