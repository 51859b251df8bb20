// Joins the panes: the pass that is shown, the choice that is followed, and the place, which the address keeps.

let stage = 0, choice = null;
const showRemoved = byId("show-removed");
const passes = new Passes(byId("passes"), showStage);
const graph = new Graph(byId("graph"), i => choose(choiceOf("dispatch", i), graph), savePlace);
const source = new Listing(byId("source"), row => row.line, i => choose(choiceOf("line", i + 1), source));
const ir = new Listing(byId("ir"), row => SIGNS[row.state], i => choose(choiceAt(ir.rows[i]), ir));

function choiceAt({ op }) {
  const launch = data.graph.findIndex(node => node.op === op);
  return launch >= 0 ? choiceOf("dispatch", launch) : op >= 0 ? choiceOf("op", op) : null;
}

function tell(remark) {
  const others = choice?.related.length > 1 ? `, and ${choice.related.length - 1} more` : "";
  const where = choice?.node && choice.kind !== "dispatch" ? ` runs in ${choice.node.name}${others}` : "";
  const subject = choice ? `${choice.label}${where}.` : remark ? "" : "Choose a line, an op or a dispatch to follow it.";
  byId("status").textContent = `${subject} ${remark ?? (choice && !ir.held.size ? "Nothing of it is in this IR." : "")}`;
  byId("clear").hidden = !choice;
  savePlace();
}

// The pane that the choice was made in stays where it is, and the others go to it.
function choose(chosen, from) {
  choice = chosen;
  const lines = (choice?.lines ?? []).filter(line => source.rows[line - 1]);
  source.hold(new Set(lines.map(line => source.rows[line - 1])));
  if (from !== source && lines.length) source.reveal(lines[0] - 1);
  graph.hold(choice);
  if (from === graph && !ir.rows.some(row => row.state !== REMOVED && choice.targets.includes(row.op))) loadStage(data.graphStage);
  ir.hold(heldRows(choice, ir.rows));
  if (choice && from !== ir) ir.reveal(leadingRow(choice, ir.rows, ir.held));
  tell();
}

function loadStage(index) {
  stage = clamp(index, 0, data.stages.length - 1);
  const rows = rowsOf(stage), count = state => `${rows.filter(row => row.state === state).length} ${STATES[state]}`;
  byId("stage").textContent = stage ? `After ${data.stages[stage].name}` : "Input";
  byId("counts").textContent = stage ? [1, 2, 3].map(count).join(", ") : "";
  passes.moveTo(stage);
  ir.show(showRemoved.checked ? rows : rows.filter(row => row.state !== REMOVED));
  ir.hold(heldRows(choice, ir.rows));
}

// Keeps the place: an op that is in view stays at its height, or else its nearest relative takes that. While a choice
// is in view, only its ops count.
function showStage(index) {
  const { top, cursor } = ir, followed = choice && !ir.held.size;
  const inView = ir.rows.slice(top, top + ir.rowsInView).map((row, above) => ({ ...row, above, isHeld: ir.held.has(row) }));
  const held = inView.filter(row => row.isHeld), rank = row => (row.above === cursor - top ? -1 : row.above);
  const anchors = (held.length ? held : inView).filter(row => row.op >= 0).sort((a, b) => rank(a) - rank(b));
  loadStage(index);
  const positions = new Map(ir.rows.map((row, i) => [row.op, i])), isThere = op => positions.has(op);
  const kept = anchors.find(row => isThere(row.op));
  if (followed || (held.length && !kept)) {
    ir.reveal(leadingRow(choice, ir.rows, ir.held), anchors[0]?.isHeld ? anchors[0].above : undefined);
  } else if (kept) {
    ir.reveal(positions.get(kept.op), kept.above);
  } else {
    const relativeOf = row => [...familyOf(row.op)].find(isThere), anchor = anchors.find(row => relativeOf(row) !== undefined);
    if (anchor) ir.reveal(positions.get(relativeOf(anchor)), anchor.above);
  }
  tell();
}

// With a choice, goes to the next pass that changes it. Without, goes to the next run of changed rows, in this pass or
// a later one.
function nextChange() {
  const isWanted = row => row.state && (!choice || ir.held.has(row));
  const nextRun = from => ir.rows.findIndex((row, i) => i > from && isWanted(row) && !(i && isWanted(ir.rows[i - 1])));
  let position = choice ? -1 : nextRun(ir.cursor);
  if (position < 0) {
    const next = nextChangingStage(stage, choice);
    if (next < 0) return tell(`No later pass changes ${choice ? "it" : "anything"}.`);
    loadStage(next);
    if (nextRun(-1) < 0) showRemoved.checked = true, loadStage(next); // All that it does is remove.
    position = nextRun(-1);
  }
  ir.reveal(position);
  tell();
}

const SCROLLED = ["source", "ir", "graph"];
let saving;

function savePlace() {
  cancelAnimationFrame(saving);
  saving = requestAnimationFrame(() => {
    const place = new URLSearchParams({ pass: stage, zoom: +graph.zoom.toPrecision(4) });
    if (choice) place.set(choice.kind, choice.index);
    if (showRemoved.checked) place.set("removed", 1);
    for (const id of SCROLLED) place.set(`${id}-at`, [byId(id).scrollLeft, byId(id).scrollTop].map(Math.round).join("_"));
    history.replaceState(null, "", `#${place}`);
  });
}

// The address may be that of another report, so a choice that this one lacks is dropped.
function restorePlace() {
  const place = new URLSearchParams(location.hash.slice(1)), whole = key => parseInt(place.get(key));
  const items = { line: [null, ...data.source.map(() => true)], op: data.parents, dispatch: data.graph };
  const kind = Object.keys(items).find(each => items[each][whole(each)] && (each !== "op" || firstRowOf(whole(each))));
  showRemoved.checked = place.has("removed");
  graph.resize(clamp(parseFloat(place.get("zoom")) || 1, 1e-4, MOST_ZOOM));
  loadStage(whole("pass") || 0);
  choose(kind ? choiceOf(kind, whole(kind)) : null);
  for (const id of SCROLLED) {
    const [left, top] = place.get(`${id}-at`)?.split("_").map(Number) ?? [];
    if (top >= 0) byId(id).scrollTo(left, top);
  }
}

const isTyping = event => event.target.matches("input[type=search]");
const unlessTyping = action => event => (isTyping(event) ? false : action(event));
// In a listing or the graph, the left and right keys scroll.
const stepOutsidePanes = step => event => (event.shiftKey || event.target.closest("[role=listbox]") ? false : showStage(stage + step));

function startSearch() {
  const { box } = byId("source-pane").contains(document.activeElement) ? source : ir;
  box.focus();
  box.select();
}

onKeys(document, Object.fromEntries(Object.entries({
  ArrowLeft: stepOutsidePanes(-1), ArrowRight: stepOutsidePanes(1),
  "[": () => showStage(stage - 1), "]": () => showStage(stage + 1),
  n: nextChange, "/": startSearch, Escape: () => choose(null),
}).map(([key, action]) => [key, unlessTyping(action)])));
// The browser's own search would see only the rows in view. It is still there, for a second press.
addEventListener("keydown", event => {
  if (event.key === "f" && (event.ctrlKey || event.metaKey) && !isTyping(event)) event.preventDefault(), startSearch();
});
byId("next").onclick = nextChange;
byId("clear").onclick = () => choose(null);
showRemoved.onchange = () => showStage(stage);
for (const id of SCROLLED) byId(id).addEventListener("scrollend", savePlace);
addEventListener("hashchange", restorePlace);

const total = data.stages.reduce((sum, each) => sum + each.seconds, 0);
document.title = byId("title").textContent = data.title;
byId("summary").textContent = `${data.stages.length - 1} passes in ${(total * 1e3).toFixed(1)} ms`;
byId("dispatches").textContent = data.graph.length || "these passes form none";
if (!data.source.length) byId("source").append(make("div", { class: "bar" }, "This program was not read from text."));
source.show(data.source.map((text, i) => ({ text, line: i + 1 })));
restorePlace();
