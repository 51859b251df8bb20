// A pane of text with a cursor and a search. Only the rows in view exist, so a listing of any length stays quick.

const ROW_HEIGHT = 18, CONTEXT_ROWS = 3;

class Listing {
  rows = [];
  held = new Set();
  cursor = -1;
  drawn = new Map(); // Elements stay while they are in view, and so does any text that is selected in them.

  constructor(pane, gutterOf, onChoose) {
    Object.assign(this, { pane, gutterOf, onChoose });
    this.content = pane.appendChild(make("div", { class: "rows" }));
    this.box = pane.parentElement.querySelector("input[type=search]");
    this.tally = pane.parentElement.querySelector("output");
    pane.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(pane);
    pane.onfocus = () => { if (pane.matches(":focus-visible") && !this.isInView(this.cursor)) this.moveTo(this.top); };
    onKeys(pane, cursorKeys(this, () => Math.floor(this.rowsInView) - 1));
    this.box.oninput = () => { this.redraw(); this.find(0); };
    onKeys(this.box, { Enter: event => this.find(event.shiftKey ? -1 : 1), Escape: () => pane.focus() });
  }

  get count() { return this.rows.length; }
  get top() { return Math.ceil(this.pane.scrollTop / ROW_HEIGHT); }
  get rowsInView() { return this.pane.clientHeight / ROW_HEIGHT; }
  get query() { return this.box.value.toLowerCase(); }
  isInView(i) { return i >= this.top && i + 1 <= this.pane.scrollTop / ROW_HEIGHT + this.rowsInView; }

  show(rows) {
    this.rows = rows;
    this.cursor = -1;
    this.content.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.content.style.width = `${rows.reduce((widest, row) => Math.max(widest, row.text.length), 0) + 10}ch`;
    this.redraw();
  }

  hold(rows) {
    this.held = rows;
    this.draw();
  }

  // Puts the cursor on a row, and scrolls no more than it must.
  moveTo(i) {
    this.cursor = i;
    this.pane.scrollTop = clamp(this.pane.scrollTop, (i + 1) * ROW_HEIGHT - this.pane.clientHeight, i * ROW_HEIGHT);
    this.draw();
  }

  // Puts the cursor on a row, with `above` rows over it.
  reveal(i, above = CONTEXT_ROWS) {
    if (i < 0) return;
    this.pane.scrollTop = (i - above) * ROW_HEIGHT;
    this.moveTo(i);
  }

  // Goes to the match after the cursor, or before it, or with a `step` of 0 the first from it on.
  find(step) {
    const { matches } = this, from = this.cursor < 0 ? this.top - step : this.cursor;
    if (!matches.length) return;
    const found = step < 0 ? matches.findLast(i => i < from) ?? matches.at(-1) : matches.find(i => i >= from + step) ?? matches[0];
    if (this.isInView(found)) this.moveTo(found);
    else this.reveal(found);
    this.drawn.get(found)?.querySelector("mark")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  redraw() {
    const { query } = this;
    this.matches = query ? this.rows.flatMap((row, i) => (row.text.toLowerCase().includes(query) ? [i] : [])) : [];
    this.drawn.clear();
    this.content.replaceChildren();
    this.draw();
  }

  draw() {
    const first = Math.max(0, this.top - 1), end = Math.min(this.count, first + this.rowsInView + 2);
    for (const [i, element] of this.drawn) if (i < first || i >= end) element.remove(), this.drawn.delete(i);
    for (let i = first, previous = null; i < end; previous = this.drawn.get(i++)) {
      if (!this.drawn.has(i)) {
        this.drawn.set(i, this.element(i));
        this.content.insertBefore(this.drawn.get(i), previous ? previous.nextSibling : this.content.firstChild);
      }
      const element = this.drawn.get(i), isHeld = this.held.has(this.rows[i]);
      element.classList.toggle("chosen", isHeld);
      element.classList.toggle("cursor", i === this.cursor);
      element.ariaSelected = isHeld;
    }
    this.pane.setAttribute("aria-activedescendant", this.drawn.get(this.cursor)?.id ?? "");
    const place = this.matches?.indexOf(this.cursor) + 1, total = this.matches?.length;
    this.tally.textContent = !this.query ? "" : !total ? "no match" : place ? `${place} of ${total}` : `${total} found`;
  }

  element(i) {
    const { text, state = 0 } = this.rows[i], { query } = this;
    const element = make("div", {
      id: `${this.pane.id}-${i}`, class: `row ${STATES[state]}`, role: "option",
      "data-gutter": this.gutterOf(this.rows[i]), style: `top: ${i * ROW_HEIGHT}px`,
    });
    let done = 0;
    for (let at; query && (at = text.toLowerCase().indexOf(query, done)) >= 0; done = at + query.length)
      element.append(text.slice(done, at), make("mark", {}, text.slice(at, at + query.length)));
    element.append(text.slice(done));
    element.onclick = () => {
      if (!getSelection().isCollapsed) return; // The click ended a selection of text.
      this.cursor = i;
      this.onChoose(i);
    };
    return element;
  }
}
