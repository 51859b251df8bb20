// The graph of dispatches, with a cursor and a zoom.

const NODE_WIDTH = 190, NODE_HEIGHT = 34, GAP = 18, NODE_COLUMNS = 26, ZOOM_STEP = 1.4, MOST_ZOOM = 3;

class Graph {
  cursor = -1;
  count = data.graph.length;

  constructor(pane, onChoose, onZoom) {
    Object.assign(this, { pane, onChoose, onZoom });
    const places = this.layOut();
    this.svg = pane.appendChild(make("svg", { viewBox: `0 0 ${this.width} ${this.height}` }));
    data.graph.forEach(({ inputs }, i) => inputs.forEach(input => this.drawEdge(places[input], places[i])));
    this.nodes = data.graph.map((node, i) => this.drawNode(node, i, places[i]));
    this.resize(1);

    const zoomIn = () => this.zoomTo(this.zoom * ZOOM_STEP), zoomOut = () => this.zoomTo(this.zoom / ZOOM_STEP);
    byId("zoom-in").onclick = zoomIn;
    byId("zoom-out").onclick = zoomOut;
    byId("zoom-fit").onclick = () => this.zoomTo(this.fittingZoom);
    onKeys(pane, { ...cursorKeys(this, () => 10), "+": zoomIn, "=": zoomIn, "-": zoomOut });
    pane.addEventListener("wheel", event => {
      if (!event.ctrlKey && !event.metaKey) return; // A pinch arrives with Ctrl too.
      event.preventDefault();
      const { left, top } = pane.getBoundingClientRect();
      this.zoomTo(this.zoom * ZOOM_STEP ** (-event.deltaY / 100), event.clientX - left, event.clientY - top);
    }, { passive: false });
  }

  // Each dispatch lies one layer below the deepest one that it waits for. One that waits for none lies just above its
  // first user, or all the weights' packing would make one long row.
  layOut() {
    const layers = [], firstUse = [], filled = [];
    for (const { inputs } of data.graph) {
      const layer = inputs.reduce((deepest, input) => Math.max(deepest, layers[input] + 1), 0);
      layers.push(layer);
      for (const input of inputs) firstUse[input] = Math.min(firstUse[input] ?? layer, layer);
    }
    const places = [], isSource = i => !data.graph[i].inputs.length;
    for (const i of [...layers.keys()].sort((a, b) => isSource(a) - isSource(b))) {
      const layer = isSource(i) ? (firstUse[i] ?? 1) - 1 : layers[i], column = (filled[layer] = (filled[layer] ?? 0) + 1) - 1;
      places[i] = { layer, x: GAP + column * (NODE_WIDTH + GAP), y: GAP + layer * (NODE_HEIGHT + GAP) };
    }
    this.width = filled.reduce((a, b) => Math.max(a, b), 1) * (NODE_WIDTH + GAP) + GAP;
    this.height = filled.length * (NODE_HEIGHT + GAP) + GAP;
    return places;
  }

  drawEdge(from, to) {
    const bow = to.layer - from.layer > 1 ? NODE_WIDTH * 0.75 : 0;
    const [x0, y0, x1] = [from.x + NODE_WIDTH / 2, from.y + NODE_HEIGHT, to.x + NODE_WIDTH / 2];
    this.svg.append(make("path", { d: `M${x0} ${y0} C${x0 + bow} ${y0 + GAP} ${x1 + bow} ${to.y - GAP} ${x1} ${to.y}` }));
  }

  drawNode({ name, types }, i, { x, y }) {
    const node = this.svg.appendChild(make("g", { id: `graph-${i}`, role: "option", transform: `translate(${x} ${y})` }));
    node.append(
      make("title", {}, `${name}: ${types}`), make("rect", { width: NODE_WIDTH, height: NODE_HEIGHT, rx: 4 }),
      make("text", { x: 6, y: 14 }, name.slice(0, NODE_COLUMNS)), make("text", { x: 6, y: 28 }, types.slice(0, NODE_COLUMNS)));
    node.onclick = () => this.onChoose(i);
    return node;
  }

  get fittingZoom() { return Math.min(1, (this.pane.clientWidth - 1) / this.width, (this.pane.clientHeight - 1) / this.height); }

  resize(zoom) {
    this.zoom = zoom;
    this.svg.setAttribute("width", this.width * zoom);
    this.svg.setAttribute("height", this.height * zoom);
  }

  // What lies at `x` and `y` of the pane stays there.
  zoomTo(wanted, x = this.pane.clientWidth / 2, y = this.pane.clientHeight / 2) {
    const zoom = clamp(wanted, Math.min(this.fittingZoom, 0.25), MOST_ZOOM), ratio = zoom / this.zoom;
    const { scrollLeft, scrollTop } = this.pane;
    this.resize(zoom);
    this.pane.scrollTo((scrollLeft + x) * ratio - x, (scrollTop + y) * ratio - y);
    this.onZoom();
  }

  moveTo(i) {
    this.nodes[this.cursor]?.classList.remove("cursor");
    const node = this.nodes[this.cursor = i];
    if (!node) return;
    node.classList.add("cursor");
    node.scrollIntoView({ block: "nearest", inline: "nearest", container: "nearest" });
    this.pane.setAttribute("aria-activedescendant", node.id);
  }

  hold(choice) {
    const related = new Set(choice?.related);
    data.graph.forEach((node, i) => {
      this.nodes[i].classList.toggle("related", related.has(node));
      this.nodes[i].classList.toggle("chosen", node === choice?.node);
      this.nodes[i].ariaSelected = node === choice?.node;
    });
    if (choice?.node) this.moveTo(data.graph.indexOf(choice.node));
  }
}
