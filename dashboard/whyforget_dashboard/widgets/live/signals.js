function signalRow(root, signal) {
  const row = root.querySelector("template").content.firstElementChild.cloneNode(true);
  const slider = new Slider(row, { paint: () => {} });
  row.querySelector("b").textContent = signal;
  slider.range.setAttribute("aria-label", `Weight of ${signal}`);
  slider.box.setAttribute("aria-label", `Typed weight of ${signal}`);
  // The panel may be closing, and would take an unsent value with it.
  row.addEventListener("focusout", () => slider.flush());
  root.querySelector(".signals").append(row);
  return slider;
}

export default function ({ parentElement: root, data, setStateValue }) {
  const rows = (root.querySelector(".signals").rows ??= Object.keys(data.weights).map(
    (signal) => ({ signal, slider: signalRow(root, signal) }),
  ));
  // Every weight goes with each message, since a later message may replace one that is still on its way.
  const send = ({ stamp }) => {
    for (const { slider } of rows) slider.sent = stamp;
    const value = Object.fromEntries(rows.map(({ signal, slider }) => [signal, slider.value]));
    setStateValue("weights", { stamp, value });
  };
  for (const { signal, slider } of rows) {
    const [min, max] = data.ranges[signal];
    for (const input of [slider.range, slider.box]) Object.assign(input, { min, max });
    slider.send = send;
    slider.follow(data.weights[signal], data.received);
  }
  root.querySelector(".idle").textContent = data.note;
}
