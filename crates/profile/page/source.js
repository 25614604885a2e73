// The program's source with cycles beside each line, or a model's nodes.

import { activate, byId, make, phaseBar } from "#dom";
import { grouped, share } from "#format";
import { follow, onDevice, pick, picked, profile, report } from "#model";

/** A longer file shows only the lines near those that cost cycles, and only so many of those are shown. */
const MOST_LINES = 1000;
const CONTEXT = [-2, -1, 0, 1, 2];

/** Just enough of Starlark and Rust to make a listing easy on the eye. */
const TOKENS =
  /("(?:[^"\\]|\\.)*")|((?:#(?![[!])|^\s*\/\/).*)|\b(def|for|in|if|elif|else|return|lambda|let|fn)\b/;
const TOKEN_CLASSES = ["", "string", "comment", "keyword"];

/** @param {string} code */
function highlighted(code) {
  const parts = code.split(TOKENS);
  return parts.flatMap((text, index) =>
    text ? [make("span", TOKEN_CLASSES[index % TOKEN_CLASSES.length], text)] : [],
  );
}

/** @param {Cycles} cycles */
function cost(cycles) {
  if (onDevice(cycles) === 0) return [make("span", "quiet", grouped(cycles.host)), "host", ""];
  const bar = phaseBar(cycles, onDevice(report.lines[0].cycles));
  return [grouped(onDevice(cycles)), share(onDevice(cycles), onDevice(report.cycles)), bar];
}

/** @type {Map<string, HTMLElement>} */
const rowOfPlace = new Map();

/**
 * @param {Line | undefined} line its cost, if it has any
 * @param {string} number
 * @param {import("#dom").Content[]} code
 */
function row(line, number, code) {
  const [cycles, part, bar] = line ? cost(line.cycles) : ["", "", ""];
  const element = make(
    "tr",
    "",
    make("td", "number", cycles),
    make("td", "number quiet", part),
    make("td", "", bar),
    make("td", "number quiet", number),
    make("td", "", ...code),
  );
  if (line) {
    activate(element, () => pick({ place: picked.place === line.place ? null : line.place }));
    rowOfPlace.set(line.place, element);
  }
  return element;
}

/**
 * @param {string} text
 * @param {Line[]} costs
 */
function listing(text, costs) {
  const lines = text.trimEnd().split(/\r?\n/);
  const costOf = new Map(costs.map((line) => [line.line, line]));
  /** @param {number} number */
  const shown = (number) =>
    lines.length <= MOST_LINES || CONTEXT.some((offset) => costOf.has(number + offset));
  return lines.flatMap((code, index) =>
    shown(index + 1) ? [row(costOf.get(index + 1), String(index + 1), highlighted(code))] : [],
  );
}

export function showSource() {
  const panel = byId("source");
  const costliest = report.lines.slice(0, MOST_LINES);
  for (const file of new Set(costliest.map((line) => line.file))) {
    const costs = costliest.filter((line) => line.file === file);
    const text = profile.sources.find((source) => source.file === file)?.text;
    const rows =
      text === undefined
        ? costs.map((line) =>
            row(line, "", [line.place, make("span", "comment", `  ${line.ops.join(", ")}`)]),
          )
        : listing(text, costs);
    const titles = ["cycles", "share", "", ""].map((title) => make("th", "number", title));
    const head = make("thead", "", make("tr", "", ...titles, make("th", "", file)));
    panel.append(make("table", "", head, make("tbody", "", ...rows)));
  }
  if (report.lines.length > MOST_LINES) {
    panel.append(
      make(
        "p",
        "quiet",
        `The ${grouped(MOST_LINES)} costliest of ${grouped(report.lines.length)} are shown.`,
      ),
    );
  }

  /** @param {HTMLElement | undefined} element */
  const reveal = (element) => {
    if (!element) return;
    const below = element.getBoundingClientRect().top - panel.getBoundingClientRect().top;
    if (below < 24 || below > panel.clientHeight - 24) panel.scrollTop += below - panel.clientHeight / 2;
  };
  reveal(rowOfPlace.get(costliest[0]?.place ?? ""));
  follow(() => {
    rowOfPlace.forEach((element, place) => element.classList.toggle("selected", place === picked.place));
    reveal(rowOfPlace.get(picked.place ?? ""));
  });
}
