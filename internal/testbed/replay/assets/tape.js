for (const list of ['frames', 'clocks', 'faults', 'locks', 'requests', 'violations', 'sections', 'voters', 'mains']) data[list] ??= [];

// latest returns the index of the last entry at or before a time, or -1.
function latest(entries, at) {
  let low = 0, high = entries.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    entries[middle].at <= at ? low = middle + 1 : high = middle;
  }
  return low - 1;
}

function linkOf(key) {
  const pair = Math.floor(key / 2), poor = key % 2 === 1;
  return {a: Math.floor(pair / data.nodes.length), b: pair % data.nodes.length, poor, quality: poor ? 'poor' : ''};
}

// Tape gives the scene at any moment of the run.
class Tape {
  index = -1;
  up = new Map();

  constructor() {
    data.frames.forEach((frame, i) => {
      for (const list of ['places', 'members', 'battery']) frame[list] ??= data.frames[i - 1]?.[list];
    });
    if (data.frames[0].places) {
      this.bounds = boundsOf(data.frames.flatMap(frame => frame.places));
    } else { // a fixed graph is laid out once, by every link that it ever has
      this.frame = [...new Set(data.frames.flatMap(frame => frame.toggles ?? []).map(key => key - key % 2))].map(linkOf);
    }
  }

  // wind moves to a frame. A toggle undoes itself, so it works backwards too.
  wind(index) {
    if (index === this.index) return;
    for (let i = Math.min(index, this.index) + 1; i <= Math.max(index, this.index); i++) {
      for (const key of data.frames[i].toggles ?? []) if (!this.up.delete(key)) this.up.set(key, linkOf(key));
    }
    this.index = index;
    this.links = [...this.up.values()];
  }

  scene(at) {
    const index = Math.max(latest(data.frames, at), 0), last = data.frames[index], next = data.frames[index + 1] ?? last;
    const share = Math.max(at - last.at, 0) / (next.at - last.at || Infinity);
    // A fault shows from its own moment, though only the next frame has it.
    const disturbed = data.faults[latest(data.faults, at)]?.at > last.at && next !== last;
    this.wind(disturbed ? index + 1 : index);
    const frame = data.frames[this.index];
    const nodes = data.nodes.map((name, n) => ({
      name, voter: data.voters.includes(name), backbone: frame.states[n] === 'b', absent: frame.states[n] === 'x' ? 'crashed or frozen' : '',
      position: last.places?.[n].map((from, axis) => from + share * (next.places[n][axis] - from)),
      battery: frame.battery?.[n], mains: data.mains[n],
    }));
    return {nodes, links: this.links, bounds: this.bounds, frame: this.frame, locks: this.locks(at, frame), facts: n => this.facts(at, frame, n)};
  }

  // locks has holders and waiters to the microsecond, and tokens as of the frame.
  locks(at, frame) {
    const locks = data.locks.map(l => ({name: l.Name, about: `${count(l.Slots, 'slot')}, ${l.Mode}`, slots: l.Slots, holders: [], waiters: [], tokens: []}));
    const during = (from, until) => from <= at && (at < until || until === data.end);
    for (const q of data.requests) {
      if (q.made > at) break;
      const node = data.nodes[q.node];
      if (q.fence && during(q.served, q.until)) {
        locks[q.lock].holders.push({node, text: `slot ${q.slot}, fence ${q.fence}`});
      } else if (during(q.made, q.served)) {
        locks[q.lock].waiters.push({node, text: `since ${q.made.toFixed(2)} s`});
      }
    }
    const named = new Map(locks.map(lock => [lock.name, lock]));
    for (const token of frame.tokens ?? []) {
      const lock = named.get(token.lock), node = data.nodes[token.node];
      if (lock && lock.holders.length + lock.tokens.length < lock.slots && !lock.holders.some(h => h.node === node)) lock.tokens.push({node});
    }
    const idle = lock => lock.holders.length + lock.waiters.length === 0;
    return locks.length > mostListed.locks ? locks.sort((p, q) => idle(p) - idle(q)) : locks;
  }

  facts(at, frame, n) {
    if (frame.states[n] === 'x') return [];
    if (frame.states[n] === '?') return [['Daemon', 'did not answer']];
    const clock = data.clocks[latest(data.clocks, at)], bound = clock?.bounds[n] ?? null, error = clock?.errors[n] ?? null;
    return [
      ['Sees', count(frame.members[n], 'member')],
      ['Mesh time', (error === null ? '' : `${duration(error / 1e6)} off, `) + boundText(bound)],
    ];
  }
}
