// Player is the play button, the slider and the clock. The space bar plays and pauses.
class Player {
  playing = false;
  clock = el('output', {});

  constructor({onPlay, onSeek, extras = []}) {
    this.onPlay = onPlay;
    this.button = el('button', {className: 'play', onclick: () => this.play(!this.playing)}, 'Play');
    this.slider = el('input', {type: 'range', min: 0, max: 0, ariaLabel: 'Time', oninput: () => onSeek(this.slider.valueAsNumber)});
    this.element = el('div', {className: 'card player'}, el('div', {className: 'controls'}, this.button, extras, this.slider, this.clock));
    document.body.append(this.element);
    addEventListener('keydown', e => {
      if (e.key !== ' ' || e.target.matches('button, select, summary')) return;
      e.preventDefault();
      this.play(!this.playing);
    });
  }

  play(playing) {
    if (playing === this.playing) return;
    this.playing = playing;
    this.button.textContent = playing ? 'Pause' : 'Play';
    this.onPlay(playing);
  }

  show(value, text) {
    this.slider.value = value;
    this.clock.textContent = text;
  }
}
