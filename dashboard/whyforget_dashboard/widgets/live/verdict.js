// A longer headline is set smaller, since a third line would move the slider under the hand.
const TWO_LINES = 160;

export default function ({ parentElement: root, data }) {
  const box = root.querySelector(".verdict");
  let shown;
  board.paintVerdict = (frame = shown.frame, exact = true) => {
    shown = { frame };
    // A question that passes has its evidence kept, which is no comfort if another memory is recalled first.
    const warning = data.recalls ? board.warning : null;
    const leads = warning && frame.tone !== "bad";
    const headline = data.lead + (leads ? warning : frame.headline);
    box.className = `verdict ${leads ? "bad" : frame.tone}${exact ? "" : " waiting"}`;
    box.classList.toggle("long", headline.length > TWO_LINES);
    box.querySelector("h1").textContent = headline;
    box.querySelector("p").textContent = leads ? `${frame.opening}.` : warning || frame.detail;
  };
  board.server = data;
  board.paintVerdict(data.frame);
  board.followServer?.();
}
