const mostListed = {locks: 20, rows: 12, neighbours: 40};

function boundText(microseconds) {
  return microseconds === null ? 'not synchronized' : microseconds === 0 ? 'the root' : `within ${duration(microseconds / 1e6)}`;
}

// Panel puts a scene in words: the whole mesh, the selected node and the locks.
class Panel {
  summary = el('div', {className: 'summary'});
  chooser = el('select', {ariaLabel: 'Node'});
  details = el('div', {className: 'details'});
  locks = el('div', {className: 'locks'});
  element = el('aside', {className: 'card panel'}, this.summary, el('div', {}, this.chooser, this.details), this.locks);
  shown = new Map();

  constructor(onSelect, absence) {
    Object.assign(this, {onSelect, absence});
    this.chooser.onchange = () => onSelect(this.chooser.value);
  }

  show(scene) {
    const {nodes, links, parts, selected} = scene;
    const absent = nodes.filter(n => n.absent).length;
    this.fill(this.summary, [
      ['Nodes', `${nodes.length}${absent ? ` (${absent} ${this.absence})` : ''}`],
      ['Links', `${links.length.toLocaleString('en')} (${links.filter(l => l.poor).length} poor)`],
      ['Backbone', count(nodes.filter(n => n.backbone).length, 'node')],
      ['Parts', parts.length > 1 ? `${parts.length} (${parts.slice(0, 3).map(p => p.length).join(' + ')}${parts.length > 3 ? ' + …' : ''})` : `${parts.length}`],
      ...scene.summary ?? [],
    ], rows => [table(rows)]);
    this.fill(this.chooser, nodes.map(n => n.name), names => [new Option('Select a node', ''), ...names.map(name => new Option(name, name))]);
    this.chooser.value = nodes[selected]?.name ?? '';
    this.fill(this.details, selected < 0 ? null : this.describe(scene), about => about ? this.detailsOf(about) : []);
    this.fill(this.locks, [scene.locks.length, scene.locks.slice(0, mostListed.locks)], ([total, locks]) => [
      ...locks.map(lock => this.lockOf(lock)),
      el('div', {className: 'quiet'}, total > locks.length ? `and ${count(total - locks.length, 'more lock')}` : total ? '' : 'No locks'),
    ]);
  }

  // fill leaves an element alone while its content is the same, so that a click or a selection in it lasts.
  fill(element, content, render) {
    const key = JSON.stringify(content);
    if (this.shown.get(element) !== key) element.replaceChildren(...render(content));
    this.shown.set(element, key);
  }

  describe({nodes, links, selected, facts}) {
    const node = nodes[selected];
    const role = [node.absent, node.voter && 'voter', node.backbone && 'backbone'].filter(Boolean).join(', ') || 'member';
    const battery = node.battery === undefined ? [] : [['Battery', `${Math.round(node.battery)} %${node.mains ? ', on mains' : ''}`]];
    const neighbours = links.filter(l => l.a === selected || l.b === selected).map(l => [nodes[l.a + l.b - selected].name, l.quality]);
    return {rows: [['Role', role], ...battery, ...facts(selected)], neighbours: neighbours.sort(([p], [q]) => p.localeCompare(q, 'en', {numeric: true}))};
  }

  detailsOf({rows, neighbours}) {
    const listed = neighbours.slice(0, mostListed.neighbours).map(([name, quality]) => el('span', {}, this.name(name), quality ? ` ${quality}` : ''));
    const rest = neighbours.length > listed.length ? `and ${neighbours.length - listed.length} more` : listed.length ? '' : 'none';
    return [table([...rows, ['Links', el('div', {className: 'neighbours'}, listed, rest)]])];
  }

  lockOf(lock) {
    const rows = (title, entries) => [
      ...entries.slice(0, mostListed.rows).map(({node, text, note}) =>
        [title, el('span', {}, this.name(node), text ? ` ${text}` : '', note ? el('div', {className: 'quiet', dir: 'auto'}, note) : null)]),
      ...entries.length > mostListed.rows ? [['', `and ${entries.length - mostListed.rows} more`]] : [],
    ];
    return el('div', {className: 'lock'}, el('h2', {}, lock.name), el('div', {className: 'quiet'}, lock.about),
      table([...rows('Holds', lock.holders), ...rows('Free at', lock.tokens), ...rows('Waits', lock.waiters)]));
  }

  name(name) { return el('button', {className: 'name', onclick: () => this.onSelect(name)}, name); }
}
