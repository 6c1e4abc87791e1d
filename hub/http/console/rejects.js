// Rejects by cause. The server counts them; rows are fetched a page at a time.
import { address, get, post, refresh } from "./api.js";
import { allowDeletesButton, rerunButton, syncButton } from "./cycles.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { action, ask, chooser, empty, page, pager, pill, prose, recordLink, row, table, value, when } from "./parts.js";

async function dismiss(which) {
  const { dismissed } = await post("rejects/dismiss", which);
  refresh();
  return `${counted(dismissed, "reject")} set aside, until the row changes.`;
}

const WORD = String.raw`([\w:,.@-]+|'(?:[^']|'\\'')*')`;
const MERGE_COMMAND = new RegExp(String.raw`^[^]*run: navette merge ${WORD} ${WORD} ${WORD}$`);
const unquoted = (word) => (word.startsWith("'") ? word.slice(1, -1).replaceAll("'\\''", "'") : word);

/** The page where the reject can be settled, if there is one. A `duplicate` ends with the command that would. */
function mendLink({ reason, entity, message }) {
  if (reason === "conflict") return h("a.button", { href: address("conflicts", { entity, open: true }) }, "Decide");
  const [a, b] = message.match(MERGE_COMMAND)?.slice(2).map(unquoted) ?? [];
  return reason === "duplicate" && b && h("a.button", { href: address("compare", { entity, a, b }) }, "Compare");
}

function rejectRow(reject) {
  return row(
    reject.hub_id ? recordLink(reject.entity, reject.hub_id, reject.row) : value(reject.row),
    reject.field,
    value(reject.message),
    when(reject.since),
    h("div.actions", mendLink(reject), action("button", "Dismiss", () => dismiss({ ids: [reject.id] }))));
}

function dismissAllButton(cause, filter) {
  return action("button", "Dismiss all", async () => {
    const text = "These rows stay as they are and stop counting as drift. Each comes back if it changes and is rejected again.";
    return (await ask(`Dismiss ${counted(cause.count, "reject")}?`, "Dismiss", h("p", text))) && dismiss(filter);
  });
}

function causeCard(cause) {
  const { entity, system, direction, reason } = cause;
  const filter = { entity, system, direction, reason };
  const rows = table("rows.rejects", ["Row", "Field", "What happened", "Since", ""], cause.examples.map(rejectRow));
  const fetchPage = (paging) => get("rejects", { ...filter, ...paging });
  return h("section.card",
    h("header.bar",
      h("div.grow",
        h("h2", `${entity}, ${direction === "import" ? "from" : "to"} ${system} `, pill("warn", reason)),
        h("p.quiet", `${counted(cause.count, "row")}, first rejected `, when(cause.since))),
      reason === "mass-delete" ? allowDeletesButton(entity) : rerunButton(cause.since),
      dismissAllButton(cause, filter)),
    h("p.note", h("strong", "What to do. "), prose(cause.remedy)),
    rows,
    cause.count > cause.examples.length && h("div", pager(rows.querySelector("tbody"), cause.examples, fetchPage, rejectRow)));
}

export async function rejects({ outline, parameters }) {
  const causes = await get("rejects/causes", { entity: parameters.entity, system: parameters.system });
  const total = causes.reduce((sum, cause) => sum + cause.count, 0);
  const menu = (name, any, all) => chooser("rejects", parameters, name, [["", any], ...all.map((one) => [one.name])]);
  return page("Rejects", `${counted(total, "row")} cannot move. Mend a cause, and the next cycle takes its rows.`,
    [menu("entity", "All entities", outline.entities), menu("system", "All systems", outline.systems), syncButton()],
    causes.length ? causes.map(causeCard) : empty("No rejects", "Every row has reached every system."));
}
