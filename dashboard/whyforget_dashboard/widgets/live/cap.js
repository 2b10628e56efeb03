const MOST_NAMED_QUESTIONS = 6;

class CapControl {
  constructor(root) {
    this.find = (selector) => root.querySelector(selector);
    this.slider = new Slider(root, { paint: (cap) => this.paint(cap), snap: (cap) => this.nearest(cap).cap });
  }

  load(data) {
    if (this.data?.study === data.study && this.largest === data.largest) return;
    this.data = data;
    this.frames = new Map(data.stops.map((frame) => [frame.cap, frame]));
    this.largest = data.largest;
    this.slider.range.max = this.largest;
    this.total = data.users ?? (data.questionCount || Math.max(1, data.stops[0].kept + data.stops[0].evicted + data.stops[0].faded));
    this.find(".unit").textContent = `${data.unit} a user`;
    this.find(".largest").textContent = grouped(this.largest);
    const steps = data.stops.map((frame) => `H${this.x(frame.cap)}V${this.y(frame)}`).join("");
    this.find(".line").setAttribute("d", `M0 ${this.y(data.stops[0])}${steps}`);
    this.find(".area").setAttribute("d", `M0 1${steps}V1Z`);
    const named = data.questionCount <= MOST_NAMED_QUESTIONS;
    this.chips = data.questions.map((question) => {
      const chip = element("span", "", named ? question.id : "");
      chip.setAttribute("role", "listitem");
      chip.title = question.text || question.id;
      return chip;
    });
    const sampled = data.questions.length < data.questionCount ? [element("span", "aside", `${data.questions.length} shown`)] : [];
    this.find(".questions").classList.toggle("many", !named);
    this.find(".questions").replaceChildren(...this.chips, ...sampled);
  }

  x(cap) { return (Math.min(cap, this.largest) - 1) / (this.largest - 1); }

  y(frame) { return 1 - this.reading(frame)[0] / Math.max(1, this.total); }

  reading(frame) {
    if ("untouched" in frame) return [frame.untouched, "users untouched"];
    return frame.passed === null ? [frame.kept, "kept"] : [frame.passed, "questions pass"];
  }

  nearest(cap) {
    return this.data.stops.reduce((best, frame) => Math.abs(frame.cap - cap) < Math.abs(best.cap - cap) ? frame : best);
  }

  followServer() {
    const server = board.server;
    if (server?.study !== this.data.study) return;
    this.frames.set(server.frame.cap, server.frame);
    this.slider.follow(server.frame.cap, server.received);
  }

  paint(cap) {
    const frame = this.frames.get(cap) ?? this.nearest(cap);
    board.paintVerdict?.(frame, frame.cap === cap);
    this.find(".marker").style.left = `${this.x(cap) * 100}%`;
    this.find(".dot").style.top = `${this.y(frame) * 100}%`;
    const [reached, what] = this.reading(frame);
    this.find(".reading").textContent = `${grouped(reached)} of ${grouped(this.total)} ${what}`;
    this.data.questions.forEach(({ id, needs_cap: from, forbidden_from: until }, index) => {
      const passes = from !== null && from <= cap && (until === null || cap < until);
      const className = `chip ${passes ? "passes" : "fails"}`;
      if (this.chips[index].className === className) return;
      this.chips[index].className = className;
      this.chips[index].setAttribute("aria-label", `${id} ${passes ? "passes" : "fails"}`);
    });
    board.cut = { ...frame, cap, unit: this.data.unit, study: this.data.study };
    board.paintMap?.();
    document.body.classList.toggle("wf-cap-moving", cap !== board.server.frame.cap);
  }
}

export default function ({ parentElement: root, data, setStateValue }) {
  const control = (root.querySelector(".curve").control ??= new CapControl(root));
  control.slider.send = (message) => setStateValue("cap", message);
  control.load(data);
  board.followServer = () => root.isConnected && control.followServer();
  control.followServer();
}
