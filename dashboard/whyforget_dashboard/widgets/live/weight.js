function hitRow(kind, place, text, status) {
  const row = element("div", `memory ${kind}`);
  row.title = text;
  row.append(element("span", "rank", place), element("span", "text", text), element("span", "status", status));
  return row;
}

function paintRecall(list, frames, step) {
  const rows = frames.followed.map(({ text, status, places }) => {
    const [start, place] = [places[0], places[step]];
    if (place === null) return { place: Infinity, row: hitRow("evicted", "–", text, status === "kept" ? "no match" : status) };
    const sank = start !== null && place > start;
    const note = sank ? `▼ from ${grouped(start)}` : start !== null && place < start ? `▲ from ${grouped(start)}` : frames.are_needs ? "needed" : "";
    return { place, row: hitRow(sank ? "evicted" : "kept", grouped(place), text, note) };
  });
  const first = frames.first[step];
  if (first !== null && !frames.first_is_followed[step]) rows.push({ place: 1, row: hitRow("other", "1", first, "first place") });
  rows.sort((a, b) => a.place - b.place || 0);
  list.replaceChildren(...(rows.length ? rows.map(({ row }) => row) : [element("p", "aside", "Nothing is recalled. Choose or type a question.")]));
}

export default function ({ parentElement: root, data, setStateValue }) {
  const list = root.querySelector(".recall");
  const slider = (list.slider ??= new Slider(root, {}));
  // Room for a row in first place, so that nothing jumps during a drag.
  list.style.height = `calc(${data.followed.length + 1} * var(--row) + 4px)`;
  slider.paint = (weight) => {
    const step = Math.round(weight / data.weights[1]);
    paintRecall(list, data, step);
    board.warning = data.warnings[step];
    board.paintVerdict?.();
  };
  slider.send = (message) => setStateValue("weight", message);
  slider.follow(data.weight, data.received);
}
