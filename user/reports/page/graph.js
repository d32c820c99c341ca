// The flame graph. Its root is at the top, and its canvas holds only the rows that are in view.

const ROW = 18;
const FONT = '12px system-ui, sans-serif';
const MIN_PIXELS = 0.5;
// To stay within this many frames, the narrowest are left out.
const MAX_FRAMES = 8000;
const MIN_LABEL_PIXELS = 26;
const MIN_OWNER_CHARACTERS = 6;
// The callers that stay in view above a frame that is scrolled to.
const CONTEXT_ROWS = 2;

// The greatest length up to `limit` that passes the test, or 0.
function longest(limit, passes) {
  let low = 0, high = limit + 1;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (passes(middle))
      low = middle;
    else
      high = middle;
  }
  return low;
}

// The label for so many pixels, by the rule in short_names.h.
function fitLabel(context, labels, room) {
  const fits = (text) => text.length * 2 < room && context.measureText(text).width <= room;
  const whole = labels.find(fits), bare = labels[labels.length - 1],
        member = labels[labels.length - 2] || '';

  if (whole === undefined) {
    const head = (length) => `${[...bare].slice(0, length).join('')}\u2026`;
    const length = longest(bare.length, (each) => fits(head(each)));
    return length < 2 ? '' : head(length);
  }
  if (whole !== bare || !member.endsWith(bare) || !/[.:]$/.test(member.slice(0, -bare.length)))
    return whole;
  const tail = (length) => `\u2026${[...member].slice(-length).join('')}`;
  const length = longest(member.length, (each) => fits(tail(each)));
  return length >= bare.length + MIN_OWNER_CHARACTERS ? tail(length) : whole;
}

class Graph {
  constructor() {
    this.view = $('graph');
    this.canvas = $('flames');
    this.zoomed = this.search = this.focused = this.hovered = null;
    this.nodes = []; // those that are wide enough to draw
    this.boxes = []; // those in view, as {node, x, y, width, label}

    this.view.onscroll = () => this.view.scrollTop !== this.drawnTop && this.draw();
    this.view.onkeydown = (event) => this.onKey(event);
    this.view.onfocus = () =>
      this.view.matches(':focus-visible') && this.focus(this.focused || this.hottest());
    this.canvas.onmousemove = (event) => this.hover(this.nodeAt(event), event);
    this.canvas.onmouseleave = () => this.hover(null);
    this.canvas.onclick = (event) => this.zoomTo(this.nodeAt(event));
    $('above').onclick = () => this.view.scrollTo(0, 0);
    $('below').onclick = () => this.view.scrollBy(0, ROW * (this.rowsInView - CONTEXT_ROWS));
    new ResizeObserver(() => this.onResize()).observe(this.view);
  }

  onResize() {
    if (!this.zoomed || this.view.hidden) return;
    this.layOut();
    this.draw();
  }

  get rowsInView() {
    return Math.floor(this.view.clientHeight / ROW);
  }

  show(zoomed, search) {
    const isNewTree = !this.zoomed || zoomed.tree !== this.zoomed.tree;
    const hasMoved = zoomed !== this.zoomed || this.wasHidden;
    const isNewSearch = search && search !== this.search;

    Object.assign(this, {zoomed, search, wasHidden: false});
    this.hover(null);
    if (hasMoved) this.focused = isNewTree ? null : zoomed;
    this.layOut();
    if (hasMoved) this.view.scrollTop = ROW * this.firstRow();
    if (isNewSearch) this.reveal(this.matches()[0], this.rowsInView >> 1);
    this.draw();
    if (zoomed.parent || (this.focused && this.focused.parent))
      details.show(this.focused || zoomed);
    else
      details.showHottest(zoomed.tree.selection);
  }

  hide() {
    this.view.hidden = $('above').hidden = $('below').hidden = this.wasHidden = true;
    details.hideTooltip();
  }

  // A reversed tree is wide for as long as its stacks go, so it is laid out a screen at a time.
  layOut() {
    const {zoomed, view} = this;
    this.scale = Math.max(view.clientWidth, 1) / zoomed.width;
    this.maxDepth = zoomed.tree.isReversed
      ? Math.max(zoomed.depth, Math.ceil(view.scrollTop / ROW)) + this.rowsInView + 5
      : Infinity;
    for (this.minWidth = MIN_PIXELS / this.scale;; this.minWidth *= 2) {
      this.nodes = zoomed.descendants(this.minWidth, this.maxDepth, MAX_FRAMES);
      if (this.nodes.length < MAX_FRAMES) break;
    }
    $('rows').style.height = `${ROW * (this.nodes[this.nodes.length - 1].depth + 2)}px`;
    this.canvas.style.height = `${view.clientHeight}px`;
  }

  hottest() {
    if (this.zoomed.tree.isReversed)
      return this.zoomed.parent ? this.zoomed : this.zoomed.children[0];
    let best = this.zoomed, most = 0;
    for (const node of this.nodes) {
      const own = node.ownWidth;
      if (own > most) [best, most] = [node, own];
    }
    return best;
  }

  // The row to open on. Of the screens that hold about the most self time, it is the highest.
  firstRow() {
    const top = Math.max(0, this.zoomed.depth - CONTEXT_ROWS), rows = this.rowsInView;
    const depth = this.nodes[this.nodes.length - 1].depth;
    if (this.zoomed.tree.isReversed) return top;

    const selfAbove = new Float64Array(depth + rows + 2);
    for (const node of this.nodes) selfAbove[node.depth + 1] += node.ownWidth;
    for (let row = 1; row < selfAbove.length; row++) selfAbove[row] += selfAbove[row - 1];
    const selfFrom = Array.from(
      {length: depth + 1 - top}, (_, i) => selfAbove[top + i + rows] - selfAbove[top + i]);
    const most = Math.max(...selfFrom);
    // A frame that was zoomed to stays in view, unless that would show little but a trunk.
    if (this.zoomed.parent && selfFrom[0] >= 0.2 * most) return top;
    const first = top + selfFrom.findIndex((self) => self >= 0.97 * most);
    return first > top ? first + 1 : first;
  }

  draw() {
    const {zoomed, view} = this;
    if (!zoomed || view.hidden) return;
    const top = view.scrollTop, height = view.clientHeight;
    if ((top + height) / ROW >= this.maxDepth) this.layOut();
    const context = blankContext(this.canvas, view.clientWidth, height);
    const callers = zoomed.parent ? [zoomed.tree.root, ...zoomed.parent.path] : [];
    const ink = colours.named('ink');

    context.font = FONT;
    this.drawnTop = top;
    this.boxes =
      [...callers, ...this.nodes]
        .filter((node) => (node.depth + 1) * ROW > top && node.depth * ROW < top + height)
        .map((node) => ({node, y: node.depth * ROW - top, label: '', ...this.placeOf(node)}));
    for (const box of this.boxes) this.drawBox(context, box, ink);
    this.drawRests(context);
    this.outline($('focused'), this.focused);
    this.showHiddenParts(Math.floor(top / ROW), Math.ceil((top + height) / ROW));
  }

  // A grey bar stands for the callees that are too narrow to draw. A gap would pass for self time.
  drawRests(context) {
    const quiet = colours.named('quiet');
    context.font = FONT;
    for (const {node, x, y, width} of this.boxes) {
      if (width < 3 || node.depth < this.zoomed.depth) continue;
      const rest = node.children.filter((child) => child.width < this.minWidth);
      if (!rest.length) continue;
      const start = x + (rest[0].left - node.left) * this.scale;
      const room = x + width - Math.max(node.ownWidth * this.scale, 1) - start;
      const hasMatch = this.search && rest.some((child) => child.matches(this.search));
      const text = counted(rest.length, 'narrower frame');

      context.globalAlpha = 0.55;
      context.fillStyle = hasMatch ? colours.css(MATCH) : colours.ofTier(null);
      context.fillRect(start, y + ROW, room, ROW - 1);
      if (room < MIN_LABEL_PIXELS || context.measureText(text).width > room - 6) continue;
      context.globalAlpha = 1;
      context.fillStyle = quiet;
      context.fillText(text, start + 3, y + 1.5 * ROW);
    }
  }

  placeOf(node) {
    return {
      x: Math.max(0, (node.left - this.zoomed.left) * this.scale),
      width: Math.min(node.width, this.zoomed.width) * this.scale,
    };
  }

  outline(frame, node) {
    frame.hidden = !node;
    if (!node) return;
    const {x, width} = this.placeOf(node);
    Object.assign(frame.style, {
      left: `${x}px`,
      top: `${node.depth * ROW}px`,
      width: `${width - 1}px`,
      height: `${ROW - 1}px`
    });
  }

  // The rows from `first` up to `end` are in view.
  showHiddenParts(first, end) {
    const deeper =
      this.nodes.reduce((width, node) => width + (node.depth === end ? node.width : 0), 0);
    $('above').hidden = !first;
    $('above').textContent = `\u2191 ${counted(first, 'row')} above`;
    $('below').hidden = this.zoomed.tree.isReversed || deeper < 0.05 * this.zoomed.width;
    $('below').textContent = `\u2193 ${Math.round(100 * deeper / this.zoomed.width)}% goes deeper`;
  }

  drawBox(context, box, ink) {
    const {node, x, y} = box, {frame, tiers, inlined} = node.look;
    const {current, baseline} = node.tree.selection;
    const width = box.width > 3 ? box.width - 1 : box.width;
    const isMatch = this.search && node.matches(this.search), isInlined = inlined > 0.5;

    context.globalAlpha = node.depth < this.zoomed.depth || (this.search && !isMatch) ? 0.5 : 1;
    if (baseline) {
      context.fillStyle = isMatch
        ? colours.css(MATCH)
        : colours.ofChange(
            baseline.share(node.total(baseline)), current.share(node.total(current)));
      context.fillRect(x, y, width, ROW - 1);
    } else {
      // Neighbours of one tier differ a little, and a function has one shade everywhere.
      const shade =
        node.parent ? (node.tree.profile.functionHashes[node.function] % 5) / 25 - 0.08 : 0;
      context.fillStyle = isMatch
        ? colours.css(MATCH)
        : colours.ofTier(tiers.length && tiers[0][0], isInlined ? 0.5 : shade);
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
    if (context.font.startsWith('italic') !== isInlined)
      context.font = isInlined ? `italic ${FONT}` : FONT;
    context.fillStyle = ink;
    box.label = fitLabel(context, frame.labels, width - 6);
    context.fillText(box.label, x + 3, y + ROW / 2);
  }

  nodeAt({offsetX, offsetY}) {
    const box = this.boxes.find(
      ({x, y, width}) => offsetX >= x && offsetX < x + width && offsetY >= y && offsetY < y + ROW);
    return box ? box.node : null;
  }

  hover(node, event) {
    this.hovered = node;
    this.canvas.style.cursor = node ? 'pointer' : '';
    this.outline($('hovered'), node);
    if (node)
      details.showTooltip(node, event);
    else
      details.hideTooltip();
  }

  zoomTo(node) {
    if (node) address.set({zoom: node.address});
  }

  // Scrolls a frame into view, with so many rows beyond it.
  reveal(node, margin = CONTEXT_ROWS) {
    const first = this.view.scrollTop / ROW;
    if (!node) return;
    if (node.depth < first)
      this.view.scrollTop = ROW * (node.depth - margin);
    else if (node.depth >= first + this.rowsInView)
      this.view.scrollTop = ROW * (node.depth + 1 + margin - this.rowsInView);
  }

  focus(node) {
    if (!node) return;
    this.focused = node;
    this.reveal(node);
    if (this.view.scrollTop !== this.drawnTop) this.draw();
    this.outline($('focused'), node);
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
    const siblings = node.parent.children,
          row = this.nodes.filter((each) => each.depth === node.depth);
    const cousins = row.filter((each) => (each.left - node.left) * step > 0);
    return siblings[siblings.indexOf(node) + step] || cousins[step > 0 ? 0 : cousins.length - 1];
  }

  onKey(event) {
    const node = this.focused || this.zoomed;
    const action = {
      ArrowUp: () => this.focus(node.parent),
      ArrowDown: () => this.focus(
        node.depth < this.zoomed.depth ? this.zoomed.path[node.depth] : node.children[0]),
      ArrowLeft: () => this.focus(this.beside(node, -1)),
      ArrowRight: () => this.focus(this.beside(node, 1)),
      Home: () => this.focus(this.zoomed),
      Enter: () => this.zoomTo(node),
      Backspace: () => this.zoomTo(this.zoomed.parent),
      c: () => navigator.clipboard &&
        navigator.clipboard.writeText((this.hovered || node).look.frame.name),
    }[event.key];

    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }
}
