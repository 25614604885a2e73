// The header: what ran, and the figures that matter most.

import { byId, keyed, make } from "#dom";
import { bytes, counted, duration, grouped, share } from "#format";
import { PHASES, onDevice, profile, report, target } from "#model";

/** @returns {[name: string, figure: string, note: string][]} */
function figures() {
  const { cycles, memory, imbalance } = report;
  const device = onDevice(cycles);
  /** @type {ReturnType<typeof figures>} */
  const list = [];
  if (profile.ran) {
    list.push(
      ["Cycles", grouped(cycles.total), duration(cycles.total / target.clock_ghz)],
      ["On the device", grouped(device), duration(device / target.clock_ghz)],
      ["Waiting", share(imbalance.waiting, device), "for slower tiles"],
      ["Exchanged", bytes(report.exchange_bytes), `in ${counted(report.supersteps, "superstep")}`],
    );
    if (target.ipus > 1)
      list.push(["Over IPU-Links", bytes(report.link_bytes), counted(cycles.link, "cycle")]);
  }
  const full = `${share(memory.max_tile_bytes, target.tile_bytes)} of ${bytes(target.tile_bytes)}`;
  return [...list, ["Fullest tile", bytes(memory.max_tile_bytes), full]];
}

function alertText() {
  const { tiles_over, fullest } = report.memory;
  if (tiles_over === 0)
    return profile.ran ? "" : "The program did not run, so this profile is of memory alone.";
  const excess = bytes(fullest.extent_bytes - target.tile_bytes);
  return `Out of memory on ${counted(tiles_over, "tile")}: tile ${fullest.tile} needs ${excess} more than it has.`;
}

export function showSummary() {
  document.title = `${report.program} · ipusim profile`;
  byId("program").textContent = report.program;
  const ipus = target.ipus > 1 ? [`${target.ipus} IPUs`] : [];
  const machine = [target.name, ...ipus, counted(target.tiles, "tile"), `${target.clock_ghz} GHz`];
  byId("target").textContent = machine.join(" · ");
  for (const [name, figure, note] of figures()) {
    byId("figures").append(
      make("div", "", make("dt", "", name), make("dd", "figure", figure), make("dd", "quiet", note)),
    );
  }
  /** @type {(colour: string, name: string, note: string) => void} */
  const addKey = (colour, name, note) =>
    byId("phases").append(make("li", "", keyed(colour, `${name} `, make("span", "quiet", note))));
  const { cycles } = report;
  for (const phase of PHASES) addKey(phase, phase, share(cycles[phase], onDevice(cycles)));
  if (cycles.link > 0) addKey("link", "IPU-Links", `${share(cycles.link, cycles.exchange)} of exchange`);
  addKey("host", "host streams", "");
  const text = alertText();
  Object.assign(byId("alert"), { textContent: text, hidden: !text });
}
