const rowHeight = 15, gutter = 120, mostSlotRows = 6;

// Timeline draws faults, violations and locks against time. Dragging in it seeks.
class Timeline {
  canvas = el('canvas', {className: 'timeline', role: 'img', ariaLabel: 'Timeline of locks and faults'});
  backdrop = el('canvas', {});
  at = 0;
  selected = -1;

  constructor(onSeek, onHover) {
    this.rows = [
      ...this.marks('Violations', data.violations, ink.bad),
      ...this.marks('Faults', data.faults, ink.text),
      ...this.lockRows(),
    ];
    this.height = this.rows.length * rowHeight + 18;
    this.canvas.style.height = `${this.height}px`;
    const point = e => {
      const row = this.rows[Math.floor(e.offsetY / rowHeight)];
      const at = (e.offsetX - gutter) / this.span() * data.end, found = row?.find?.(at, 4 / this.span() * data.end);
      onHover(found?.text);
      if (e.buttons) onSeek(e.type === 'pointerdown' && found ? found.at : at);
    };
    this.canvas.onpointermove = point;
    this.canvas.onpointerleave = () => onHover();
    this.canvas.onpointerdown = e => {
      this.canvas.setPointerCapture(e.pointerId);
      point(e);
    };
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  span() { return Math.max(this.canvas.clientWidth - gutter - 12, 1); }

  x(at) { return gutter + at / data.end * this.span(); }

  bar(ctx, from, until, y, height, colour) {
    ctx.fillStyle = colour;
    ctx.fillRect(this.x(from), y, Math.max(this.x(until) - this.x(from), 1.5), height);
  }

  marks(title, moments, colour) {
    if (moments.length === 0) return [];
    return [{
      title,
      paint: (ctx, y) => moments.forEach(m => disc(ctx, this.x(m.at), y + rowHeight / 2, 4, colour)),
      find(at, slack) {
        const m = moments[latest(moments, at + slack)];
        return m?.at >= at - slack ? {at: m.at, text: momentText(m)} : undefined;
      },
    }];
  }

  // lockRows has a row for each slot, or for each lock or for all if that would be too many, and one for the waiters.
  lockRows() {
    if (data.locks.length === 0) return [];
    const bySlot = data.locks.reduce((sum, lock) => sum + lock.Slots, 0) <= mostSlotRows;
    const titleOf = ({lock, slot}) => {
      const {Name: name, Slots: slots} = data.locks[lock];
      return data.locks.length > mostSlotRows ? 'All locks' : bySlot && slots > 1 ? `${name} ${slot}` : name;
    };
    const grants = Map.groupBy(data.requests.filter(q => q.fence), titleOf);
    const rows = [...grants.keys()].sort().map(title => ({
      title,
      paint: (ctx, y) => {
        grants.get(title).forEach((q, i) => this.bar(ctx, q.served, q.until, y + 2, rowHeight - 4, q.lost ? ink.poor : i % 2 ? ink.holder : '#5fbf8f'));
        for (const q of grants.get(title)) if (q.node === this.selected) this.bar(ctx, q.served, q.until, y, rowHeight - 1, ink.selected);
      },
      find(at, slack) {
        const q = [0, slack].map(within => grants.get(title).find(q => q.served - within <= at && at <= q.until + within)).find(Boolean);
        return q && {
          at: q.served < at && at < q.until ? at : q.served,
          text: `${data.nodes[q.node]} held ${data.locks[q.lock].Name} for ${duration(q.until - q.served)} with fence ${q.fence}, ` +
            `after waiting ${duration(q.served - q.made)}${q.lost ? ', and lost it' : ''}`,
        };
      },
    }));
    return [...rows, this.waitingRow()];
  }

  waitingRow() {
    const changes = data.requests.filter(q => q.served > q.made).flatMap(q => [[q.made, 1], [q.served, -1]]).sort((p, q) => p[0] - q[0] || p[1] - q[1]);
    let waiting = 0;
    const steps = changes.map(([at, change]) => ({at, waiting: waiting += change}));
    const most = steps.reduce((most, step) => Math.max(most, step.waiting), 0);
    return {
      title: `Waiting, up to ${most}`,
      paint: (ctx, y) => steps.forEach(({at, waiting}, i) => {
        const height = Math.max((rowHeight - 2) * waiting / most, 2);
        if (waiting) this.bar(ctx, at, steps[i + 1].at, y + rowHeight - 1 - height, height, ink.waiter);
      }),
    };
  }

  // paint draws all that does not move.
  paint() {
    const ctx = sharpen(this.backdrop, this.canvas.clientWidth, this.height), bottom = this.rows.length * rowHeight;
    this.bar(ctx, 0, data.end, 0, bottom, '#eef1f4');
    this.bar(ctx, data.start, data.stop, 0, bottom, '#f9fafb');
    const least = data.end / (this.span() / 70), power = 10 ** Math.floor(Math.log10(least));
    const tick = power * [1, 2, 5, 10].find(digit => digit * power >= least);
    ctx.textAlign = 'center';
    for (let at = 0; at < data.end; at += tick) {
      this.bar(ctx, at, at, 0, bottom + 3, '#dbe1e7');
      label(ctx, `${number(at)} s`, this.x(at), bottom + 15, ink.quiet);
    }
    ctx.textAlign = 'right';
    this.rows.forEach((row, i) => {
      row.paint(ctx, i * rowHeight);
      label(ctx, row.title.length > 18 ? `…${row.title.slice(-16)}` : row.title, gutter - 8, (i + 1) * rowHeight - 3, ink.quiet);
    });
    this.show(this.at);
  }

  show(at) {
    this.at = at;
    const ctx = sharpen(this.canvas);
    if (this.backdrop.width > 0) ctx.drawImage(this.backdrop, 0, 0, this.canvas.clientWidth, this.height);
    pen(ctx, ink.selected, 1.5);
    line(ctx, this.x(at), 0, this.x(at), this.height - 14);
  }
}
