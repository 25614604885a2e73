// The selected tile's live memory over the steps, and its contents in one of them.

import { byId, colour, explainOnHover, keyed, make, surface, table } from "#dom";
import { bytes, grouped, ticks } from "#format";
import { byTile, follow, largest, pick, picked, places, profile, steps, target } from "#model";

const [LEFT, TOP, BOTTOM] = [58, 8, 20];

const canvas = byId("memory");
const tileBox = /** @type {HTMLInputElement} */ (byId("tile"));
const { blocks, fixed } = profile.memory;
const stepCount = Math.max(steps.length, 1);

/** Those that tend to live longest come first, at the bottom of the chart. Each has a colour in the style sheet. */
const KNOWN_KINDS = ["overhead", "constant", "variable", "input", "temporary", "staging"];
const present = new Set(["overhead", ...blocks.map(({ kind }) => kind)]);
const kinds = [...new Set([...KNOWN_KINDS, ...present])].filter((kind) => present.has(kind));

/** @param {string} kind */
const colourOf = (kind) => (KNOWN_KINDS.includes(kind) ? kind : "quiet");

/**
 * Live bytes in each step: for each kind, and in all.
 * @param {number} tile
 */
function liveBytes(tile) {
  const layers = kinds.map(() => new Float64Array(stepCount + 1));
  for (const item of fixed) layers[0][0] += byTile(item.bytes)[tile];
  for (const block of blocks) {
    const [layer, size] = [layers[kinds.indexOf(block.kind)], byTile(block.bytes)[tile]];
    layer[block.live[0]] += size;
    layer[block.live[1] + 1] -= size;
  }
  for (const layer of layers) for (let step = 1; step < stepCount; step++) layer[step] += layer[step - 1];
  const totals = new Float64Array(stepCount).map((_, step) =>
    layers.reduce((sum, layer) => sum + layer[step], 0),
  );
  return { layers, totals };
}

let live = liveBytes(picked.tile);

/** @param {number} step */
const xOf = (step) => LEFT + (step / stepCount) * (canvas.clientWidth - LEFT);
/** @param {number} x */
const stepAt = (x) =>
  Math.min(Math.floor(((x - LEFT) / (canvas.clientWidth - LEFT)) * stepCount), stepCount - 1);

/** @param {number} chosen the step to mark */
function drawChart(chosen) {
  const { pen, width, height } = surface(canvas);
  const peak = live.totals[largest(live.totals)];
  // The tile's size is in view unless it would flatten the chart.
  const ceiling =
    1.08 * (peak > target.tile_bytes / 2 ? Math.max(peak, target.tile_bytes) : Math.max(peak, 1));
  /** @param {number} size */
  const yOf = (size) => TOP + (1 - size / ceiling) * (height - TOP - BOTTOM);

  pen.textAlign = "right";
  const unit = 1024 ** Math.floor(Math.log2(Math.max(ceiling / 4, 1)) / 10);
  for (const size of ticks(0, ceiling / unit, 7).map((tick) => tick * unit)) {
    pen.fillStyle = colour("rule");
    pen.fillRect(LEFT, Math.round(yOf(size)), width, 1);
    pen.fillStyle = colour("quiet");
    pen.fillText(bytes(size).replace(".0", ""), LEFT - 8, yOf(size));
  }
  pen.fillText("step", LEFT - 8, height - 6);
  pen.textAlign = "center";
  for (const step of ticks(0, stepCount - 1, width / 60))
    pen.fillText(String(step), xOf(step + 0.5), height - 6);

  // From the top layer down, each outline is filled over the one before.
  const tops = live.totals.slice();
  for (let kind = kinds.length - 1; kind >= 0; kind--) {
    pen.beginPath();
    pen.moveTo(LEFT, yOf(0));
    tops.forEach((top, step) => {
      pen.lineTo(xOf(step), yOf(top));
      pen.lineTo(xOf(step + 1), yOf(top));
      tops[step] -= live.layers[kind][step];
    });
    pen.lineTo(width, yOf(0));
    pen.fillStyle = colour(colourOf(kinds[kind]));
    pen.fill();
  }

  pen.fillStyle = colour("ink");
  pen.fillRect(Math.round(xOf(chosen + 0.5)), TOP, 1, yOf(0) - TOP);
  if (target.tile_bytes < ceiling) {
    const [label, y] = [`a tile holds ${bytes(target.tile_bytes)}`, Math.round(yOf(target.tile_bytes))];
    pen.fillStyle = colour("danger");
    pen.fillRect(LEFT, y, width, 1.5);
    pen.fillRect(LEFT, y, pen.measureText(label).width + 12, 17);
    Object.assign(pen, { fillStyle: colour("panel"), textAlign: "left" });
    pen.fillText(label, LEFT + 6, y + 9);
  }
}

/** @param {number} step */
function listContents(step) {
  const { tile } = picked;
  const held = blocks.filter(({ live: [first, last] }) => first <= step && step <= last);
  const items = [
    ...held.map((block) => ({ ...block, place: places[block.origin], at: byTile(block.address)[tile] })),
    ...fixed.map((item) => ({ ...item, kind: "overhead", place: "", at: 0 })),
  ].map((item) => ({ ...item, size: byTile(item.bytes)[tile] }));
  const largestFirst = items.filter(({ size }) => size > 0).sort((a, b) => b.size - a.size);
  const list = table(
    [
      ["name", (item) => keyed(colourOf(item.kind), item.name)],
      ["line", (item) => item.place, "quiet"],
      ["address", (item) => (item.at ? `0x${item.at.toString(16)}` : ""), "number"],
      ["bytes", (item) => grouped(item.size), "number"],
    ],
    largestFirst,
  );
  byId("contents").replaceChildren(list);
}

function draw() {
  live = liveBytes(picked.tile);
  const step = picked.step ?? largest(live.totals);
  drawChart(step);
  listContents(step);
  tileBox.value = String(picked.tile);
  const needed = bytes(byTile(profile.memory.extent)[picked.tile]);
  byId("memory-caption").textContent =
    `With gaps, tile ${picked.tile} needs ${needed} of ${bytes(target.tile_bytes)}`;
  const when = picked.step === null ? `at its peak, step ${step}` : `in step ${step}`;
  byId("contents-caption").textContent = `${bytes(live.totals[step])} live ${when}`;
}

export function showMemory() {
  byId("kinds").append(...kinds.map((kind) => make("li", "", keyed(colourOf(kind), kind))));
  follow(draw);
  tileBox.max = String(target.tiles - 1);
  tileBox.oninput = () => {
    if (tileBox.value && tileBox.validity.valid) pick({ tile: tileBox.valueAsNumber, step: null });
  };
  canvas.onclick = (event) => pick({ step: event.offsetX < LEFT ? null : stepAt(event.offsetX) });
  explainOnHover(canvas, (x) => {
    const index = stepAt(x);
    if (!(index in steps)) return null;
    /** @type {import("#dom").Tip["facts"]} */
    const facts = kinds.map((kind, layer) => [keyed(colourOf(kind), kind), bytes(live.layers[layer][index])]);
    facts.reverse().push(["live", bytes(live.totals[index])]);
    return { title: `Step ${index}: ${steps[index].name}`, subtitle: places[steps[index].origin], facts };
  });
}
