// Elements, tables, tooltips and canvases. Text only ever becomes text nodes, so names cannot be markup.

/** @typedef {Node | string} Content */
/** @typedef {[number, number, number]} Rgb */

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Content[]} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * A label after a square of a colour from the style sheet.
 * @param {string} colourName
 * @param {Content[]} label
 */
export function keyed(colourName, ...label) {
  const swatch = make("i", "swatch");
  swatch.style.background = `var(--${colourName})`;
  return make("span", "", swatch, ...label);
}

/**
 * A bar split by phase, at its full width when the time on the device is `longest`.
 * @param {Cycles} cycles
 * @param {number} longest
 */
export function phaseBar({ compute, exchange, sync }, longest) {
  const bar = make("div", "phases");
  bar.title = `compute ${compute}, exchange ${exchange}, sync ${sync}`;
  for (const [phase, part] of Object.entries({ compute, exchange, sync }).filter(([, part]) => part > 0)) {
    const width = `${(100 * part) / longest}%`;
    Object.assign(bar.appendChild(make("i")).style, { width, background: `var(--${phase})` });
  }
  return bar;
}

/**
 * Makes a row answer to a click and to Enter.
 * @param {HTMLElement} row
 * @param {() => void} action
 */
export function activate(row, action) {
  row.tabIndex = 0;
  row.onclick = action;
  row.onkeydown = (event) => {
    if (event.key === "Enter") action();
  };
}

/**
 * @template Item
 * @typedef {[title: string, cell: (item: Item) => Content, className?: "number" | "quiet"]} Column
 */

const FIRST_ROWS = 200;

/**
 * A table. A long one shows its first rows, and a button for the rest.
 * @template Item
 * @param {Column<Item>[]} columns
 * @param {Item[]} items
 * @param {(item: Item) => void} [onPick]
 */
export function table(columns, items, onPick) {
  const body = make("tbody");
  /** @param {Item} item */
  const addRow = (item) => {
    const row = make("tr", "", ...columns.map(([, cell, className]) => make("td", className, cell(item))));
    if (onPick) activate(row, () => onPick(item));
    body.append(row);
  };
  items.slice(0, FIRST_ROWS).forEach(addRow);
  const head = make("tr", "", ...columns.map(([title, , className]) => make("th", className, title)));
  const whole = make("div", "", make("table", "", make("thead", "", head), body));
  if (items.length > FIRST_ROWS) {
    const more = whole.appendChild(make("button", "", `Show ${items.length - FIRST_ROWS} more`));
    more.onclick = () => {
      items.slice(FIRST_ROWS).forEach(addRow);
      more.remove();
    };
  }
  return whole;
}

/**
 * Buttons of which one is pressed, at first the first.
 * @param {HTMLElement} holder
 * @param {string[]} labels
 * @param {(index: number) => void} onChoice
 */
export function choices(holder, labels, onChoice) {
  const buttons = labels.map((label) => holder.appendChild(make("button", "", label)));
  /** @param {number} chosen */
  const choose = (chosen) => {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", String(index === chosen)));
    onChoice(chosen);
  };
  buttons.forEach((button, index) => (button.onclick = () => choose(index)));
  choose(0);
}

/** @typedef {{ title: string, subtitle: string, facts: [Content, string][] }} Tip */

/**
 * Shows what `describe` says of the point under the pointer.
 * @param {HTMLElement} element
 * @param {(x: number, y: number) => Tip | null} describe
 */
export function explainOnHover(element, describe) {
  const tooltip = byId("tooltip");
  element.addEventListener("pointerleave", () => (tooltip.hidden = true));
  element.addEventListener("pointermove", (event) => {
    const tip = event.buttons ? null : describe(event.offsetX, event.offsetY);
    tooltip.hidden = !tip;
    if (!tip) return;
    const rows = tip.facts.map(([name, value]) =>
      make("tr", "", make("td", "", name), make("td", "number", value)),
    );
    tooltip.replaceChildren(
      make("b", "", tip.title),
      make("p", "quiet", tip.subtitle),
      make("table", "", ...rows),
    );
    /** @type {(at: number, size: number, room: number) => string} */
    const beside = (at, size, room) => `${at + size + 32 < room ? at + 14 : Math.max(at - size - 14, 0)}px`;
    tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, innerWidth);
    tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, innerHeight);
  });
}

/**
 * A colour of the style sheet, which must be written there as `#rrggbb`.
 * @param {string} name
 */
export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

/**
 * @param {string} name
 * @returns {Rgb}
 */
export function rgb(name) {
  const packed = parseInt(colour(name).slice(1), 16);
  return [packed >> 16, (packed >> 8) & 255, packed & 255];
}

/** @param {HTMLCanvasElement} canvas */
export const penOf = (canvas) => /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

/**
 * Clears a canvas, and readies it for sharp drawing in CSS pixels.
 * @param {HTMLElement} element
 */
export function surface(element) {
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = penOf(canvas);
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${colour("sans")}`;
  pen.textBaseline = "middle";
  return { pen, width, height };
}
