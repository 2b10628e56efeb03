export default function ({ parentElement: root, data }) {
  const box = root.querySelector(".verdict");
  board.paintVerdict = (frame, exact = true) => {
    box.className = `verdict ${frame.tone}${exact ? "" : " waiting"}`;
    box.querySelector("h1").textContent = frame.headline;
    box.querySelector("p").textContent = frame.detail;
  };
  board.server = data;
  board.paintVerdict(data.frame);
  board.followServer?.();
}
