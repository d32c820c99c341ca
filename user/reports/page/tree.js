// The tree that a flame graph draws. A node is a function, in all its tiers, at one place in the
// stacks. Its children are found only once they are needed: a whole reversed tree has millions.

function addTo(map, key, amount) {
  map.set(key, (map.get(key) || 0) + amount);
}

const heaviestFirst = (map) => [...map].sort((a, b) => b[1] - a[1]);

class CallNode {
  constructor(tree, parent, id) {
    this.tree = tree;
    this.parent = parent;
    this.function = id;
    this.depth = parent ? parent.depth + 1 : 0;
    // The profile's stacks that end in this call. In a reversed tree, `origins` has for each of
    // them the sampled stack that has led there. Otherwise the two are one array.
    this.stacks = [];
    this.origins = tree.isReversed ? [] : this.stacks;
    // Its part of the whole graph's width, and where that begins.
    this.width = 0;
    this.left = 0;
    this.knownChildren = this.knownLook = this.searched = null;
    this.wasMatch = false;
  }

  add(stack, origin) {
    this.stacks.push(stack);
    if (this.tree.isReversed) this.origins.push(origin);
    this.width += this.tree.widths[origin];
  }

  // The widest first.
  get children() {
    if (this.knownChildren) return this.knownChildren;
    const {profile, widths, isReversed} = this.tree;
    const byFunction = new Map();
    const add = (stack, origin) => {
      if (!widths[origin]) return;
      const id = profile.functionOf[stack];
      let child = byFunction.get(id);
      if (!child) byFunction.set(id, (child = new CallNode(this.tree, this, id)));
      child.add(stack, origin);
    };

    if (!isReversed) {
      for (const stack of this.stacks)
        for (let callee = profile.firstCallee[stack]; callee; callee = profile.nextCallee[callee])
          add(callee, callee);
    } else if (this.parent) {
      this.stacks.forEach(
        (stack, i) => profile.callerOf[stack] && add(profile.callerOf[stack], this.origins[i]));
    } else {
      for (let stack = 1; stack < profile.stackCount; stack++) add(stack, stack);
    }
    this.knownChildren =
      [...byFunction.values()].sort((a, b) => b.width - a.width || a.function - b.function);
    let left = this.left;
    for (const child of this.knownChildren) {
      child.left = left;
      left += child.width;
    }
    return this.knownChildren;
  }

  // The width that no child has.
  get ownWidth() {
    return this.children.reduce((width, child) => width - child.width, this.width);
  }

  sum(byStack) {
    return this.origins.reduce((sum, origin) => sum + byStack[origin], 0);
  }

  total(side) {
    return this.sum(this.tree.isReversed && this.parent ? side.self : side.total);
  }

  samples(side) {
    return this.sum(this.tree.isReversed && this.parent ? side.selfSamples : side.totalSamples);
  }

  // Its heaviest frame, the parts of its width that each tier has, and the part that is inlined.
  get look() {
    if (this.knownLook) return this.knownLook;
    const {profile, widths} = this.tree;
    if (!this.parent) return {frame: {name: 'all', labels: ['all']}, tiers: [], inlined: 0};
    if (this.stacks.length === 1) {
      const frame = profile.frames[profile.frameOf[this.stacks[0]]];
      return {frame, tiers: frame.tier ? [[frame.tier, 1]] : [], inlined: frame.inlined ? 1 : 0};
    }
    const byFrame = new Map(), byTier = new Map();
    let inlined = 0;

    this.stacks.forEach(
      (stack, i) => addTo(byFrame, profile.frameOf[stack], widths[this.origins[i]] / this.width));
    for (const [number, part] of byFrame) {
      const frame = profile.frames[number];
      if (frame.tier) addTo(byTier, frame.tier, part);
      if (frame.inlined) inlined += part;
    }
    this.knownLook = {
      frame: profile.frames[heaviestFirst(byFrame)[0][0]],
      tiers: heaviestFirst(byTier),
      inlined
    };
    return this.knownLook;
  }

  matches(search) {
    if (this.searched !== search) {
      this.searched = search;
      this.wasMatch =
        this.stacks.some((stack) => stack && search.frames[this.tree.profile.frameOf[stack]]);
    }
    return this.wasMatch;
  }

  // From the root's child down to itself.
  get path() {
    const nodes = [];
    for (let node = this; node.parent; node = node.parent) nodes.push(node);
    return nodes.reverse();
  }

  get key() {
    return this.tree.profile.functionHashes[this.function].toString(36);
  }

  // What stands for it in the address.
  get address() {
    return this.path.map((node) => node.key).join('.');
  }

  // Itself and the descendants that are at least so wide, callers first. It stops past maxCount.
  descendants(minWidth, maxDepth, maxCount) {
    const nodes = [this];
    for (const node of nodes) {
      if (node.depth >= maxDepth || nodes.length >= maxCount) break;
      for (const child of node.children) {
        if (child.width < minWidth) break;
        nodes.push(child);
      }
    }
    return nodes;
  }
}

class CallTree {
  // In a comparison a width is the mean of the two shares, so that what has vanished still shows.
  constructor(selection, isReversed) {
    const sides = selection.sides.filter((side) => side.weight);
    this.selection = selection;
    this.profile = selection.profile;
    this.isReversed = isReversed;
    this.widths = new Float64Array(this.profile.stackCount);
    for (const side of sides) {
      const weights = isReversed ? side.self : side.total;
      for (let stack = 0; stack < weights.length; stack++)
        this.widths[stack] += weights[stack] / side.weight / sides.length;
    }
    this.root = new CallNode(this, null, -1);
    this.root.add(0, 0);
    this.root.width = 1;
  }

  // The node of that address, or the last one on the way to it that this tree has.
  find(nodeAddress) {
    let node = this.root;
    for (const key of nodeAddress ? nodeAddress.split('.') : []) {
      const child = node.children.find((each) => each.key === key);
      if (!child) break;
      node = child;
    }
    return node;
  }
}
