// View shows scenes, on a map and in a panel. A scene has
//   nodes:  [{name, position: [east, north] in metres, absent: why, voter, backbone, battery, mains}]
//   links:  [{a, b, poor, quality: text}], whose ends index the nodes
//   locks:  [{name, about, holders, waiters, tokens}], each of the three a list of {node: name, text, note}
//   facts:  a function from a node's index to more rows about it
//   summary: more rows about the whole mesh, if any
//   bounds: the area to show, if not that of the positions
//   frame:  the links to lay the nodes out by, if not its own
class View {
  selected = '';
  laidOut = {key: '', places: new Map()};

  // absence is what to call a node that is not there.
  constructor(absence, onSelect = () => {}) {
    const select = name => {
      this.selected = name;
      this.refresh();
      onSelect();
    };
    const tool = (text, title, onclick) => el('button', {title, ariaLabel: title, onclick}, text);
    this.map = new MeshMap(select);
    this.panel = new Panel(select, absence);
    this.placing = el('select', {ariaLabel: 'Place the nodes', hidden: true}, new Option('By position'), new Option('By links'));
    this.placing.onchange = () => {
      this.laidOut = {key: '', places: new Map()};
      this.refresh();
      this.map.fit();
    };
    const tools = el('div', {className: 'tools'}, this.placing, tool('+', 'Zoom in (Ctrl and the wheel)', () => this.map.zoomBy(1.6)),
      tool('−', 'Zoom out', () => this.map.zoomBy(1 / 1.6)), tool('Fit', 'Show all', () => this.map.fit()));
    this.element = el('div', {className: 'view'}, el('div', {className: 'card map'}, this.map.canvas, tools, legend(absence)), this.panel.element);
    document.body.append(this.element);
  }

  show(scene) {
    if (scene.links !== this.scene?.links) {
      const near = adjacency(scene.nodes.length, scene.links);
      const parts = partsOf(near, n => near[n].length > 0 || !scene.nodes[n].absent), part = [];
      const voters = members => members.filter(n => scene.nodes[n].voter).length;
      parts.sort((p, q) => voters(q) - voters(p)); // by size alone, two halves would keep swapping colours
      parts.forEach((members, index) => members.forEach(n => part[n] = index));
      this.graph = {near, parts, part, index: new Map(scene.nodes.map((node, n) => [node.name, n]))};
    }
    this.scene = scene;
    this.refresh();
  }

  refresh() {
    if (!this.scene) return;
    const complete = {...this.scene, ...this.graph, ...this.place(), roles: this.roles(), selected: this.graph.index.get(this.selected) ?? -1};
    this.map.show(complete);
    this.panel.show(complete);
  }

  place() {
    const {nodes, links, frame = links} = this.scene, positions = nodes.map(n => n.position);
    const known = positions.filter(Boolean), [left, bottom, right, top] = this.scene.bounds ?? boundsOf(known);
    this.placing.hidden = known.length < 2 || Math.max(right - left, top - bottom) < 1;
    const metres = !this.placing.hidden && this.placing.selectedIndex === 0;
    if (metres && known.length === nodes.length) return {places: positions, bounds: [left, bottom, right, top], metres};

    const pinned = positions.map(position => metres ? position : undefined), before = this.laidOut;
    // Comparing the links themselves is left for when they are not plainly the same.
    const key = frame === before.frame ? before.key : JSON.stringify([nodes.map(n => n.name), pinned, frame.map(l => [l.a, l.b])]);
    if (key !== before.key) {
      const places = arrange(frame, pinned, nodes.map(n => metres === before.metres ? before.places.get(n.name) : undefined));
      this.laidOut = {key, metres, places: new Map(nodes.map((node, n) => [node.name, places[n]]))};
    }
    this.laidOut.frame = frame;
    const places = nodes.map(n => this.laidOut.places.get(n.name));
    return {places, bounds: boundsOf(places), metres};
  }

  // roles maps a node's index to what it holds, and whether it waits or has a free token.
  roles() {
    const roles = new Map();
    const mark = (entries, role) => {
      for (const n of entries.map(entry => this.graph.index.get(entry.node))) if (n !== undefined) roles.set(n, {...roles.get(n), ...role});
    };
    for (const lock of this.scene.locks) {
      mark(lock.tokens, {token: true});
      mark(lock.waiters, {waits: true});
      mark(lock.holders, {holds: lock.name});
    }
    return roles;
  }
}
