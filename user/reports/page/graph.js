// The flame graph. Its root is at the top, and its canvas holds only the rows that are in view.

const ROW = 18;
const FONT = '12px system-ui, sans-serif';
const MIN_PIXELS = 0.5;
const MIN_LABEL_PIXELS = 26;
// The callers that stay in view above a frame that is scrolled to.
const CONTEXT_ROWS = 2;

// The first label that fits, or else the last one with an ellipsis. Short of two letters, none.
function fitLabel(context, labels, room) {
  const fits = (text) => text.length * 2 < room && context.measureText(text).width <= room;
  const whole = labels.find(fits);
  if (whole !== undefined) return whole;
  const letters = [...labels[labels.length - 1]];
  const cut = (length) => `${letters.slice(0, length).join('')}\u2026`;
  let low = 0, high = letters.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (fits(cut(middle))) low = middle;
    else high = middle;
  }
  return low < 2 ? '' : cut(low);
}

class Graph {
  constructor() {
    this.view = $('graph');
    this.canvas = $('flames');
    this.zoomed = this.search = this.focused = this.hovered = null;
    this.nodes = []; // those that are wide enough to draw
    this.boxes = []; // those in view, as {node, x, y, width, label}

    this.view.onscroll = () => this.draw();
    this.view.onkeydown = (event) => this.onKey(event);
    this.view.onfocus = () => this.view.matches(':focus-visible') && this.focus(this.focused || this.hottest());
    this.view.onblur = () => this.draw();
    this.canvas.onmousemove = (event) => this.hover(this.nodeAt(event), event);
    this.canvas.onmouseleave = () => this.hover(null);
    this.canvas.onclick = (event) => this.zoomTo(this.nodeAt(event));
    $('above').onclick = () => this.view.scrollTo(0, 0);
    new ResizeObserver(() => this.view.hidden || (this.zoomed && this.layOut())).observe(this.view);
  }

  get rowsInView() {
    return Math.floor(this.view.clientHeight / ROW);
  }

  show(zoomed, search) {
    const isNewTree = !this.zoomed || zoomed.tree !== this.zoomed.tree;
    const hasMoved = zoomed !== this.zoomed || !this.view.scrollTop && this.wasHidden;
    const isNewSearch = search && search !== this.search;

    Object.assign(this, {zoomed, search, wasHidden: false});
    this.hovered = null;
    if (hasMoved) this.focused = isNewTree ? null : zoomed;
    this.layOut();
    if (hasMoved) this.view.scrollTop = ROW * this.firstRow(isNewTree);
    if (isNewSearch) this.reveal(this.matches()[0]);
    this.draw();
    details.show(this.focused || zoomed);
  }

  hide() {
    this.view.hidden = $('above').hidden = this.wasHidden = true;
    details.hideTooltip();
  }

  // A reversed tree is wide for as long as its stacks go, so it is laid out a screen at a time.
  layOut() {
    const {zoomed, view} = this;
    this.scale = view.clientWidth / zoomed.width;
    this.maxDepth = zoomed.tree.isReversed ? Math.max(zoomed.depth, Math.ceil(view.scrollTop / ROW)) + this.rowsInView + 5 : Infinity;
    this.nodes = zoomed.descendants(MIN_PIXELS / this.scale, this.maxDepth);
    $('rows').style.height = `${ROW * (this.nodes[this.nodes.length - 1].depth + 1)}px`;
    this.canvas.style.height = `${view.clientHeight}px`;
    this.draw();
  }

  hottest() {
    if (this.zoomed.tree.isReversed) return this.zoomed.parent ? this.zoomed : this.zoomed.children[0];
    let best = this.zoomed, most = 0;
    for (const node of this.nodes) {
      const own = node.ownWidth;
      if (own > most) [best, most] = [node, own];
    }
    return best;
  }

  // The row to open on. Of the screens that hold about the most self time, it is the highest.
  firstRow(mayHideZoomed) {
    const top = Math.max(0, this.zoomed.depth - CONTEXT_ROWS), rows = this.rowsInView;
    const depth = this.nodes[this.nodes.length - 1].depth;
    if (this.zoomed.tree.isReversed || (this.zoomed.parent && !mayHideZoomed)) return top;

    const selfAbove = new Float64Array(depth + rows + 2);
    for (const node of this.nodes) selfAbove[node.depth + 1] += node.ownWidth;
    for (let row = 1; row < selfAbove.length; row++) selfAbove[row] += selfAbove[row - 1];
    const selfFrom = Array.from({length: depth + 1 - top}, (_, i) => selfAbove[top + i + rows] - selfAbove[top + i]);
    const most = Math.max(...selfFrom);
    const first = top + selfFrom.findIndex((self) => self >= 0.97 * most);
    return first > top ? first + 1 : first;
  }

  draw() {
    const {zoomed, view} = this;
    if (!zoomed || view.hidden) return;
    const top = view.scrollTop, height = view.clientHeight;
    if ((top + height) / ROW >= this.maxDepth) return this.layOut();
    const context = blankContext(this.canvas, view.clientWidth, height);
    const callers = zoomed.parent ? [zoomed.tree.root, ...zoomed.parent.path] : [];
    const ink = colours.named('ink');

    this.boxes = [...callers, ...this.nodes]
      .filter((node) => (node.depth + 1) * ROW > top && node.depth * ROW < top + height)
      .map((node) => ({
        node,
        x: Math.max(0, (node.left - zoomed.left) * this.scale),
        y: node.depth * ROW - top,
        width: Math.min(node.width, zoomed.width) * this.scale,
      }));
    for (const box of this.boxes) this.drawBox(context, box, ink);
    context.globalAlpha = 1;
    context.strokeStyle = ink;
    for (const {node, x, y, width} of this.boxes) {
      context.lineWidth = node === this.focused && view.matches(':focus-visible') ? 2 : 1;
      if (context.lineWidth === 2 || node === this.hovered) context.strokeRect(x + 0.5, y + 0.5, Math.max(width - 2, 1), ROW - 2);
    }
    $('above').hidden = top < ROW;
    $('above').textContent = `\u2191 ${counted(Math.floor(top / ROW), 'row')} above`;
  }

  drawBox(context, box, ink) {
    const {node, x, y} = box, {frame, tiers, inlined} = node.look;
    const {current, baseline} = node.tree.selection;
    const width = box.width > 3 ? box.width - 1 : box.width;
    const isMatch = this.search && node.matches(this.search), isInlined = inlined > 0.5;

    context.globalAlpha = node.depth < this.zoomed.depth || (this.search && !isMatch) ? 0.5 : 1;
    if (baseline) {
      context.fillStyle = isMatch ? colours.css(MATCH)
        : colours.ofChange(baseline.share(node.total(baseline)), current.share(node.total(current)));
      context.fillRect(x, y, width, ROW - 1);
    } else {
      context.fillStyle = isMatch ? colours.css(MATCH) : colours.ofTier(tiers.length && tiers[0][0], isInlined ? 0.45 : 0);
      context.fillRect(x, y, width, ROW - 1);
      // A stripe along the bottom shows how much ran in each of the other tiers.
      let right = x + width;
      for (const [tier, part] of width > 8 && !isMatch ? tiers.slice(1) : []) {
        right -= part * width;
        context.fillStyle = colours.ofTier(tier);
        context.fillRect(right, y + ROW - 5, part * width, 4);
      }
    }
    if (width < MIN_LABEL_PIXELS) return;
    context.globalAlpha = Math.max(context.globalAlpha, 0.7);
    context.font = isInlined ? `italic ${FONT}` : FONT;
    context.fillStyle = ink;
    box.label = fitLabel(context, frame.labels, width - 6);
    context.fillText(box.label, x + 3, y + ROW / 2);
  }

  nodeAt({offsetX, offsetY}) {
    const box = this.boxes.find(({x, y, width}) => offsetX >= x && offsetX < x + width && offsetY >= y && offsetY < y + ROW);
    return box ? box.node : null;
  }

  hover(node, event) {
    if (node !== this.hovered) {
      this.hovered = node;
      this.canvas.style.cursor = node ? 'pointer' : '';
      this.draw();
    }
    if (node) details.showTooltip(node, event);
    else details.hideTooltip();
  }

  zoomTo(node) {
    if (node) address.set({zoom: node.address});
  }

  reveal(node) {
    if (!node) return;
    const y = node.depth * ROW, {scrollTop, clientHeight} = this.view;
    const margin = CONTEXT_ROWS * ROW;
    if (y < scrollTop) this.view.scrollTop = y - margin;
    else if (y + ROW > scrollTop + clientHeight) this.view.scrollTop = y + ROW + margin - clientHeight;
  }

  focus(node) {
    if (!node) return;
    this.focused = node;
    this.reveal(node);
    this.draw();
    details.show(node);
  }

  matches() {
    return this.nodes.filter((node) => node.matches(this.search)).sort((a, b) => b.width - a.width);
  }

  focusMatch(step) {
    if (!this.search || this.view.hidden) return;
    const nodes = this.matches(), at = nodes.indexOf(this.focused);
    this.focused = nodes[at < 0 ? 0 : (at + step + nodes.length) % nodes.length] || this.focused;
    this.view.focus();
    this.focus(this.focused);
  }

  // The next frame in its row. One that is too narrow to draw is reached from its siblings.
  beside(node, step) {
    if (node.depth <= this.zoomed.depth) return null;
    const siblings = node.parent.children, row = this.nodes.filter((each) => each.depth === node.depth);
    const cousins = row.filter((each) => (each.left - node.left) * step > 0);
    return siblings[siblings.indexOf(node) + step] || cousins[step > 0 ? 0 : cousins.length - 1];
  }

  onKey(event) {
    const node = this.focused || this.zoomed;
    const action = {
      ArrowUp: () => this.focus(node.parent),
      ArrowDown: () => this.focus(node.depth < this.zoomed.depth ? this.zoomed.path[node.depth] : node.children[0]),
      ArrowLeft: () => this.focus(this.beside(node, -1)),
      ArrowRight: () => this.focus(this.beside(node, 1)),
      Home: () => this.focus(this.zoomed),
      Enter: () => this.zoomTo(node),
      Backspace: () => this.zoomTo(this.zoomed.parent),
      c: () => navigator.clipboard && navigator.clipboard.writeText((this.hovered || node).look.frame.name),
    }[event.key];

    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
