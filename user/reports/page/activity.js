// A row under the timeline, with the compilations or the deoptimisations in each of its buckets.

class ActivityRow {
  // `id` is that of the row's element, and `column` a key of the profile.
  constructor(id, column, noun, colour) {
    Object.assign(this, {row: $(id), column, noun, colour});
    this.canvas = this.row.querySelector('canvas');
    this.canvas.onpointermove = (event) => this.describeBucket(timeline.bucketAt(event));
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  // The row is left out where nothing was recorded, which need not mean that nothing happened.
  show(selection) {
    this.counts = selection.jitOverTime(selection.profile[this.column]);
    const total = this.counts.slice(...(timeline.window || []).map((bucket) => Math.max(bucket, 0)))
                    .reduce((sum, count) => sum + count, 0);
    this.row.hidden = !this.counts.some(Boolean);
    this.row.querySelector('span').textContent = counted(total, this.noun);
    this.draw();
  }

  describeBucket(bucket) {
    const span = timeSpan(...timeline.spanOf([bucket, bucket + 1]));
    this.canvas.title = `${span}: ${counted(this.counts[bucket], this.noun)}`;
  }

  draw() {
    const {clientWidth: width, clientHeight: height} = this.canvas;
    if (!this.counts || !width) return;
    const context = blankContext(this.canvas, width, height);
    timeline.drawBars(context, width, height, this.counts, Math.max(...this.counts), this.colour);
  }
}
