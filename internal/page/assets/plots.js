heading(el('span', {className: 'quiet'}, data.note));
const cards = document.body.appendChild(el('div', {className: 'cards'}));
for (const spec of data.plots) plot(cards, spec);
