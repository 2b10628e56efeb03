const percent = (share) => `${(share * 100).toFixed(1)}%`;

function statusAt(cap, needs) {
  return needs === null ? "faded" : needs <= cap ? "kept" : "evicted";
}

function put(node, { x, y }) {
  Object.assign(node.style, { left: percent(x), bottom: percent(y) });
  return node;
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
      if (target.dataset.row !== undefined) this.explain(this.clicked(target));
    });
    marks.addEventListener("keydown", (event) => this.press(event));
    marks.addEventListener("blur", () => this.activate(null));
    new ResizeObserver(([{ contentRect }]) => {
      this.size = contentRect;
      this.fit();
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
    this.markSize = data.live > 500 ? 7 : data.live > 120 ? 10 : 13;
    marks.style.setProperty("--mark", `${this.markSize}px`);
    this.data = data;
    this.active = null;
    this.drawAxes(data);
    this.fit();
  }

  inPixels({ x, y, row, note }) { return { x: x * this.size.width, y: (1 - y) * this.size.height, row, ringed: !!note }; }

  // What depends on the plot's size: which age ticks have room, and which marks hide one another.
  fit() {
    if (!this.size) return;
    let edge = -Infinity;
    for (const tick of this.find(".ticks").querySelectorAll(".across")) {
      const { left, right } = tick.getBoundingClientRect(), fits = left >= edge + 12;
      tick.style.visibility = fits ? "" : "hidden";
      if (fits) edge = right;
    }
    const marks = this.data.marks.map((mark) => this.inPixels(mark));
    this.piles = this.data.cells.length ? [] : pilesOf(marks, 0.6 * this.markSize).sort((a, b) => b.length - a.length);
    const counts = []; // two that touch would read as one number, so the larger pile's stands
    for (const [{ x, y }, ...hidden] of this.piles) {
      const count = { x: x + 10, y: y < 10 ? y + 14 : y - 14, size: hidden.length + 1 };
      if (counts.every((other) => distance(count, other) > 26)) counts.push(count);
    }
    this.find(".counts").replaceChildren(...counts.map(({ x, y, size }) => {
      const count = element("b", "", grouped(size));
      Object.assign(count.style, { left: `${x}px`, top: `${y}px` });
      return count;
    }));
    this.points = [...marks, ...counts];
  }

  // Each click on a pile of marks goes to its next memory.
  clicked(target) {
    const row = Number(target.dataset.row);
    const pile = target.matches(".mark") && this.piles.find((pile) => pile.some((mark) => mark.row === row));
    const at = pile ? pile.findIndex((mark) => mark.row === this.followed?.row) : -1;
    return at < 0 ? row : pile[(at + 1) % pile.length].row;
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
    this.find(".resets").replaceChildren(...(followed?.resets ?? []).map((reset) => put(element("span", "", "◆"), reset)));
    const hint = followed?.future.length ? "Simulated trail: past solid, future dashed" : "Click a memory to see why";
    const reset = followed?.resets[0] && `Simulated trail. ◆ Confirmed on ${followed.resets[0].date}: age reset`;
    this.find(".hint").textContent = this.hint + (reset || hint);
  }

  paintLabels(wanted, cut, followed) {
    const { width, height } = this.size;
    const marks = [...new Map(wanted.filter((mark) => mark?.text !== undefined).map((mark) => [mark.row, mark])).values()];
    const taken = marks.map((mark) => this.inPixels(mark)).map(({ x, y }) => ({ left: x - 16, width: 32, top: y - 14, height: 28 }));
    const room = { width, height, points: this.points, levels: [], taken };
    for (const [line, level] of [[".cut-line", cut.cut], [".floor", this.data.floor]]) {
      if (level === null) continue;
      const name = this.find(`${line} span`), y = (1 - level) * height;
      const box = placeAlong(y, name.textContent, room);
      Object.assign(name.style, { left: `${box.left + 8}px`, top: `${box.top - y}px`, minWidth: `${box.width}px` });
      room.levels.push(y);
    }
    const group = this.find(".cut");
    const focused = group.getRootNode().activeElement?.dataset.row;
    let leaders = "";
    const labels = marks.flatMap((mark, index) => {
      const status = statusAt(cut.cap, mark.needs_cap);
      const wishes = { above: status === "kept", line: (1 - (cut.cut ?? mark.y)) * height, must: index < 2 };
      const box = placeLabel(this.inPixels(mark), mark.text, wishes, room);
      if (box === null) return [];
      const label = element("button", `${status}${mark.note ? " stands-out" : ""}${box.hides ? " hides" : ""}`);
      Object.assign(label, { title: mark.text, ariaLabel: `${mark.text}: ${status}`, ariaPressed: mark.row === followed?.row });
      for (const side of ["left", "top", "width", "height"]) label.style[side] = `${box[side]}px`;
      label.appendChild(element("span", "", mark.text)).style.webkitLineClamp = box.lines;
      label.dataset.row = mark.row;
      leaders += `M${mark.x} ${1 - mark.y}L${box.end.x / width} ${box.end.y / height}`;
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
