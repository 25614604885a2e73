// The report's other tables, one to a tab.

import { byId, choices, phaseBar, table } from "#dom";
import { bytes, grouped, share } from "#format";
import { PHASES, onDevice, pick, report } from "#model";

/** @param {{ place: string }} item */
const pickLine = ({ place }) => pick({ place });

const imbalance = () =>
  table(
    [
      ["line", (step) => step.place],
      ["step", (step) => step.name],
      ["cycles waiting", (step) => grouped(step.waiting), "number"],
      ["busy tiles", (step) => grouped(step.busy_tiles), "number"],
      ["mean busy", (step) => grouped(step.mean_busy), "number"],
      ["slowest", (step) => grouped(step.slowest_busy), "number"],
      ["on tile", (step) => String(step.slowest_tile), "number"],
    ],
    report.imbalance.steps,
    (step) => pick({ place: step.place, tile: step.slowest_tile, step: null }),
  );

const copies = () =>
  table(
    [
      ["line", (copy) => copy.place],
      ["op", (copy) => copy.op],
      ["variable", (copy) => copy.variable],
      ["field", (copy) => copy.field],
      ["cause", (copy) => copy.cause.replace("_", " ")],
      ["size", (copy) => bytes(copy.bytes), "number"],
      ["cycles", (copy) => grouped(copy.cycles), "number"],
    ],
    report.copies,
    pickLine,
  );

/** @type {(phase: Phase) => import("#dom").Column<{ cycles: Cycles }>} */
const phaseColumn = (phase) => [phase, (op) => grouped(op.cycles[phase]), "number"];

const deviceOps = report.ops.filter((op) => onDevice(op.cycles) > 0);

const ops = () =>
  table(
    [
      ["op", (op) => op.name],
      ["cycles", (op) => grouped(onDevice(op.cycles)), "number"],
      ["share", (op) => share(onDevice(op.cycles), onDevice(report.cycles)), "number"],
      ["", (op) => phaseBar(op.cycles, onDevice(report.ops[0].cycles))],
      ...PHASES.map(phaseColumn),
    ],
    deviceOps,
  );

const codelets = () =>
  table(
    [
      ["codelet", (codelet) => codelet.name],
      ["vertices run", (codelet) => grouped(codelet.vertices_run), "number"],
      ["vertex cycles", (codelet) => grouped(codelet.vertex_cycles), "number"],
      ["cycles are", (codelet) => (codelet.basis === "given" ? "given by cycles=" : "derived"), "quiet"],
    ],
    report.codelets,
  );

const plans = () =>
  table(
    [
      ["line", (plan) => plan.place],
      ["op", (plan) => plan.op],
      ["plan", (plan) => plan.text],
    ],
    report.plans,
    pickLine,
  );

export function showTables() {
  const tabs = [
    { label: "Imbalance", rows: report.imbalance.steps, build: imbalance },
    { label: "Inserted copies", rows: report.copies, build: copies },
    { label: "Ops", rows: deviceOps, build: ops },
    { label: "Codelets", rows: report.codelets, build: codelets },
    { label: "Plans", rows: report.plans, build: plans },
  ].filter(({ rows }) => rows.length > 0);
  byId("details-panel").hidden = tabs.length === 0;
  if (tabs.length === 0) return;
  const labels = tabs.map(({ label }) => label);
  choices(byId("tabs"), labels, (index) => byId("details").replaceChildren(tabs[index].build()));
}
