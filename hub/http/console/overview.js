import { get } from "./api.js";
import { syncButton } from "./cycles.js";
import { h } from "./dom.js";
import { ago, counted, moment, number, span } from "./format.js";
import { hubMap } from "./map.js";
import { page, tile, tiles, value, when } from "./parts.js";
import { barPlot, durations, linePlot } from "./plot.js";

function verdict(status) {
  const failed = Object.values(status.systems).filter(({ ok }) => ok === false).length;
  const paused = Object.values(status.systems).filter((system) => system.paused).length;
  if (!status.last_cycle) return ["Not started", "No cycle has run yet", "idle"];
  if (failed) return ["Degraded", `${counted(failed, "system")} failed`, "bad"];
  if (status.drifting) return ["Drifting", "Past the alert's limit", "bad"];
  if (paused && !status.rejects) return ["Paused", `${counted(paused, "system")} left out`, "warn"];
  return status.ok ? ["In step", "As of the last cycle", "good"] : ["Needs care", "Some rows cannot move", "warn"];
}

/** The hub lists each cycle that ended unlike the one before, so between two entries nothing changed. */
function driftPoints(status, cycles) {
  const points = [];
  let troubleSince = null;
  for (const cycle of cycles) {
    const time = Date.parse(cycle.started);
    points.push([time, troubleSince ? (time - troubleSince) / 1000 : 0]);
    troubleSince = cycle.exit ? troubleSince ?? time : null;
    if (!cycle.exit) points.push([time, 0]);
  }
  // The present stretch is known exactly.
  const now = Math.max(Date.now(), points.at(-1)[0]);
  const from = Math.max(now - status.drift_seconds * 1000, points[0][0]);
  const atFrom = Math.max(0, status.drift_seconds - (now - from) / 1000);
  return [...points.filter(([time]) => time <= from + 1000 && (time < from || !troubleSince)), [from, atFrom], [now, status.drift_seconds]];
}

function plots(outline, status) {
  const cycles = [...status.cycles].reverse();
  return cycles.length > 0 && h("div.columns",
    linePlot("Drift", driftPoints(status, cycles), durations(span), { limit: outline.drift_limit_seconds }),
    barPlot("Rows per cycle", ["Imported", "Exported"], cycles.map((cycle) => [cycle.started, [cycle.imported, cycle.exported]])));
}

function oversharedNote({ entity, key, value: shared, rows }) {
  return h("p.note.warn", `${entity} ignores the ${key} `, h("strong", value(shared)), `, which ${number(rows)} rows share.`);
}

export async function overview({ outline, status }) {
  const causes = await get("rejects/causes");
  const [word, detail, tone] = verdict(status);
  const summary = `${counted(outline.entities.length, "entity", "entities")} across ${counted(outline.systems.length, "system")}`;
  return page("Overview", summary, syncButton(),
    tiles(
      tile("State", word, detail, tone),
      tile("Drift", span(Math.round(status.drift_seconds)), status.last_ok ? ["Last OK ", when(status.last_ok)] : "No clean cycle yet"),
      tile("Open rejects", number(status.rejects), causes.length ? counted(causes.length, "cause") : "Nothing is held back"),
      tile("Last cycle", status.last_cycle ? ago(status.last_cycle) : "Never", status.last_cycle && moment(status.last_cycle)),
    ),
    h("section.card", { "aria-label": "The hub and its systems" }, hubMap(outline, status, causes)),
    plots(outline, status),
    status.overshared.map(oversharedNote));
}
