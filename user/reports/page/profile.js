// A profile, and its sums under the filters. html_data.c writes the JSON:
//
//   unit, period     a key of UNITS; the weight of a sample, unless there are countWeights
//   current          firstMs and lastMs of the samples. So has baseline, if there is one
//   frames           name, labels (ever shorter), function, and perhaps tier, file and inlined.
//                    One with no tier is a mark, and no call
//   functionHashes   by function: a number that is the same in every profile
//   threads          pid, tid, name, and perhaps comm, container, pod and namespace
//   stackFrames, callerDistances
//                    by stack, from 1: its innermost frame, and how far before it its caller is.
//                    Stack 0 is the empty one
//   countStacks, countThreads, countBuckets, countSamples, countWeights
//                    the columns of a table. Bucket N begins at startMs + N * bucketMs, and -1 is
//                    the baseline
//   jitBuckets, jitPids, jitCompilations, jitDeopts
//                    another table: what a process's JIT did in a bucket

class Profile {
  constructor(data) {
    Object.assign(this, data);
    this.unit = UNITS[data.unit];
    this.stackCount = data.stackFrames.length + 1;
    this.frameOf = new Int32Array(this.stackCount);
    this.functionOf = new Int32Array(this.stackCount);
    this.callerOf = new Int32Array(this.stackCount);
    this.firstCallee = new Int32Array(this.stackCount);
    this.nextCallee = new Int32Array(this.stackCount);
    for (let stack = this.stackCount - 1; stack; stack--) {
      const caller = stack - data.callerDistances[stack - 1];
      this.frameOf[stack] = data.stackFrames[stack - 1];
      this.functionOf[stack] = data.frames[this.frameOf[stack]].function;
      this.callerOf[stack] = caller;
      this.nextCallee[stack] = this.firstCallee[caller];
      this.firstCallee[caller] = stack;
    }
    this.stackFrames = this.callerDistances = null;
    this.countWeights =
      data.countWeights || data.countSamples.map((samples) => samples * data.period);
    this.bucketCount = data.countBuckets.reduce((count, bucket) => Math.max(count, bucket + 1), 0);
  }

  bucketStart(bucket) {
    return this.startMs + bucket * this.bucketMs;
  }

  // The buckets that a span of time touches, as [first, end).
  bucketsOf([fromMs, toMs]) {
    return [
      Math.floor((fromMs - this.startMs) / this.bucketMs),
      Math.ceil((toMs - this.startMs) / this.bucketMs)
    ];
  }

  // Adds each stack's number to those of its callers.
  withCallees(own) {
    const total = own.slice();
    for (let stack = this.stackCount - 1; stack; stack--)
      total[this.callerOf[stack]] += total[stack];
    return total;
  }
}

// What one side of a comparison has, by stack.
class Side {
  constructor(profile, takesCount) {
    const {countStacks, countWeights, countSamples} = profile;
    this.self = new Float64Array(profile.stackCount);
    this.selfSamples = new Float64Array(profile.stackCount);
    for (let i = 0; i < countStacks.length; i++) {
      if (!takesCount(i)) continue;
      this.self[countStacks[i]] += countWeights[i];
      this.selfSamples[countStacks[i]] += countSamples[i];
    }
    this.total = profile.withCallees(this.self);
    this.totalSamples = profile.withCallees(this.selfSamples);
    this.weight = this.total[0];
    this.samples = this.totalSamples[0];
  }

  share(weight) {
    return weight / (this.weight || 1);
  }
}

// The samples of some threads. `sides` is the current side, and then the baseline if there is one.
class Selection {
  // `span` and `baselineSpan` may be null. The profile's own baseline comes before the latter.
  constructor(profile, takesThread, span, baselineSpan) {
    const {countThreads, countBuckets} = profile;
    const side = ([first, end]) => new Side(
      profile,
      (i) => this.threads[countThreads[i]] && countBuckets[i] >= first && countBuckets[i] < end);
    const bucketsOf = (times) => profile.bucketsOf(times).map((bucket) => Math.max(bucket, 0));

    this.profile = profile;
    this.threads = profile.threads.map(takesThread);
    this.sides = [side(span ? bucketsOf(span) : [0, Infinity])];
    if (profile.baseline)
      this.sides.push(side([-1, 0]));
    else if (baselineSpan)
      this.sides.push(side(bucketsOf(baselineSpan)));
    [this.current, this.baseline] = this.sides;
  }

  // The weight in each bucket: of all stacks, or of those that are set in `stacks`.
  overTime(stacks) {
    const {countStacks, countThreads, countBuckets, countWeights, bucketCount} = this.profile;
    const weights = new Float64Array(bucketCount);
    for (let i = 0; i < countStacks.length; i++) {
      if (
        countBuckets[i] >= 0 && this.threads[countThreads[i]] &&
        (!stacks || stacks[countStacks[i]]))
        weights[countBuckets[i]] += countWeights[i];
    }
    return weights;
  }

  // The sum of one of the jit columns in each bucket, for the processes that have a chosen thread.
  jitOverTime(column) {
    const {threads, jitBuckets, jitPids, bucketCount} = this.profile;
    const pids = new Set(threads.filter((_, i) => this.threads[i]).map((thread) => thread.pid));
    const counts = new Float64Array(bucketCount);
    column.forEach((count, i) => (counts[jitBuckets[i]] += pids.has(jitPids[i]) ? count : 0));
    return counts;
  }
}

// The frames that a pattern matches, and the stacks that hold one of them.
class Search {
  // It throws a SyntaxError for a bad regular expression.
  constructor(selection, pattern) {
    const {frames, frameOf, callerOf, stackCount} = selection.profile;
    this.frames = Uint8Array.from(frames, Search.parse(pattern, frames));
    this.stacks = new Uint8Array(stackCount);
    this.weights = selection.sides.map(() => 0);
    for (let stack = 1; stack < stackCount; stack++) {
      this.stacks[stack] = this.stacks[callerOf[stack]] | this.frames[frameOf[stack]];
      if (this.stacks[stack] && !this.stacks[callerOf[stack]])
        selection.sides.forEach((side, i) => (this.weights[i] += side.total[stack]));
    }
  }

  static parse(pattern, frames) {
    const inner = pattern.slice(1, -1);
    if (/^".+"$/.test(pattern)) {
      const functions =
        new Set(frames.filter((frame) => frame.name === inner).map((frame) => frame.function));
      return (frame) => functions.has(frame.function);
    }
    if (/^\/.+\/$/.test(pattern)) {
      const expression = new RegExp(inner);
      return (frame) => expression.test(frame.name);
    }
    const text = pattern.toLowerCase();
    return (frame) => frame.name.toLowerCase().includes(text);
  }
}
