// The weight over time, on which a window is dragged.

const AXIS_HEIGHT = 16;
const TICK_PIXELS = 110;
const MINUTE_MS = 60000, HOUR_MS = 60 * MINUTE_MS, DAY_MS = 24 * HOUR_MS;
const TICKS_MS = [
  10,
  20,
  50,
  100,
  200,
  500,
  1000,
  2000,
  5000,
  10000,
  30000,
  ...[1, 2, 5, 10, 30].map((n) => n * MINUTE_MS),
  ...[1, 2, 6, 12].map((n) => n * HOUR_MS),
  ...[1, 2, 7, 28].map((n) => n * DAY_MS),
];

class Timeline {
  constructor() {
    this.canvas = $('timeline');
    this.profile = null;
    this.anchor = null; // the bucket at which a drag began
    this.canvas.onpointerdown = (event) => this.startDrag(event);
    this.canvas.onpointermove = (event) => this.drag(event);
    this.canvas.onpointerup = (event) => this.endDrag(event);
    this.canvas.onpointercancel = () => (this.anchor = null);
    this.canvas.onkeydown = (event) => this.onKey(event);
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  // `span` and `baselineSpan` may be null.
  show(selection, search, span, baselineSpan) {
    const {profile} = selection;
    if (selection !== this.selection) this.weights = selection.overTime();
    if (search !== this.search) this.matched = search && selection.overTime(search.stacks);
    Object.assign(this, {selection, search, profile});
    this.window = span && profile.bucketsOf(span);
    this.baseline = baselineSpan && profile.bucketsOf(baselineSpan);
    this.peak = Math.max(...this.weights);
    $('peak').textContent = `Peak ${profile.unit.rate(this.peak * 1000 / profile.bucketMs)}`;
    this.describe();
    this.draw();
  }

  spanOf(buckets) {
    return buckets.map((bucket) => this.profile.bucketStart(bucket));
  }

  describe() {
    $('window').textContent = this.window ? `Window ${timeSpan(...this.spanOf(this.window))}`
      : this.baseline ? 'Drag a window to compare with the baseline'
                      : 'Drag to choose a window';
  }

  draw() {
    const width = this.canvas.clientWidth, height = this.canvas.clientHeight - AXIS_HEIGHT;
    if (!this.profile || !width) return;
    const context = blankContext(this.canvas, width, height + AXIS_HEIGHT);
    const step = width / this.profile.bucketCount;
    const drawWindow = ([first, end], colour, title) => {
      context.fillStyle = context.strokeStyle = colours.named(colour);
      context.globalAlpha = 0.12;
      context.fillRect(first * step, 0, (end - first) * step, height);
      context.globalAlpha = 1;
      context.strokeRect(
        Math.round(first * step) + 0.5, 0.5, Math.round((end - first) * step) - 1, height - 1);
      context.fillStyle = colours.named('ink');
      context.fillText(title, first * step + 4, 9);
    };

    context.font = '11px system-ui, sans-serif';
    this.drawAxis(context, width, height);
    this.drawBars(context, width, height, this.weights, this.peak, 'bars');
    if (this.matched) this.drawBars(context, width, height, this.matched, this.peak, 'match');
    if (this.baseline) drawWindow(this.baseline, 'quiet', 'baseline');
    if (this.window) drawWindow(this.window, 'accent', '');
  }

  // Those outside the window are paler.
  drawBars(context, width, height, amounts, peak, colour) {
    const step = width / amounts.length;
    context.fillStyle = colours.named(colour);
    amounts.forEach((amount, bucket) => {
      const tall = amount && Math.max(1, (height - 2) * amount / peak);
      const x = Math.round(bucket * step);
      context.globalAlpha =
        !this.window || (bucket >= this.window[0] && bucket < this.window[1]) ? 1 : 0.35;
      context.fillRect(x, height - tall, Math.round((bucket + 1) * step) - x - (step >= 4), tall);
    });
  }

  drawAxis(context, width, y) {
    const [fromMs, toMs] = this.spanOf([0, this.profile.bucketCount]);
    const pixelsPerMs = width / (toMs - fromMs), zoneMs = zoneOffsetMs(fromMs);
    const tickMs = TICKS_MS.find((ms) => ms * pixelsPerMs >= TICK_PIXELS) ||
      Math.ceil(TICK_PIXELS / pixelsPerMs / DAY_MS) * DAY_MS;

    context.fillStyle = colours.named('line');
    context.fillRect(0, y, width, 1);
    context.fillStyle = colours.named('quiet');
    for (let ms = Math.ceil((fromMs + zoneMs) / tickMs) * tickMs - zoneMs; ms < toMs;
         ms += tickMs) {
      const x = Math.round((ms - fromMs) * pixelsPerMs), [date, time] = localTime(ms).split('T');
      const text = tickMs >= DAY_MS || time === '00:00:00.000' ? date
                                                               : time.slice(
                                                                   0,
                                                                   tickMs < 1000          ? 11
                                                                     : tickMs < MINUTE_MS ? 8
                                                                                          : 5);
      context.fillRect(x, y, 1, 5);
      if (x + 4 + context.measureText(text).width < width) context.fillText(text, x + 4, y + 9);
    }
  }

  bucketAt({offsetX}) {
    const count = this.profile.bucketCount;
    return clamp(Math.floor(offsetX / this.canvas.clientWidth * count), 0, count - 1);
  }

  startDrag(event) {
    if (event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.anchor = this.bucketAt(event);
    this.anchorX = event.offsetX;
  }

  drag(event) {
    const bucket = this.bucketAt(event);
    if (this.anchor === null) {
      const rate = this.profile.unit.rate(this.weights[bucket] * 1000 / this.profile.bucketMs);
      this.canvas.title = `${timeSpan(...this.spanOf([bucket, bucket + 1]))}: ${rate}`;
      return;
    }
    this.window = [Math.min(bucket, this.anchor), Math.max(bucket, this.anchor) + 1];
    this.describe();
    this.draw();
  }

  // A click takes the bucket under it, or clears the window if there is one.
  endDrag(event) {
    if (this.anchor === null) return;
    const clears = Math.abs(event.offsetX - this.anchorX) < 3 && address.getSpan('window');
    this.drag(event);
    this.anchor = null;
    address.set({window: clears ? '' : this.spanOf(this.window).join('-')});
  }

  // The window moves by a twentieth of the timeline. The first key makes one at that end.
  onKey(event) {
    const direction = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (!direction || event.ctrlKey || event.metaKey || event.altKey) return;
    const count = this.profile.bucketCount, size = Math.ceil(count / 20);
    let [first, end] = this.window || (direction > 0 ? [0, size] : [count - size, count]);

    event.preventDefault();
    if (this.window && event.shiftKey) {
      end = clamp(end + direction * size, first + 1, count);
    } else if (this.window) {
      const shift = clamp(direction * size, -first, count - end);
      [first, end] = [first + shift, end + shift];
    }
    address.set({window: this.spanOf([first, end]).join('-')}, event.repeat);
  }
}
