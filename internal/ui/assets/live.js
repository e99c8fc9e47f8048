const mostKept = 150, poorQuality = 0.7, metresPerDegree = 111195;
const surveys = [];
let timer, asking = false, origin;

const source = el('span', {className: 'quiet'}), state = el('span', {className: 'badge state'}, 'Asking the mesh');
heading(source, state);
const view = new View('silent');
const player = new Player({
  onPlay: playing => playing ? poll() : tell('Paused: the mesh is not being asked'),
  onSeek(index) {
    player.play(false);
    showSurvey(index);
  },
});
document.addEventListener('visibilitychange', poll);
player.play(true);

function tell(text, bad = false) {
  state.textContent = text;
  state.classList.toggle('bad', bad);
}

async function poll() {
  clearTimeout(timer);
  if (asking || document.hidden || !player.playing) return;
  asking = true;
  const survey = await fetch('mesh.json').then(answer => answer.json())
    .catch(() => ({error: "No answer: is 'manetd ui' still running?", next_ms: 2000}));
  asking = false;
  if (!player.playing) return;
  timer = setTimeout(poll, survey.next_ms);
  if (survey.error) return tell(survey.error, true);
  if (survey.at_ms !== surveys.at(-1)?.at_ms) surveys.push(survey);
  if (surveys.length > mostKept) surveys.shift();
  player.slider.max = surveys.length - 1;
  showSurvey(surveys.length - 1);
  tell('Live');
}

function showSurvey(index) {
  const {topology, locks, at_ms: at} = surveys[index];
  const place = new Map(topology.nodes.map((node, n) => [node.name, n]));
  source.textContent = `seen from node ${topology.self}`;
  player.show(index, new Date(at).toLocaleTimeString());
  view.show({
    nodes: topology.nodes.map(n => ({
      name: n.name, voter: n.voter, backbone: n.backbone, absent: n.answered ? '' : 'did not answer',
      position: n.position && flatten(n.position), battery: n.battery?.percent, mains: n.battery?.mains,
    })),
    links: topology.links.map(l => {
      const quality = Math.min(l.forward, l.reverse);
      return {a: place.get(l.source), b: place.get(l.target), poor: quality < poorQuality, quality: `${Math.round(100 * quality)} %`};
    }),
    summary: summaryOf(topology),
    locks: locks.map(lockOf),
    facts: n => factsOf(topology.nodes[n]),
  });
}

// flatten gives metres east and north of the first position ever seen.
function flatten(position) {
  origin ??= position;
  const east = (position.lon - origin.lon + 540) % 360 - 180;
  return [east * metresPerDegree * Math.cos(origin.lat * Math.PI / 180), (position.lat - origin.lat) * metresPerDegree];
}

function summaryOf({nodes, gone}) {
  const answered = nodes.filter(n => n.answered), bounds = answered.map(n => n.time_bound_us).filter(bound => bound !== undefined);
  const adrift = answered.length - bounds.length;
  const rows = [['Mesh time', adrift ? `${adrift} not synchronized` : `all within ${duration(Math.max(0, ...bounds) / 1e6)}`]];
  if (gone?.length) rows.push(['Out of reach', gone.slice(0, 8).join(', ') + (gone.length > 8 ? ` and ${gone.length - 8} more` : '')]);
  return rows;
}

function factsOf(node) {
  if (!node.answered) return [];
  return [
    ['Mesh time', boundText(node.time_bound_us ?? null)],
    ['Position', node.position ? `${node.position.lat.toFixed(5)}, ${node.position.lon.toFixed(5)}` : 'unknown'],
    ['Up for', node.uptime_s ? duration(node.uptime_s) : ''],
    ['Version', node.version ?? ''],
  ].filter(([, text]) => text);
}

function lockOf(lock) {
  const slots = (list, what) => list.length ? [`${count(list.length, 'slot')} ${what}`] : [];
  return {
    name: lock.name,
    about: [count(lock.slots, 'slot'), lock.mode, ...slots(lock.out_of_service, 'out of service'), ...slots(lock.unseen, 'unseen')].join(', '),
    holders: lock.holders.map(h => ({node: h.node, note: h.note, text: h.away ? 'when last heard of' : `for ${duration((h.held_ms ?? 0) / 1e3)}, fence ${h.fence}`})),
    waiters: lock.waiters.map((w, i) => ({
      node: w.node, note: w.note, text: `for ${duration(w.waited_ms / 1e3)}${w.reason === lock.waiters[i - 1]?.reason ? '' : `: ${w.reason}`}`,
    })),
    tokens: lock.idle.map(t => ({node: t.node})),
  };
}
