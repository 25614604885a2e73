// Uses the page as a reader would. `tests/views/page.rs` adds it to a page, and checks what it leaves in `data-seen`.

/** @type {string[]} */
const errors = [];
addEventListener("error", (event) => errors.push(event.message));
addEventListener("securitypolicyviolation", (event) => errors.push(`blocked ${event.blockedURI}`));
// Under Chromium's virtual time, frames come late or never.
window.requestAnimationFrame = (draw) => setTimeout(draw);

const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
/** @param {string} selector */
const texts = (selector) => all(selector).map(({ innerText }) => innerText.replace(/\s+/g, " ").trim());

/**
 * Sends an event to a canvas, at a fraction of its width and height.
 * @param {string} id
 * @param {string} type
 * @param {[number, number]} at
 * @param {WheelEventInit} details
 */
async function send(id, type, [across, down], details = {}) {
  const [canvas] = all(`#${id}`);
  const { left, top, width, height } = canvas.getBoundingClientRect();
  const where = { clientX: left + across * width, clientY: top + down * height };
  canvas.dispatchEvent(new WheelEvent(type, { ...where, ...details, bubbles: true }));
  await pause();
}

/**
 * The phase whose colour the timeline has, at a fraction of its width and height.
 * @param {[number, number]} at
 */
function phaseAt([across, down]) {
  const canvas = /** @type {HTMLCanvasElement} */ (all("#timeline")[0]);
  const pixel =
    canvas.getContext("2d")?.getImageData(across * canvas.width, down * canvas.height, 1, 1).data ?? [];
  const shown = `#${[...pixel]
    .slice(0, 3)
    .map((level) => level.toString(16).padStart(2, "0"))
    .join("")}`;
  const style = getComputedStyle(document.body);
  return ["compute", "exchange", "sync", "host"].find(
    (phase) => style.getPropertyValue(`--${phase}`) === shown,
  );
}

/** @param {Record<string, unknown>} seen */
async function readTimeline(seen) {
  seen.firstView = texts("#timeline-range")[0];
  await send("timeline", "dblclick", [0.035, 0.5]);
  for (let turn = 0; turn < 12; turn++)
    await send("timeline", "wheel", [0.5, 0], { deltaY: -200, shiftKey: true });
  seen.zoomedView = texts("#timeline-range")[0];
  // Now three tiles are in view. A key press brings in the next ones.
  for (let press = 0; press < 2; press++) {
    all("#timeline")[0].dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowDown" }));
    await pause();
  }
  seen.phases = [0.2, 0.55, 0.9].map((down) =>
    [0.07, 0.25, 0.8].map((across) => phaseAt([across, down])).join(" "),
  );
  await send("timeline", "pointermove", [0.8, 0.55]);
  seen.hover = texts("#tooltip")[0];
  seen.source = texts("#source tbody tr");
  all("#source tr[tabindex]")[1].click();
  seen.chipAfterLineClick = texts("#chip-caption, #chip-high");
}

async function readPage() {
  while (!document.body?.classList.contains("ready") && errors.length === 0) await pause();
  /** @type {Record<string, unknown>} */
  const seen = {
    errors,
    program: texts("#program")[0],
    alert: texts("#alert")[0],
    figures: texts("#figures > div"),
  };
  try {
    seen.contents = texts("#contents tbody tr");
    if (!document.body.classList.contains("memory-only")) await readTimeline(seen);
    await send("chip", "click", [0.5, 0.5]);
    await send("memory", "click", [0.12, 0.5]);
    seen.contentsAfterClicks = texts("#contents-caption, #contents tbody tr");
    seen.tabs = all("#tabs button").map((tab) => {
      tab.click();
      return `${tab.innerText}: ${texts("#details tbody tr")[0]}`;
    });
  } catch (error) {
    errors.push(String(error));
  }
  seen.images = document.images.length;
  document.body.dataset.seen = btoa(String.fromCharCode(...new TextEncoder().encode(JSON.stringify(seen))));
}

readPage();
