const SHOWN = 3;
const SLIDE_MS = 200;

function hitRow({ text, status, places, needed }, step, isKey) {
  const [start, place] = [places[0], places[step]];
  const sank = place === null || (start !== null && place > start);
  const moved = start === null || place === start ? "" : `${sank ? "▼" : "▲"} from ${grouped(start)}`;
  const note = place === null ? (status === "kept" ? "no match" : status) : moved;
  const row = element("div", `memory ${!isKey ? "other" : sank ? "evicted" : "kept"}`);
  const words = element("span", "text", `${text} `);
  words.append(element("span", "status", [needed && "needed", note].filter(Boolean).join(", ")));
  row.append(element("span", "rank", place === null ? "–" : grouped(place)), words);
  return row;
}

// What the question needs (or else its best match), wherever it stands, and the best of the rest.
function paintRecall(list, { followed }, step) {
  const place = (hit) => hit.places[step] ?? Number.MAX_VALUE;
  const hasNeeds = followed.some((hit) => hit.needed);
  const needs = followed.filter((hit) => hasNeeds ? hit.needed : hit.places[0] === 1);
  const rest = followed.filter((hit) => !needs.includes(hit) && place(hit) <= SHOWN).sort((a, b) => place(a) - place(b));
  const shown = [...needs, ...rest.filter((hit, index) => place(hit) === 1 || index < SHOWN - needs.length)];
  const before = new Map([...list.children].map((row) => [row.hit, row.getBoundingClientRect().top]));
  const rows = shown.sort((a, b) => place(a) - place(b)).map((hit) => Object.assign(hitRow(hit, step, needs.includes(hit)), { hit: hit.id }));
  list.replaceChildren(...(rows.length ? rows : [element("p", "aside", "Nothing is recalled. Choose or type a question.")]));
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const row of rows) {
    const shift = before.get(row.hit) - row.getBoundingClientRect().top;
    if (shift) row.animate({ translate: [`0 ${shift}px`, "0 0"] }, SLIDE_MS);
  }
}

export default function ({ parentElement: root, data, setStateValue }) {
  const list = root.querySelector(".recall");
  const slider = (list.slider ??= new Slider(root, {}));
  slider.paint = (weight) => {
    const step = Math.round(weight / data.weights[1]);
    paintRecall(list, data, step);
    board.warning = data.warnings[step];
    board.paintVerdict?.();
  };
  slider.send = (message) => setStateValue("weight", message);
  slider.follow(data.weight, data.received);
}
