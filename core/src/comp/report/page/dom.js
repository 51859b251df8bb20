// Small things that every pane needs.

const byId = id => document.getElementById(id);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const hasModifier = event => event.altKey || event.ctrlKey || event.metaKey;

// Text from the program only ever goes through textContent.
function make(tag, attributes = {}, text = "") {
  const inSvg = ["svg", "g", "rect", "text", "path", "title"].includes(tag);
  const element = inSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Runs the action of a plain key. Every other key, and any with a modifier, is left to the browser.
function onKeys(element, actions) {
  element.addEventListener("keydown", event => {
    if (hasModifier(event) || event.defaultPrevented || !actions[event.key]) return;
    if (actions[event.key](event) !== false) event.preventDefault();
  });
}

// The keys that move a cursor through `list.count` items, and choose the one that it is on.
function cursorKeys(list, page) {
  const by = step => () => list.moveTo(clamp(list.cursor + step(), 0, list.count - 1));
  const choose = () => { if (list.cursor >= 0) list.onChoose(list.cursor); };
  return {
    ArrowUp: by(() => -1), ArrowDown: by(() => 1), PageUp: by(() => -page()), PageDown: by(page),
    Home: by(() => -Infinity), End: by(() => Infinity), Enter: choose, " ": choose,
  };
}
