const MOST_AVOIDED = 200;

const percent = (share) => `${(share * 100).toFixed(1)}%`;

function statusAt(cap, needs) {
  return needs === null ? "faded" : needs <= cap ? "kept" : "evicted";
}

function put(node, { x, y }) {
  Object.assign(node.style, { left: percent(x), bottom: percent(y) });
}

// One memory, or a cell of many. `status` gives its class at a cap.
function markItem(mark, node) {
  put(node, mark);
  node.title = mark.text;
  const base = `mark${mark.pinned ? " pinned" : ""}${mark.note ? " stands-out" : ""}`;
  const name = [mark.text, mark.note].filter(Boolean).join(", ");
  return { ...mark, node, base, name, status: (cap) => statusAt(cap, mark.needs_cap) };
}

function cellItem([column, line, size, faded, least, most, row], [columns, lines], fullest, node) {
  const name = `${grouped(size)} ${size === 1 ? "memory" : "memories"}`;
  put(node, { x: column / columns, y: line / lines });
  const opacity = 0.25 + 0.75 * Math.log1p(size) / Math.log1p(fullest);
  Object.assign(node.style, { width: percent(1 / columns), height: percent(1 / lines), opacity });
  node.title = name;
  const status = (cap) => least === null ? "faded" : cap < least ? "evicted" : cap >= most && !faded ? "kept" : "mixed";
  return { row, node, base: "cell", name, status, faded };
}

class MemoryMap {
  constructor(root) {
    this.find = (selector) => root.querySelector(selector);
    this.nodes = new Map();
    this.active = null;
    const marks = this.find(".marks");
    this.find(".plot").addEventListener("click", ({ target }) => {
      if (target.dataset.row !== undefined) this.explain(Number(target.dataset.row));
    });
    marks.addEventListener("keydown", (event) => this.press(event));
    marks.addEventListener("blur", () => this.activate(null));
    new ResizeObserver(([{ contentRect }]) => {
      this.size = contentRect;
      this.paint();
    }).observe(this.find(".plot"));
  }

  load(data) {
    if (this.data?.study === data.study) return;
    // A mark keeps its element, and so slides to its new place.
    const old = this.data?.store === data.store ? this.nodes : new Map();
    this.nodes = new Map();
    const node = (key) => {
      const made = old.get(key) ?? Object.assign(element("i", ""), { id: key, role: "option" });
      this.nodes.set(key, made);
      return made;
    };
    const fullest = Math.max(...data.cells.map((cell) => cell[2]));
    this.items = [
      ...data.cells.map((cell) => cellItem(cell, data.grid, fullest, node(`cell-${cell[0]}-${cell[1]}`))),
      ...data.marks.map((mark) => markItem(mark, node(`mark-${mark.row}`))),
    ];
    const marks = this.find(".marks");
    for (const child of [...marks.children]) if (this.nodes.get(child.id) !== child) child.remove();
    for (const { node, row } of this.items) node.dataset.row = row;
    marks.append(...this.items.map((item) => item.node).filter((node) => !node.isConnected));
    marks.style.setProperty("--mark", `${data.live > 500 ? 7 : data.live > 120 ? 10 : 13}px`);
    this.data = data;
    this.active = null;
    this.drawAxes(data);
  }

  drawAxes({ axes: [age, strength], floor, marks, cells }) {
    const ticks = (axis, kind, side) => axis.ticks.map(([at, text]) => {
      const tick = element("span", kind, text);
      tick.style[side] = percent(at);
      return tick;
    });
    this.find(".ticks").replaceChildren(...ticks(age, "across", "left"), ...ticks(strength, "up", "bottom"));
    this.find(".age").textContent = `${age.title} →`;
    this.find(".strength").textContent = `↑ ${strength.title}`;
    this.find(".floor").hidden = floor === null;
    this.find(".floor").style.bottom = percent(floor);
    const notes = [...new Set(marks.map((mark) => mark.note).filter(Boolean))].sort();
    this.find("[data-for=note]").hidden = !notes.length;
    this.find("[data-for=note] span").textContent = notes.join(" or ");
    this.find("[data-for=pinned]").hidden = !marks.some((mark) => mark.pinned);
    this.find("[data-for=faded]").hidden = floor === null && !this.items.some((item) => item.needs_cap === null || item.faded);
    this.hint = cells.length ? `Density of ${grouped(this.data.live)} memories. ` : "";
  }

  press(event) {
    const last = this.items.length - 1;
    const from = this.active ?? this.items.findIndex((item) => item.row === board.server?.followed?.row);
    const to = { ArrowUp: from - 1, ArrowLeft: from - 1, ArrowDown: from + 1, ArrowRight: from + 1, Home: 0, End: last }[event.key];
    if (to !== undefined && last >= 0) this.activate(Math.max(0, Math.min(to, last)));
    else if (["Enter", " "].includes(event.key) && from >= 0) this.explain(this.items[from].row);
    else return;
    event.preventDefault();
  }

  activate(index) {
    if (index === this.active) return;
    this.active = index;
    this.find(".marks").setAttribute("aria-activedescendant", this.items[index]?.node.id ?? "");
    this.paint();
  }

  paint() {
    const { cut, server } = board;
    if (!this.size || cut?.study !== this.data.study) return;
    this.items.forEach((item, index) => {
      const status = item.status(cut.cap);
      const className = `${item.base} ${status}${index === this.active ? " active" : ""}`;
      if (item.shown === className) return;
      item.node.className = item.shown = className;
      item.node.ariaLabel = `${item.name}: ${status === "mixed" ? "partly kept" : status}`;
    });
    const line = this.find(".cut-line");
    line.hidden = cut.cut === null;
    line.style.bottom = percent(cut.cut);
    line.classList.toggle("spare", !cut.evicted);
    const unit = cut.cap === 1 ? cut.unit.replace(/ies$/, "y").replace(/s$/, "") : cut.unit;
    line.firstChild.textContent = `cut at ${grouped(cut.cap)} ${unit}${cut.tied ? ", in a tie" : ""}`;
    const followed = server?.study === this.data.study ? server.followed : null;
    this.paintTrail(followed);
    this.paintLabels([this.items[this.active], followed, ...cut.memories], cut, followed);
  }

  paintTrail(followed) {
    if (followed === this.followed) return;
    this.followed = followed;
    this.find(".followed").hidden = !followed;
    if (followed) put(this.find(".followed"), followed);
    for (const part of ["past", "future"]) {
      this.find(`.${part}`).setAttribute("points", (followed?.[part] ?? []).map(([x, y]) => `${x},${1 - y}`).join(" "));
    }
    const hint = followed?.future.length ? "Simulated trail: past solid, future dashed" : "Click a memory to see why";
    this.find(".hint").textContent = this.hint + hint;
  }

  paintLabels(wanted, cut, followed) {
    const { width, height } = this.size;
    const inPixels = ({ x, y }) => ({ x: x * width, y: (1 - y) * height });
    const marks = [...new Map(wanted.filter((mark) => mark?.text !== undefined).map((mark) => [mark.row, mark])).values()];
    const stride = Math.ceil(this.data.marks.length / MOST_AVOIDED);
    const points = this.data.marks.filter((_, index) => index % stride === 0).map(inPixels);
    const taken = marks.map(inPixels).map(({ x, y }) => ({ left: x - 14, width: 28, top: y - LABEL.height / 2 }));
    const room = { width, height, points, taken };
    if (this.data.floor !== null) taken.push({ left: width - 90, width: 90, top: (1 - this.data.floor) * height });
    if (cut.cut !== null) {
      const name = this.find(".cut-line span"), y = (1 - cut.cut) * height;
      const box = placeAlong(y, name.textContent, room);
      Object.assign(name.style, { left: `${box.left + 8}px`, top: `${box.top - y}px`, minWidth: `${box.width}px` });
    }
    const group = this.find(".cut");
    const focused = group.getRootNode().activeElement?.dataset.row;
    let leaders = "";
    const labels = marks.flatMap((mark) => {
      const point = inPixels(mark);
      const status = statusAt(cut.cap, mark.needs_cap);
      const box = placeLabel(point, mark.text, status === "kept", room);
      if (box === null) return [];
      const label = element("button", `${status}${mark.note ? " stands-out" : ""}`, mark.text);
      Object.assign(label, { title: mark.text, ariaLabel: `${mark.text}: ${status}`, ariaPressed: mark.row === followed?.row });
      Object.assign(label.style, { left: `${box.left}px`, top: `${box.top}px`, width: `${box.width}px` });
      label.dataset.row = mark.row;
      const x = Math.max(box.left, Math.min(point.x, box.left + box.width));
      leaders += `M${mark.x} ${1 - mark.y}L${x / width} ${(box.top + LABEL.height / 2) / height}`;
      return [label];
    });
    group.replaceChildren(...labels);
    this.find(".leaders").setAttribute("d", leaders);
    labels.find((label) => label.dataset.row === focused)?.focus();
  }
}

export default function ({ parentElement: root, data, setStateValue }) {
  const figure = root.querySelector("figure");
  const map = (figure.map ??= new MemoryMap(root));
  const clock = (figure.clock ??= new Clock(root.querySelector(".time")));
  map.explain = (row) => setStateValue("memory", stamped(row));
  clock.send = (message) => setStateValue("date", message);
  map.load(data);
  clock.follow(data);
  board.paintMap = () => root.isConnected && map.paint();
  map.paint();
}
