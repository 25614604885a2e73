// Starts each panel.

import { showChip } from "#chip";
import { showMemory } from "#memory";
import { profile, refresh } from "#model";
import { showSource } from "#source";
import { showSummary } from "#summary";
import { showTables } from "#tables";
import { showTimeline } from "#timeline";

document.body.classList.toggle("memory-only", !profile.ran);
showSummary();
if (profile.ran) {
  showTimeline();
  showSource();
}
showChip();
showMemory();
showTables();

refresh();
addEventListener("resize", refresh);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);
document.body.classList.add("ready");
