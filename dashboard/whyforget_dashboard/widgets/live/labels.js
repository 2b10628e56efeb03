// Where the map's labels go: near their marks and on their side of the cut, clear of one another, and over as few marks as can be.

const LABEL = { height: 21, widest: 250, perCharacter: 7.3, gap: 20 };

function overlap(a, b) {
  return a.left < b.left + b.width && b.left < a.left + a.width && Math.abs(a.top - b.top) < LABEL.height + 2;
}

function covered(points, { left, width, top }) {
  return points.filter(({ x, y }) => x > left - 7 && x < left + width + 7 && y > top - 7 && y < top + LABEL.height + 7).length;
}

// The name of a level line at `y`: above its right end, unless another place along it hides fewer marks.
function placeAlong(y, text, { width: room, height, points, taken }) {
  const width = Math.min(room, 8 + text.length * LABEL.perCharacter);
  const tops = [y - LABEL.height, y + 2].filter((top) => top >= -8 && top + LABEL.height <= height + 12);
  const boxes = [1, 0.75, 0.5, 0.25, 0].flatMap((along) => tops.map((top) => ({ left: along * (room - width), width, top })));
  const cost = (box) => covered(points, box) + 5 * taken.filter((other) => overlap(box, other)).length;
  const best = boxes.reduce((best, box) => (cost(box) < cost(best) ? box : best), boxes[0] ?? { left: room - width, width, top: y });
  taken.push(best);
  return best;
}

// All in pixels from the plot's top left. `taken` holds boxes to stay clear of, and gains the new one.
function placeLabel(point, text, above, { width: room, height, points, taken }) {
  const width = Math.min(LABEL.widest, room, 16 + text.length * LABEL.perCharacter);
  const sides = [point.x + LABEL.gap, point.x - LABEL.gap - width, point.x - width / 2];
  let best = null;
  for (let line = -8; line <= 8; line++) {
    for (const side of sides) {
      const left = Math.max(0, Math.min(side, room - width));
      const box = { left, width, top: point.y - LABEL.height / 2 + line * (LABEL.height + 3) };
      if (box.top < -6 || box.top + LABEL.height > height + 6 || taken.some((other) => overlap(box, other))) continue;
      const cost = Math.abs(line) + (above === line < 0 ? 0 : 3) + 40 * covered(points, box) / (4 + Math.sqrt(points.length));
      if (best === null || cost < best.cost) best = { ...box, cost };
    }
  }
  if (best !== null) taken.push(best);
  return best;
}
