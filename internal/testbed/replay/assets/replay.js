const tape = new Tape();
const moments = [...data.faults, ...data.violations].sort((p, q) => p.at - q.at);
const stops = [...moments.map(m => m.at), ...data.requests.filter(q => q.fence).map(q => q.served)].sort((p, q) => p - q);
let now = 0, drawn, hoverText, animation;

heading(
  el('span', {className: 'quiet'}, data.about),
  data.all_violations ?
    momentLink(data.violations[0].at, count(data.all_violations, 'violation'), 'badge bad') :
    el('span', {className: 'badge'}, 'No violation'),
  data.all_requests > data.requests.length ?
    el('span', {className: 'quiet'}, `The map and the timeline have the first ${count(data.requests.length, 'lock request')} only`) : null,
);
const view = new View('down', () => {
  timeline.selected = data.nodes.indexOf(view.selected);
  timeline.paint();
});
const speed = el('select', {ariaLabel: 'Speed'}, [0.01, 0.1, 0.5, 1, 2, 5, 20, 100].map(times => new Option(`${times}×`, times, false, times === 1)));
const player = new Player({onPlay, onSeek: scrub, extras: [
  el('button', {className: 'back', title: 'To the grant, fault or violation before', onclick: () => scrub(stops.findLast(at => at < now) ?? 0)}, '‹'),
  el('button', {className: 'forward', title: 'To the next grant, fault or violation', onclick: () => scrub(stops.find(at => at > now) ?? data.end)}, '›'),
  speed,
]});
Object.assign(player.slider, {max: data.end, step: 'any'});
const caption = el('div', {className: 'caption quiet'});
const timeline = new Timeline(scrub, text => {
  hoverText = text;
  showCaption();
});
player.clock.before(caption);
player.element.append(player.slider, timeline.canvas);
view.element.style.setProperty('--around', `${player.element.offsetHeight + 72}px`);

const cards = document.body.appendChild(el('div', {className: 'cards'}));
listMoments('Violations', 'violations', data.violations, data.all_violations);
const markers = data.plots.map(spec => {
  const chart = plot(cards, spec);
  chart.over.onclick = e => scrub(chart.posToVal(e.offsetX, 'x'));
  return chart.over.appendChild(el('div', {className: 'now'}));
});
listMoments('Faults', 'faults', data.faults, data.faults.length);
listFigures();

timeline.paint();
addEventListener('hashchange', followAddress);
followAddress();

function momentText(m) { return `${m.at.toFixed(2)} s: ${m.check ? `violation of ${m.check}: ` : ''}${m.what}`; }

function momentLink(at, text, className = '') {
  const onclick = () => { // the address may be this one already
    scrub(at);
    scrollTo(0, 0);
  };
  return el('a', {href: `#t=${at}`, className, onclick}, text);
}

function listMoments(title, className, list, total) {
  if (total === 0) return;
  const items = list.map(m => el('li', {}, momentLink(m.at, `${m.at.toFixed(3)} s`), m.check ? el('b', {}, `${m.check}: `) : null, m.what));
  const heading = total > list.length ? `${title}: the first ${list.length} of ${total}` : title;
  cards.append(el('section', {className: `card moments ${className}`}, el('h2', {}, heading), el('ol', {}, items)));
}

function listFigures() {
  if (data.sections.length === 0) return;
  const sections = data.sections.map(s =>
    el('section', {}, el('h2', {}, s.Name.replaceAll('_', ' ')), table(s.Figures.map(f => [f.Key, f.Value.toLocaleString('en', {maximumFractionDigits: 4})]))));
  document.body.append(el('details', {className: 'card figures'}, el('summary', {}, 'All figures'), el('div', {}, sections)));
}

function followAddress() {
  const asked = parseFloat(new URLSearchParams(location.hash.slice(1)).get('t'));
  scrub(Number.isNaN(asked) ? data.start : asked);
}

function scrub(at) {
  player.play(false);
  seek(at);
}

function seek(at) {
  now = Math.min(Math.max(at, 0), data.end);
  view.show(tape.scene(now));
  timeline.show(now);
  player.show(now, `${now.toFixed(3)} s`);
  for (const marker of markers) marker.style.left = `${100 * now / data.end}%`;
  showCaption();
}

function showCaption() {
  const last = moments[latest(moments, now)], text = hoverText ?? (last ? momentText(last) : '');
  if (caption.title !== text) caption.textContent = caption.title = text;
}

function onPlay(playing) {
  cancelAnimationFrame(animation);
  if (!playing) return;
  if (now === data.end) now = 0;
  drawn = undefined;
  animation = requestAnimationFrame(advance);
}

function advance(time) {
  animation = requestAnimationFrame(advance);
  seek(now + Math.min(time - (drawn ?? time), 250) / 1000 * speed.value); // a tab that was hidden goes on where it was
  drawn = time;
  if (now === data.end) player.play(false);
}
