function adjacency(size, links) {
  const near = Array.from({length: size}, () => []);
  for (const {a, b} of links) {
    near[a].push(b);
    near[b].push(a);
  }
  return near;
}

// explore returns the nodes that one reaches, nearest first, and their hops from it.
function explore(near, from) {
  const hops = new Map([[from, 0]]);
  for (const [node, distance] of hops) {
    for (const next of near[node]) if (!hops.has(next)) hops.set(next, distance + 1);
  }
  return hops;
}

// partsOf returns the groups of nodes that can reach each other, largest first.
function partsOf(near, keep = () => true) {
  const parts = [], seen = new Set();
  near.forEach((_, node) => {
    if (seen.has(node) || !keep(node)) return;
    parts.push([...explore(near, node).keys()]);
    for (const member of parts.at(-1)) seen.add(member);
  });
  return parts.sort((p, q) => q.length - p.length);
}

// unfold places each part by hops from four of its far corners. Forces alone leave a large mesh folded.
function unfold(near, step) {
  const places = [];
  const parts = partsOf(near);
  for (const [index, part] of parts.entries()) {
    const best = score => explore(near, part.reduce((p, q) => score(q) > score(p) ? q : p));
    const west = explore(near, part.at(-1)), east = best(n => west.get(n));
    const north = best(n => Math.min(west.get(n), east.get(n))), south = best(n => north.get(n) - Math.abs(west.get(n) - east.get(n)));
    const away = index ? step * (Math.sqrt(parts[0].length) / 2 + Math.sqrt(index)) : 0;
    for (const n of part) {
      places[n] = [
        (west.get(n) - east.get(n) + Math.cos(n) / 2) * step / 2 + away * Math.cos(index * 2.4),
        (north.get(n) - south.get(n) + Math.sin(n) / 2) * step / 2 + away * Math.sin(index * 2.4),
      ];
    }
  }
  return places;
}

// arrange places nodes by their links. Pinned nodes stay put, and the others start from before, if they have a place there.
function arrange(links, pinned, before) {
  const near = adjacency(pinned.length, links);
  const lengths = links.filter(l => pinned[l.a] && pinned[l.b]).map(l => Math.hypot(pinned[l.a][0] - pinned[l.b][0], pinned[l.a][1] - pinned[l.b][1]));
  const step = lengths.reduce((sum, length) => sum + length, 0) / lengths.length || 100;
  const known = pinned.map((place, n) => place ?? before[n]), anchor = known.find(Boolean);
  const start = !anchor ? unfold(near, step) : known.map((place, n) => {
    const [x, y] = near[n].map(m => known[m]).find(Boolean) ?? anchor;
    return place ?? [x + step * Math.cos(n) / 2, y + step * Math.sin(n) / 2];
  });
  const bodies = start.map(([x, y], n) => ({x, y, fx: pinned[n]?.[0], fy: pinned[n]?.[1]}));
  const centre = axis => start.reduce((sum, place) => sum + place[axis], 0) / start.length;
  const fresh = known.includes(undefined), ticks = fresh ? 120 : 10;
  d3.forceSimulation(bodies).stop().alpha(fresh ? 0.6 : 0.05).alphaDecay(4 / ticks)
    .force('links', d3.forceLink(links.map(l => ({source: l.a, target: l.b}))).distance(step))
    .force('apart', d3.forceManyBody().strength(-step * step / 30).distanceMax(step * 4))
    .force('x', d3.forceX(centre(0)).strength(0.005))
    .force('y', d3.forceY(centre(1)).strength(0.005))
    .tick(ticks);
  const places = bodies.map(body => [body.x, body.y]);
  return anchor ? places : level(places, links);
}

// level turns places so that links run along the axes, if they have a grain, and the longer side lies flat.
function level(places, links) {
  const angles = links.map(({a, b}) => 4 * Math.atan2(places[b][1] - places[a][1], places[b][0] - places[a][0]));
  const sum = f => angles.reduce((total, angle) => total + f(angle), 0);
  const turn = Math.atan2(sum(Math.sin), sum(Math.cos)) / 4, cos = Math.cos(turn), sin = Math.sin(turn);
  const turned = places.map(([x, y]) => [x * cos + y * sin, y * cos - x * sin]);
  const [left, bottom, right, top] = boundsOf(turned);
  const flat = right - left >= top - bottom ? turned : turned.map(([x, y]) => [y, x]);
  const [x0, y0, x1, y1] = boundsOf(flat), [x, y] = flat[0];
  const mirror = [x > (x0 + x1) / 2 ? -1 : 1, y < (y0 + y1) / 2 ? -1 : 1]; // the first node goes to the top left
  return flat.map(place => place.map((value, axis) => value * mirror[axis]));
}

// boundsOf returns left, bottom, right and top.
function boundsOf(places) {
  return places.reduce(([left, bottom, right, top], [x, y]) => [Math.min(left, x), Math.min(bottom, y), Math.max(right, x), Math.max(top, y)],
    [Infinity, Infinity, -Infinity, -Infinity]);
}
