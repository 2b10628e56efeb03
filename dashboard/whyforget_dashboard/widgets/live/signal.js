class SignalControl {
  constructor(root) {
    this.select = root.querySelector("select");
    this.slider = new Slider(root, { paint: (weight) => { this.weights[this.select.value] = weight; } });
    this.select.addEventListener("change", () => this.slider.move(this.turnTo(this.select.value)));
  }

  turnTo(signal) {
    const [min, max] = this.ranges[signal];
    this.select.value = signal;
    for (const input of [this.slider.range, this.slider.box]) Object.assign(input, { min, max });
    this.slider.range.setAttribute("aria-label", `Weight of ${signal}`);
    return this.weights[signal];
  }

  follow({ signal, weights, ranges, received }) {
    if (!this.select.length) this.select.append(...Object.keys(weights).map((name) => new Option(name)));
    if (!this.slider.isSettled(received)) return;
    Object.assign(this, { weights: { ...weights }, ranges });
    this.slider.show(this.turnTo(signal));
  }
}

export default function ({ parentElement: root, data, setStateValue }) {
  const control = (root.querySelector("select").control ??= new SignalControl(root));
  // Every weight goes with each message, since a later message may replace one that is still on its way.
  control.slider.send = (message) =>
    setStateValue("weights", { ...message, value: { signal: control.select.value, weights: { ...control.weights } } });
  control.follow(data);
}
