// Shared by the live controls: a range input and a number box that stay in step.

const KEYBOARD_PAUSE_MS = 180;

// Scripts of different components meet here, whichever of them is mounted first.
const board = (window.whyforgetBoard ??= {});

const grouped = new Intl.NumberFormat("en").format;

function element(tag, className, text) {
  const made = document.createElement(tag);
  made.className = className;
  if (text !== undefined) made.textContent = text;
  return made;
}

function stamped(value) {
  return { value, stamp: `${Date.now()}-${Math.random()}` };
}

class Slider {
  constructor(root, { paint, snap = (value) => value }) {
    this.range = root.querySelector("input[type=range]");
    this.box = root.querySelector("input[type=number]");
    this.paint = paint;
    this.value = null;
    this.dragging = false;
    this.unsent = false;
    this.sent = null;

    this.range.addEventListener("pointerdown", () => {
      this.dragging = true;
      const ended = new AbortController();
      for (const type of ["pointerup", "pointercancel"]) {
        window.addEventListener(type, () => {
          ended.abort();
          this.dragging = false;
          this.flush();
        }, { signal: ended.signal });
      }
    });
    this.range.addEventListener("input", () => {
      const value = this.range.valueAsNumber;
      this.move(this.dragging ? snap(value) : value);
    });
    this.box?.addEventListener("change", () => {
      const { valueAsNumber: typed, min, max, step } = this.box;
      if (Number.isNaN(typed)) return this.show(this.value);
      const bounded = Math.min(Math.max(typed, Number(min)), Number(max));
      this.move(Number((Math.round(bounded / step) * step).toFixed(2)));
    });
  }

  move(value) {
    this.unsent = true;
    this.show(value);
    clearTimeout(this.timer);
    if (!this.dragging) this.timer = setTimeout(() => this.flush(), KEYBOARD_PAUSE_MS);
  }

  flush() {
    if (!this.unsent) return;
    this.unsent = false;
    const message = stamped(this.value);
    this.sent = message.stamp;
    this.send(message);
  }

  // A late answer to an earlier move must not pull the thumb back.
  isSettled(received) {
    return (this.sent === null || this.sent === received) && !this.dragging && !this.unsent;
  }

  follow(value, received) {
    if (this.isSettled(received)) this.show(value);
    else this.paint(this.value);
  }

  show(value) {
    const changed = value !== this.value;
    this.value = value;
    this.range.value = value;
    const typing = this.box?.getRootNode().activeElement === this.box && this.box.value !== "";
    if (this.box && (changed || !typing || this.unsent)) this.box.value = value;
    this.paint(value);
  }
}
