const data = JSON.parse(document.getElementById('data').textContent);

// Told apart with the common kinds of colour blindness too.
const palette = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#7a5cc7', '#8a949e'];

// el makes an element. Children that are strings become text, never markup.
function el(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(child => child !== null));
  return element;
}

function table(rows) {
  return el('table', {}, rows.map(cells => el('tr', {}, cells.map(cell => el('td', {}, cell)))));
}

function heading(...after) {
  document.body.append(el('header', {}, el('h1', {}, document.title), ...after));
}

const fourDigits = new Intl.NumberFormat('en', {maximumSignificantDigits: 4});

function number(value) { return fourDigits.format(value); }

function count(n, what) { return `${n.toLocaleString('en')} ${what}${n === 1 ? '' : 's'}`; }

// duration words a number of seconds.
function duration(s) {
  const units = [[86400, 2, 'days'], [3600, 2, 'h'], [60, 2, 'min'], [1, 1, 's'], [1e-3, 1, 'ms']];
  const [size, , unit] = units.find(([size, least]) => s >= size * least) ?? [1e-6, 0, 'µs'];
  return `${Number((s / size).toPrecision(3))} ${unit}`;
}
