// The map's date, and Play. Each date is ranked by the server, so the headline and the why follow the marks.

const PLAY_STEPS = 30;
const PLAY_PAUSE_MS = 400;
const DAY_MS = 86_400_000;
const WRITTEN = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });

class Clock {
  constructor(row) {
    this.row = row;
    this.button = row.querySelector(".play");
    this.slider = new Slider(row, { paint: (day) => {
      this.slider.range.ariaValueText = row.querySelector("output").value = WRITTEN.format(this.date(day));
    } });
    this.slider.send = ({ value, stamp }) => this.send({ stamp, value: this.date(value).toISOString().slice(0, 10) });
    this.slider.range.addEventListener("input", () => this.play(false));
    this.button.addEventListener("click", () => {
      this.play(!this.playing);
      const restarts = this.data.isLatest || this.slider.value >= this.data.dates.days;
      if (this.playing) this.step(restarts ? 0 : this.slider.value);
    });
    row.querySelector(".latest").addEventListener("click", () => {
      this.play(false);
      const message = stamped(null);
      this.slider.sent = message.stamp;
      this.send(message);
    });
    this.play(false);
    board.stopPlay = () => this.play(false);
  }

  date(day) { return new Date(Date.parse(this.data.dates.start) + day * DAY_MS); }

  play(on) {
    clearTimeout(this.timer);
    this.playing = on;
    this.button.textContent = on ? "❚❚ Pause" : "▶ Play";
    this.button.ariaLabel = on ? "Pause" : "Play";
  }

  step(from) {
    const { days } = this.data.dates;
    if (from >= days || !this.row.isConnected) return this.play(false);
    this.slider.move(Math.min(days, from + Math.ceil(days / PLAY_STEPS)));
    this.slider.flush();
  }

  follow(data) {
    if (data.store !== this.data?.store || data.dates === null) this.play(false);
    this.data = data;
    this.row.hidden = data.dates === null;
    if (data.dates === null) return;
    this.slider.range.max = data.dates.days;
    this.row.querySelector(".latest").disabled = data.isLatest;
    this.slider.follow(data.dates.day, data.received);
    if (!this.playing || !this.slider.isSettled(data.received)) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.step(data.dates.day), PLAY_PAUSE_MS);
  }
}
