const ink = {
  text: '#1f2933', quiet: '#5b6773', link: '#c5cdd6', poor: '#dd7a5e', backbone: '#2f6fbd',
  holder: '#0a9150', waiter: '#e69f00', bad: '#d21f1f', selected: '#111',
};

// partColour tints every part but number 0, which has the most voters.
function partColour(part) { return ['#e9d5f7', '#fde3c2', '#c9ecec', '#f9d3e0', '#e4edbb'][(part - 1) % 5]; }

// sharpen sizes a canvas for the screen, clears it, and returns its context in CSS pixels.
function sharpen(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const [w, h] = [width, height].map(side => Math.round(side * devicePixelRatio));
  if (canvas.width !== w || canvas.height !== h) Object.assign(canvas, {width: w, height: h});
  const ctx = canvas.getContext('2d');
  ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  ctx.clearRect(0, 0, width, height);
  ctx.font = '12px system-ui, sans-serif';
  return ctx;
}

function pen(ctx, colour, width, dashes = []) {
  ctx.strokeStyle = colour;
  ctx.lineWidth = width;
  ctx.setLineDash(dashes);
}

function line(ctx, x0, y0, x1, y1) {
  ctx.beginPath();
  ctx.moveTo(x0, y0);
  ctx.lineTo(x1, y1);
  ctx.stroke();
}

function circle(ctx, x, y, radius) {
  ctx.beginPath();
  ctx.arc(x, y, radius, 0, 2 * Math.PI);
}

function disc(ctx, x, y, radius, colour) {
  circle(ctx, x, y, radius);
  ctx.fillStyle = colour;
  ctx.fill();
}

const linkPens = {
  plain: ctx => pen(ctx, ink.link, 1),
  poor: ctx => pen(ctx, ink.poor, 1, [4, 3]),
  backbone: (ctx, radius) => pen(ctx, '#7fa7d8', radius > 5 ? 2.5 : 1),
};

const lowBattery = 20;

function drawNode(ctx, x, y, radius, node) {
  if (node.absent) {
    const arm = Math.max(radius * 0.8, 4);
    pen(ctx, ink.bad, 2.5);
    line(ctx, x - arm, y - arm, x + arm, y + arm);
    line(ctx, x - arm, y + arm, x + arm, y - arm);
    return;
  }
  if (node.voter) {
    const half = Math.max(radius, 4.5);
    ctx.beginPath();
    ctx.rect(x - half, y - half, 2 * half, 2 * half);
  } else {
    circle(ctx, x, y, radius);
  }
  ctx.fillStyle = node.backbone ? ink.backbone : '#fff';
  ctx.fill();
  pen(ctx, node.voter ? ink.text : node.backbone ? ink.backbone : ink.quiet, radius > 5 || node.voter ? 1.5 : 1);
  ctx.stroke();
  if (node.battery !== undefined && !node.mains && (radius > 5 || node.battery < lowBattery)) drawBattery(ctx, x, y - radius - 11, node.battery);
}

function drawBattery(ctx, x, y, percent) {
  const colour = percent < lowBattery ? ink.bad : ink.quiet;
  ctx.fillStyle = colour;
  ctx.fillRect(x - 8, y - 3, 16, 7);
  ctx.fillRect(x + 8, y - 1, 2, 3);
  ctx.fillStyle = '#fff';
  ctx.fillRect(x - 7 + 0.14 * percent, y - 2, 14 - 0.14 * percent, 5);
}

// drawRole marks what a node has to do with locks.
function drawRole(ctx, x, y, radius, role) {
  const ring = Math.max(radius + 5, 10);
  if (role.holds || role.waits) {
    circle(ctx, x, y, ring);
    role.holds ? pen(ctx, ink.holder, 4) : pen(ctx, ink.waiter, 2.5, [4, 3]);
    ctx.stroke();
  }
  if (role.token) {
    ctx.beginPath();
    for (const [dx, dy] of [[0, -7], [6, 0], [0, 7], [-6, 0]]) ctx.lineTo(x + radius + 4 + dx, y - radius + dy);
    ctx.closePath();
    pen(ctx, '#fff', 3);
    ctx.stroke();
    ctx.fillStyle = ink.holder;
    ctx.fill();
  }
}

function label(ctx, text, x, y, colour) {
  pen(ctx, '#fff', 3.5);
  ctx.lineJoin = 'round';
  ctx.strokeText(text, x, y);
  ctx.fillStyle = colour;
  ctx.fillText(text, x, y);
}

function legend(absence) {
  const node = properties => ctx => drawNode(ctx, 13, 13, 6, properties);
  const link = kind => ctx => { linkPens[kind](ctx); line(ctx, 3, 13, 23, 13); };
  const entries = {
    node: node({}), backbone: node({backbone: true}), voter: node({voter: true}), [absence]: node({absent: true}),
    holder: ctx => drawRole(ctx, 13, 13, 4, {holds: true}), waiter: ctx => drawRole(ctx, 13, 13, 4, {waits: true}),
    'free token': ctx => drawRole(ctx, 9, 13, 0, {token: true}), 'poor link': link('poor'),
    'cut off': ctx => disc(ctx, 13, 13, 10, partColour(1)), battery: ctx => drawBattery(ctx, 12, 13, 60),
  };
  return el('div', {className: 'legend quiet'}, Object.entries(entries).map(([text, draw]) => {
    const canvas = el('canvas', {});
    draw(sharpen(canvas, 26, 26));
    return el('span', {}, canvas, text);
  }));
}
