// Where the map's labels go: near their marks and on their side of the cut, clear of one another, and over as few marks as can be.

const LABEL = { height: 21, widest: 250, perCharacter: 7.3, gap: 20 };

function overlap(a, b) {
  return a.left < b.left + b.width && b.left < a.left + a.width && Math.abs(a.top - b.top) < LABEL.height + 2;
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
      const covered = points.filter(({ x, y }) =>
        x > left - 7 && x < left + width + 7 && y > box.top - 7 && y < box.top + LABEL.height + 7).length;
      const cost = Math.abs(line) + (above === line < 0 ? 0 : 3) + 40 * covered / (4 + Math.sqrt(points.length));
      if (best === null || cost < best.cost) best = { ...box, cost };
    }
  }
  if (best !== null) taken.push(best);
  return best;
}
