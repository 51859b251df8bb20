// What `recorder.py` kept, and what belongs to a choice. Nothing here touches the page.

const STATES = ["same", "added", "changed", "removed"], SIGNS = ["", "+", "~", "-"], REMOVED = 3;
const bytes = Uint8Array.from(atob(byId("data").textContent), character => character.charCodeAt(0));
const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();

// A row's `op` is a number that it keeps from pass to pass, or -1 if no op starts on it.
function rowsOf(stage) {
  const flat = data.stages[stage].rows, rows = [];
  for (let i = 0; i < flat.length; i += 4)
    rows.push({ text: data.texts[flat[i]], lines: data.origins[flat[i + 1]], state: flat[i + 2], op: flat[i + 3] });
  return rows;
}

const hasChanges = stage => data.stages[stage].rows.some((state, i) => i % 4 === 2 && state);

const children = data.parents.map(() => []);
data.parents.forEach((parents, op) => parents.forEach(parent => children[parent].push(op)));

function reachable(op, links) {
  const found = new Set([op]);
  for (const each of found) links[each].forEach(next => found.add(next));
  return found;
}

// An op, all that it was made from, and all that is made from it.
const familyOf = op => new Set([...reachable(op, data.parents), ...reachable(op, children)]);

// Where a dispatch can be read, the best first: its kernel, its launch, and the op that those were lowered from.
const facesOf = ({ kernel, op }) => [kernel, op, ...data.parents[op]].filter(face => face !== null);

// Of several dispatches, the one that does the work. Those that only pack or copy its operands come before it.
const busiest = nodes => nodes.reduce((best, node) => (node.flops >= best.flops ? node : best), nodes[0]);

// A choice is `kind` and `index`. It `holds` some rows of the IR and some `lines` of the source, and is `related` to
// some dispatches, of which it leads to one `node`. `targets` are the ops to show first.
const CHOICES = {
  line(index) {
    const related = data.graph.filter(node => node.lines.includes(index)), node = busiest(related);
    const holds = row => row.lines.includes(index);
    return { label: `Line ${index}`, lines: [index], holds, related, node, targets: node ? facesOf(node) : [] };
  },
  op(index) {
    const family = familyOf(index), row = firstRowOf(index);
    const related = data.graph.filter(node => family.has(node.op)), node = busiest(related);
    const label = `The op ${row.text.match(/[a-z_]\w*\.[\w.]+|\b[a-z]\w+/)?.[0] ?? ""}`;
    const targets = [index, ...(node ? facesOf(node) : [])];
    return { label, lines: row.lines, holds: each => family.has(each.op), related, node, targets };
  },
  dispatch(index) {
    const node = data.graph[index], family = familyOf(node.op).add(node.kernel);
    const holds = row => family.has(row.op);
    return { label: `The dispatch ${node.name}`, lines: node.lines, holds, related: [], node, targets: facesOf(node) };
  },
};

function firstRowOf(op) {
  for (const { rows } of data.stages)
    for (let i = 0; i < rows.length; i += 4)
      if (rows[i + 3] === op) return { text: data.texts[rows[i]].replace(/^.*? = /, ""), lines: data.origins[rows[i + 1]] };
}

const choiceOf = (kind, index) => ({ kind, index, ...CHOICES[kind](index) });

// The rows that a choice holds. A dispatch also holds all that is nested in it.
function heldRows(choice, rows) {
  const held = new Set(), wholes = new Set(choice?.kind === "dispatch" ? choice.targets : []);
  let depth = Infinity;
  for (const row of choice ? rows : []) {
    const indent = row.text.search(/\S/), isNested = indent > depth || (indent === depth && row.op < 0);
    if (!isNested) depth = wholes.has(row.op) ? indent : Infinity;
    if (isNested || choice.holds(row)) held.add(row);
  }
  return held;
}

// The position of the row that stands best for a choice, or -1.
function leadingRow(choice, rows, held) {
  for (const op of choice.targets) {
    const position = rows.findIndex(row => row.op === op && (held.has(row) || op === choice.node?.kernel));
    if (position >= 0) return position;
  }
  const ancestors = choice.node && reachable(choice.node.op, data.parents);
  const position = ancestors ? rows.findIndex(row => held.has(row) && ancestors.has(row.op)) : -1;
  return position >= 0 ? position : rows.findIndex(row => held.has(row));
}

// The first pass after `stage` that changes anything, or anything that a choice holds; -1 if there is none.
function nextChangingStage(stage, choice) {
  const changesChoice = rows => [...heldRows(choice, rows)].some(row => row.state);
  return data.stages.findIndex((_, i) => i > stage && hasChanges(i) && (!choice || changesChoice(rowsOf(i))));
}
