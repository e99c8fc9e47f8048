// Past these, drawing everything would be slow and show nothing.
const mostLinks = 6000, mostLabels = 70;

// MeshMap draws a scene on a canvas, which can be dragged, zoomed and clicked.
class MeshMap {
  canvas = el('canvas', {role: 'img', ariaLabel: 'Map of the mesh'});
  zoom = 1;
  pan = [0, 0];
  hovered = -1;

  constructor(onSelect) {
    const canvas = this.canvas;
    let dragged = 0;
    canvas.onpointerdown = e => {
      dragged = 0;
      canvas.setPointerCapture(e.pointerId);
    };
    canvas.onpointermove = e => {
      const before = this.hovered;
      this.hovered = this.nodeAt(e);
      canvas.style.cursor = this.hovered < 0 ? '' : 'pointer';
      if (e.buttons) {
        dragged += Math.hypot(e.movementX, e.movementY);
        this.pan = [this.pan[0] + e.movementX, this.pan[1] + e.movementY];
      }
      if (e.buttons || before !== this.hovered) this.draw();
    };
    canvas.onclick = e => dragged < 5 && onSelect(this.scene?.nodes[this.nodeAt(e)]?.name ?? '');
    canvas.onwheel = e => {
      if (!e.ctrlKey) return; // the wheel alone scrolls the page
      e.preventDefault();
      this.zoomBy(e.deltaY < 0 ? 1.2 : 1 / 1.2, [e.offsetX - canvas.clientWidth / 2, e.offsetY - canvas.clientHeight / 2]);
    };
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  zoomBy(factor, about = [0, 0]) {
    factor = Math.min(Math.max(this.zoom * factor, 0.5), 1000) / this.zoom;
    this.zoom *= factor;
    this.pan = this.pan.map((offset, axis) => about[axis] + (offset - about[axis]) * factor);
    this.draw();
  }

  fit() {
    Object.assign(this, {zoom: 1, pan: [0, 0]});
    this.draw();
  }

  nodeAt(e) {
    let nearest = -1, least = Math.max(this.radius + 6, 12);
    this.pixels?.forEach(([x, y], node) => {
      const distance = Math.hypot(x - e.offsetX, y - e.offsetY);
      if (distance < least) [nearest, least] = [node, distance];
    });
    return nearest;
  }

  // show takes a scene as View completes it.
  show(scene) {
    this.scene = scene;
    this.draw();
  }

  draw() {
    if (!this.scene) return;
    const ctx = sharpen(this.canvas), {nodes, part, roles, selected} = this.scene;
    const visible = this.project(), radius = this.radius;
    for (const n of visible) if (part[n] > 0) disc(ctx, ...this.pixels[n], radius * 2 + 8, partColour(part[n]));
    if (selected >= 0) disc(ctx, ...this.pixels[selected], Math.max(radius + 9, 14), '#1113');
    this.drawLinks(ctx, new Set(visible));
    for (const n of visible) drawNode(ctx, ...this.pixels[n], radius, nodes[n]);
    for (const [n, role] of roles) drawRole(ctx, ...this.pixels[n], radius, role);
    this.drawLabels(ctx, visible);
    this.drawPiles(ctx, visible);
    if (this.scene.metres) this.drawScale(ctx);
  }

  // project works out where the nodes fall on the canvas, and returns those that are on it.
  project() {
    const {clientWidth: width, clientHeight: height} = this.canvas, {places, bounds: [left, bottom, right, top]} = this.scene;
    this.scale = this.zoom * Math.max(Math.min((width - 130) / (right - left || 1), (height - 84) / (top - bottom || 1)), 1e-9);
    this.pixels = places.map(([x, y]) => [
      width / 2 + this.pan[0] + (x - (left + right) / 2) * this.scale,
      height / 2 + this.pan[1] - (y - (bottom + top) / 2) * this.scale,
    ]);
    this.radius = Math.min(Math.max(this.zoom * Math.min(width, height) / Math.sqrt(places.length) / 9, 2.5), 9);
    return [...places.keys()].filter(n => this.pixels[n][0] > 0 && this.pixels[n][0] < width && this.pixels[n][1] > 0 && this.pixels[n][1] < height);
  }

  drawLinks(ctx, visible) {
    const {nodes, selected, near} = this.scene, kinds = {plain: [], poor: [], backbone: []};
    const links = this.scene.links.filter(l => visible.has(l.a) || visible.has(l.b));
    for (const l of links) kinds[l.poor ? 'poor' : nodes[l.a].backbone && nodes[l.b].backbone ? 'backbone' : 'plain'].push(l);
    for (const kind of links.length > mostLinks ? ['backbone'] : Object.keys(kinds)) {
      linkPens[kind](ctx, this.radius);
      // One path for them all is far slower to fill.
      for (const {a, b} of kinds[kind].slice(0, mostLinks)) line(ctx, ...this.pixels[a], ...this.pixels[b]);
    }
    pen(ctx, ink.text, 1.2);
    for (const n of near[selected] ?? []) line(ctx, ...this.pixels[selected], ...this.pixels[n]);
    ctx.textAlign = 'left';
    if (links.length > mostLinks) label(ctx, `Of ${count(links.length, 'link')}, only the backbone's are drawn`, 12, 22, ink.quiet);
  }

  // drawLabels names the nodes that matter most first. A name that would cover another goes above its node, or is left out.
  drawLabels(ctx, visible) {
    const {nodes, roles, selected} = this.scene, taken = [];
    const holders = [...roles.keys()].filter(n => roles.get(n).holds).slice(0, mostLabels);
    ctx.textAlign = 'center';
    for (const n of new Set([this.hovered, selected, ...holders, ...visible.length <= mostLabels ? visible : []])) {
      if (!visible.includes(n)) continue;
      const role = roles.get(n), text = role?.holds ? `${nodes[n].name} holds ${role.holds}` : nodes[n].name;
      const drop = n === selected || role?.holds || role?.waits ? Math.max(this.radius + 6, 11) : this.radius;
      ctx.font = `${role?.holds || n === selected ? 'bold ' : ''}12px system-ui, sans-serif`;
      const half = ctx.measureText(text).width / 2, [middle, level] = this.pixels[n];
      const x = Math.min(Math.max(middle, half + 2), this.canvas.clientWidth - half - 2);
      const free = y => !taken.some(other => Math.abs(other.y - y) < 12 && Math.abs(other.x - x) < half + other.half + 2);
      const y = [level + drop + 13, level - drop - 4].find(free);
      if (y === undefined) continue;
      taken.push({x, y, half});
      label(ctx, text, x, y, role?.holds ? ink.holder : ink.text);
    }
    ctx.font = '12px system-ui, sans-serif';
  }

  // drawPiles counts the nodes that lie in one spot, and so hide each other.
  drawPiles(ctx, visible) {
    ctx.textAlign = 'left';
    for (const pile of Map.groupBy(visible, n => this.scene.places[n].join()).values()) {
      const [x, y] = this.pixels[pile[0]];
      if (pile.length > 1) label(ctx, `×${pile.length}`, x + this.radius + 8, y + 4, ink.text);
    }
  }

  drawScale(ctx) {
    const most = 110 / this.scale, power = 10 ** Math.floor(Math.log10(most));
    const metres = power * [5, 2, 1].find(digit => digit * power <= most), y = this.canvas.clientHeight - 10;
    pen(ctx, ink.quiet, 2);
    line(ctx, 12, y, 12 + metres * this.scale, y);
    ctx.textAlign = 'left';
    label(ctx, metres < 1000 ? `${number(metres)} m` : `${number(metres / 1000)} km`, 12, y - 6, ink.quiet);
  }
}
