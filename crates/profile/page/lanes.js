// Paints the tiles' phases as pixels. The cost is (supersteps + columns) × rows, whatever the zoom.

import { penOf, rgb } from "#dom";
import { byTile, isStream, picked, places, steps, superstepAt, timeline } from "#model";

/** How much colour is left to the lines that are not selected. */
const FADED = 0.25;

/**
 * The tile that a row stands for in a superstep: the busiest of those that share it, so that a lone slow tile
 * shows at any zoom.
 * @param {Superstep} run
 * @param {Viewport} view
 * @param {number} row
 * @param {number} rows
 */
export function tileOfRow(run, { firstTile, endTile }, row, rows) {
  const [exchange, compute] = [byTile(steps[run.step].exchange), byTile(run.compute)];
  const first = firstTile + Math.floor((row * (endTile - firstTile)) / rows);
  const end = firstTile + Math.floor(((row + 1) * (endTile - firstTile)) / rows);
  let best = first;
  for (let tile = first + 1; tile < end; tile++) {
    if (exchange[tile] + compute[tile] > exchange[best] + compute[best]) best = tile;
  }
  return best;
}

/** Which tiles the rows stand for. It outlasts zooming and panning in time. */
const rowTiles = { layout: "", /** @type {Map<string, Uint32Array>} */ known: new Map() };

/**
 * @param {Superstep} run
 * @param {Viewport} view
 * @param {number} rows
 */
function tilesOfRows(run, view, rows) {
  const key = `${steps[run.step].exchange} ${run.compute}`;
  const tiles =
    rowTiles.known.get(key) ?? new Uint32Array(rows).map((_, row) => tileOfRow(run, view, row, rows));
  rowTiles.known.set(key, tiles);
  return tiles;
}

/** How much of each pixel some spans cover, kept as changes along a row so that a span of any length costs the same. */
class Coverage {
  /**
   * @param {number} columns
   * @param {number} rows
   */
  constructor(columns, rows) {
    this.columns = columns;
    this.rows = rows;
    this.cells = new Float32Array((columns + 2) * rows);
  }

  /**
   * @param {number} row
   * @param {number} left
   * @param {number} right
   */
  add(row, left, right) {
    if (left >= right) return;
    this.edge(row, left, 1);
    this.edge(row, right, -1);
  }

  /**
   * @param {number} row
   * @param {number} x
   * @param {number} change
   */
  edge(row, x, change) {
    const inside = x < 0 ? 0 : x > this.columns ? this.columns : x;
    const column = Math.floor(inside);
    this.cells[column * this.rows + row] += change * (1 - (inside - column));
    this.cells[(column + 1) * this.rows + row] += change * (inside - column);
  }

  /** The covered fraction of each pixel, column by column. */
  finish() {
    const { cells, rows } = this;
    for (let cell = rows; cell < cells.length; cell++) cells[cell] += cells[cell - rows];
    return cells;
  }
}

/**
 * @param {Viewport} view
 * @param {number} columns
 * @param {number} rows
 */
function cover(view, columns, rows) {
  const layout = `${view.firstTile} ${view.endTile} ${rows}`;
  if (layout !== rowTiles.layout) Object.assign(rowTiles, { layout, known: new Map() });
  const scale = columns / (view.end - view.start);
  const [exchanging, computing] = [new Coverage(columns, rows), new Coverage(columns, rows)];
  const [streaming, linking, selected] = Array.from({ length: 3 }, () => new Coverage(columns, 1));
  for (const run of timeline.slice(superstepAt(view.start), superstepAt(view.end) + 1)) {
    const step = steps[run.step];
    const left = (run.start - view.start) * scale;
    const right = left + run.cycles * scale;
    if (picked.place === null || picked.place === places[step.origin]) selected.add(0, left, right);
    if (isStream(step)) {
      streaming.add(0, left, right);
      continue;
    }
    const [exchange, compute, tiles] = [
      byTile(step.exchange),
      byTile(run.compute),
      tilesOfRows(run, view, rows),
    ];
    const released = left + (step.barrier + step.link.cycles) * scale;
    linking.add(0, released - step.link.cycles * scale, released);
    for (let row = 0; row < rows; row++) {
      const exchanged = released + exchange[tiles[row]] * scale;
      exchanging.add(row, released, exchanged);
      computing.add(row, exchanged, exchanged + compute[tiles[row]] * scale);
    }
  }
  return [exchanging, computing, streaming, linking, selected].map((coverage) => coverage.finish());
}

const picture = document.createElement("canvas");

/**
 * A picture of `view`. A pixel that spans several phases blends their colours.
 * @param {Viewport} view
 * @param {number} columns
 * @param {number} rows at most the number of tiles in view
 */
export function paintLanes(view, columns, rows) {
  const [exchanging, computing, streaming, linking, selected] = cover(view, columns, rows);
  const [sync, ...others] = ["sync", "exchange", "compute", "host", "link"].map(rgb);
  const [exchange, compute, host, link] = others.map((other) =>
    other.map((level, channel) => level - sync[channel]),
  );
  const image = new ImageData(columns, rows);
  const pixels = image.data;
  for (let column = 0; column < columns; column++) {
    const opacity = 255 * (FADED + (1 - FADED) * selected[column]);
    const [red, green, blue] = sync.map(
      (level, channel) => level + host[channel] * streaming[column] + link[channel] * linking[column],
    );
    for (let row = 0; row < rows; row++) {
      const exchanged = exchanging[column * rows + row];
      const computed = computing[column * rows + row];
      const pixel = 4 * (row * columns + column);
      pixels[pixel] = red + exchange[0] * exchanged + compute[0] * computed;
      pixels[pixel + 1] = green + exchange[1] * exchanged + compute[1] * computed;
      pixels[pixel + 2] = blue + exchange[2] * exchanged + compute[2] * computed;
      pixels[pixel + 3] = opacity;
    }
  }
  Object.assign(picture, { width: columns, height: rows });
  penOf(picture).putImageData(image, 0, 0);
  return picture;
}
