// What the whole tab needs of the browser, and Streamlit does not do.

const ONCE = "[class*='st-key-once-'] button";
const DOWNLOAD = "[data-testid=stDownloadButton] button";
const LEAVES = ".st-key-tour button, .st-key-context button, header a";
const TURN_MS = 20_000;
const ERASURES_MS = 2000;
const ACTIONS = ["pointerdown", "pointerup", "click", "keydown", "input", "drop"];

const pause = (ms) => new Promise((next) => setTimeout(next, ms));

// The server's key for a button guards one drawing. A second click may land on the next, or on what took its place.
function ignoreSecondClicks() {
  let wrote = false;
  window.addEventListener("click", (event) => {
    const writes = event.target.closest?.(ONCE) != null;
    if (event.detail < 2) wrote = writes;
    else if (wrote || writes) {
      event.stopImmediatePropagation();
      event.preventDefault();
    }
  }, true);
}

// Streamlit adds an entry for every change of address, and two for a change of page.
function addOneEntryAnAction() {
  let acted = false;
  for (const type of ACTIONS) window.addEventListener(type, () => { acted = true; }, true);
  window.addEventListener("popstate", () => { acted = false; });
  // Back leaves unsaved work alone, so an entry that differed only in that would do nothing.
  const place = (address) => {
    const url = new URL(address, location.href);
    url.searchParams.delete("unsaved");
    return url.href;
  };
  const push = history.pushState.bind(history);
  history.pushState = (state, title, address) => {
    if (!acted || place(address) === place(location.href)) return history.replaceState(state, title, address);
    acted = false;
    push(state, title, address);
  };
}

// Streamlit reconnects in silence, even to a server that has forgotten the tab. A run shows which it is.
function runOnReconnecting(tab) {
  const app = document.querySelector("[data-test-connection-state]");
  const notice = element("p", "wf-offline", "The server is not answering. This page will carry on when it is back.");
  notice.setAttribute("role", "alert");
  new MutationObserver(() => {
    app.inert = app.dataset.testConnectionState !== "CONNECTED";
    if (app.inert) return document.body.append(notice);
    notice.remove();
    tab.run();
  }).observe(app, { attributeFilter: ["data-test-connection-state"] });
}

// Redraws a tab that is left open when a memory is erased elsewhere. A fragment on a timer cannot do this:
// a tick that crosses a change of page names the old page, and leaves the tab blank.
async function followErasures(tab) {
  for (let asked = null; ; await pause(ERASURES_MS)) {
    if (!tab.erasures || document.querySelector(".wf-offline")) continue;
    const count = await fetch(tab.erasures.address).then((answer) => answer.json()).catch(() => null);
    if (count === null || count === asked || count === tab.erasures?.seen) continue;
    asked = count;
    tab.run();
  }
}

// A presenter's clicker sends Page Up and Page Down. A slider would take them, or the page scroll.
// Streamlit merges quick clicks into one, so each waits for the step before it to show.
function turnTheTourByClicker() {
  const button = (way) => document.querySelector(`.st-key-tour-${way} button`);
  const place = () => document.querySelector(".wf-tour-place")?.textContent;
  const isRunning = () => document.querySelector("[data-test-script-state=running]") !== null;
  const until = async (isDone) => {
    for (const end = Date.now() + TURN_MS; !isDone() && Date.now() < end;) await pause(30);
  };
  const waiting = [];
  async function turn() {
    for (; waiting.length; waiting.shift()) {
      await until(() => button(waiting[0])?.disabled === false || !isRunning());
      if (button(waiting[0])?.disabled !== false) continue;
      const from = place();
      button(waiting[0]).click();
      await until(() => place() ? place() !== from : !isRunning());
    }
  }
  window.addEventListener("keydown", (event) => {
    const way = { PageUp: "back", PageDown: "next" }[event.key];
    if (!way) return;
    board.stopPlay?.();
    if (!button(way) && !waiting.length) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (!event.repeat && waiting.push(way) === 1) turn();
  }, true);
}

// Typed text is sent when its field is left, so a download that follows at once would be of the page before.
function downloadWhatWasTyped() {
  let waiting;
  window.addEventListener("click", (event) => {
    const pressed = event.isTrusted && event.target.closest?.(DOWNLOAD);
    if (!pressed) return;
    event.stopImmediatePropagation();
    const label = pressed.textContent;
    let ticks = 0, calm = 0;
    clearInterval(waiting);
    waiting = setInterval(() => {
      calm = document.querySelector("[data-test-script-state=notRunning]") ? calm + 1 : 0;
      if (++ticks < 6 || calm < 2) return; // six outlast any field's wait before it tells the server
      clearInterval(waiting);
      const drawnAgain = [...document.querySelectorAll(DOWNLOAD)].findLast((each) => each.textContent === label);
      (pressed.isConnected ? pressed : drawnAgain)?.click();
    }, 50);
  }, true);
}

// A dialog hears Escape only while it has the focus, which a button loses when it is disabled or replaced.
function closeDialogsOnEscape() {
  window.addEventListener("keydown", (event) => {
    const dialog = event.key === "Escape" && document.querySelector("[data-testid=stDialog]");
    if (dialog && !dialog.contains(event.target)) dialog.querySelector("button[aria-label=Close]")?.click();
  });
}

// Play would carry its date into the view that comes next.
function stopPlayOnLeaving() {
  window.addEventListener("popstate", () => board.stopPlay?.());
  window.addEventListener("click", ({ target }) => target.closest?.(LEAVES) && board.stopPlay?.(), true);
}

export default function ({ data, setTriggerValue }) {
  if (!board.tab) {
    board.tab = { session: data.session };
    ignoreSecondClicks();
    addOneEntryAnAction();
    downloadWhatWasTyped();
    closeDialogsOnEscape();
    turnTheTourByClicker();
    stopPlayOnLeaving();
    runOnReconnecting(board.tab);
    followErasures(board.tab);
  }
  board.tab.erasures = data.erasures;
  board.tab.run = () => setTriggerValue("rerun", true);
  // The controls hold values that a new session never heard of. The address is all that both know.
  if (board.tab.session !== data.session) location.reload();
}
