// Tells a test when the page has nothing left to do by itself. See `Tab.settle`.
(() => {
  // Longer than any control waits before it tells the server, and shorter than a toast stays.
  const DEBOUNCE_MS = 250;
  const { setTimeout: set, clearTimeout: clear } = window;
  const pending = new Set();

  window.setTimeout = (callback, delay = 0, ...rest) => {
    const id = set(() => (pending.delete(id), callback(...rest)), delay);
    if (delay <= DEBOUNCE_MS) pending.add(id);
    return id;
  };
  window.clearTimeout = (id) => (pending.delete(id), clear(id));

  const BUSY = "[data-test-script-state=running], [data-test-script-state=rerunRequested]";
  const isBusy = () => pending.size > 0 || document.querySelector(BUSY) !== null;
  const painted = () => new Promise((done) => requestAnimationFrame(() => set(done)));

  window.untilQuiet = async () => {
    for (let calm = 0; calm < 2; calm = isBusy() ? 0 : calm + 1) await painted();
    return true;
  };
})();
