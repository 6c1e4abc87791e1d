// The hub among its systems, with the state of each flow.
import { address } from "./api.js";
import { h } from "./dom.js";
import { compact, counted } from "./format.js";
import { namedRow, pill, table } from "./parts.js";
import { arrow, withWires } from "./wires.js";

const DIRECTIONS = ["import", "export"];
const ENGINES = { sqlite: "SQLite", postgresql: "PostgreSQL", postgres: "PostgreSQL", odbc: "ODBC", kafka: "Kafka", http: "REST", https: "REST" };

function standingOf({ ok, paused }) {
  if (paused) return { tone: "idle", word: "Paused" };
  if (ok === null) return { tone: "idle", word: "Not run" };
  return ok ? { tone: "good", word: "Online" } : { tone: "bad", word: "Failed" };
}

function flowsOf(system, outline, causes) {
  return outline.entities.flatMap((entity) => {
    const binding = entity.systems.find(({ name }) => name === system);
    return DIRECTIONS.filter((direction) => binding?.[direction]).map((direction) => ({
      entity: entity.name,
      direction,
      rejects: causes
        .filter((cause) => cause.entity === entity.name && cause.system === system && cause.direction === direction)
        .reduce((sum, cause) => sum + cause.count, 0),
    }));
  });
}

function flowCell(system, standing, flow) {
  if (!flow) return h("span.quiet", "—");
  if (!flow.rejects) return standing.tone === "good" ? pill("good", "In step") : pill("idle", "Waiting");
  return h("a.pill.warn", { href: address("rejects", { entity: flow.entity, system }) }, `${compact(flow.rejects)} rejected`);
}

function systemNode({ name, scheme }, state, flows) {
  const standing = standingOf(state);
  const rows = [...new Set(flows.map((flow) => flow.entity))].map((entity) =>
    namedRow(entity, ...DIRECTIONS.map((direction) =>
      flowCell(name, standing, flows.find((flow) => flow.entity === entity && flow.direction === direction)))));
  const toneOf = (some) => (standing.tone === "good" && some.some((flow) => flow.rejects) ? "warn" : standing.tone);
  const card = h("section.card.system",
    h("header.bar", h("h3", name), h("span.quiet.engine", ENGINES[scheme] ?? scheme), pill(standing.tone, standing.word)),
    state.error && h("p.note.bad", state.error),
    table("flows", ["Entity", "To the hub", "From the hub"], rows));
  const tones = DIRECTIONS.map((direction) => flows.filter((flow) => flow.direction === direction))
    .map((some) => some.length && toneOf(some));
  return { card, tones };
}

/** Two arrows side by side, which meet the hub's rim square on. */
function wiresOf(card, hub, [importTone, exportTone]) {
  const side = Math.sign(card.x - hub.x);
  const edge = (side < 0 ? card.right : card.left) - 6 * side;
  const radius = hub.right - hub.x + 14;
  const angle = Math.atan2((card.y - hub.y) * 0.6, edge - hub.x);
  const curve = (offset) => {
    const turn = angle + (side * offset) / radius;
    const around = (distance) => [hub.x + Math.cos(turn) * distance, hub.y + Math.sin(turn) * distance];
    return [[edge, card.y + offset], [edge - 40 * side, card.y + offset], around(radius + 36), around(radius)];
  };
  return [importTone && arrow(curve(-8), importTone), exportTone && arrow(curve(8).reverse(), exportTone)].filter(Boolean);
}

export function hubMap(outline, status, causes) {
  const nodes = outline.systems.map((system) =>
    systemNode(system, status.systems[system.name] ?? { ok: null }, flowsOf(system.name, outline, causes)));
  const half = Math.ceil(nodes.length / 2);
  const column = (some) => h("div.stack", some.map((node) => node.card));
  const hub = h("div.hub", h("strong", "Hub"), counted(outline.entities.length, "entity", "entities"));
  return withWires(h("div.drawing.map", column(nodes.slice(0, half)), hub, column(nodes.slice(half))), (box) =>
    nodes.map((node) => wiresOf(box(node.card), box(hub), node.tones)));
}
