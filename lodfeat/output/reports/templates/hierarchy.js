// The tree of two datasets, as SeFNet.tree makes it. There are too many pairs to store them all.
"use strict";

class Hierarchy {
  constructor(data) {
    Object.assign(this, data, { known: new Map() });
  }

  /** A node and all above it, ascending. */
  above(node) {
    if (!this.known.has(node)) {
      const found = new Set([node]);
      for (const each of found) for (const parent of this.parents[each]) found.add(parent);
      this.known.set(node, [...found].sort((a, b) => a - b));
    }
    return this.known.get(node);
  }

  /** The label of the deepest ancestor that two terms share. */
  common(a, b) {
    const others = new Set(this.above(this.nodes[b]));
    const shared = this.above(this.nodes[a]).filter((node) => others.has(node));
    return this.labels[shared.sort((x, y) => this.depths[y] - this.depths[x])[0]];
  }

  /** The roots of a forest with each of these nodes under the nearest ancestor that it shares. */
  forest(own) {
    const covered = new Map();
    for (const node of own) for (const up of this.above(node)) covered.set(up, (covered.get(up) ?? 0) + 1);
    const parentOf = (node) =>
      this.above(node)
        .filter((up) => covered.get(up) > covered.get(node))
        .sort((a, b) => covered.get(a) - covered.get(b) || this.depths[b] - this.depths[a])[0];
    const below = new Map(); // The roots are below undefined.
    const placed = new Set(own);
    for (const node of placed) {
      const parent = parentOf(node);
      below.set(parent, [...(below.get(parent) ?? []), node]);
      if (parent !== undefined) placed.add(parent);
    }
    const branch = (node) => {
      const children = (below.get(node) ?? []).map(branch);
      const size = children.reduce((sum, child) => sum + child.size, 1);
      return children.length === 1 && !own.has(node) ? children[0] : { node, children, size };
    };
    return below.get(undefined).map(branch);
  }
}
