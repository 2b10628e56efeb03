// Where the map's words go: near their marks, clear of one another and of every mark. All in pixels from the plot's top left.

const LABEL = { height: 21, line: 17, perCharacter: 7.1, raggedEnd: 26, gap: 21, farthest: 80, clearance: 12 };
const SHAPES = [[340, 1], [170, 1], [340, 2], [230, 2], [170, 3]]; // the most width, and lines

const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const least = (all, cost) => all.map((each) => [cost(each), each]).sort(([a], [b]) => a - b)[0]?.[1];

function overlap(a, b) {
  return a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height + 2 && b.top < a.top + a.height + 2;
}

function nearestOn({ left, width, top, height }, { x, y }) {
  return { x: clamp(x, left, left + width), y: clamp(y, top, top + height) };
}

function touches({ left, width, top, height }, { x, y, ringed }, by = LABEL.clearance + 8 * !!ringed) {
  return x > left - by && x < left + width + by && y > top - by && y < top + height + by;
}

const covered = (points, box, by) => points.reduce((sum, point) => sum + touches(box, point, by), 0);

// The name of a level line at `y`: above its right end, unless another place along it hides fewer marks.
function placeAlong(y, text, { width: room, height, points, taken }) {
  const width = Math.min(room, 8 + text.length * LABEL.perCharacter);
  const tops = [y - LABEL.height, y + 2].filter((top) => top >= -8 && top + LABEL.height <= height + 12);
  const boxes = [1, 0.75, 0.5, 0.25, 0].flatMap((along) => tops.map((top) => ({ left: along * (room - width), width, top, height: LABEL.height })));
  const cost = (box) => covered(points, box, 7) + 5 * taken.filter((other) => overlap(box, other)).length;
  const best = least(boxes, cost) ?? { left: room - width, width, top: y, height: LABEL.height };
  taken.push(best);
  return best;
}

// The nearest clear place, `above` or below a `line`. Whole words are worth a longer way.
// Where there is none, a label that `must` show takes the emptiest, and `hides` marks.
function placeLabel(point, text, { above, line, must }, { width: room, height, points, levels, taken }) {
  const full = 16 + text.length * LABEL.perCharacter, boxes = [];
  for (const [widest, lines] of SHAPES.filter(([, lines]) => full > 180 * (lines - 1))) {
    const needed = full / lines + LABEL.raggedEnd * (lines > 1), width = Math.min(widest, room, needed);
    const tall = LABEL.height + LABEL.line * (lines - 1), shape = 20 * lines + 150 * (width < needed) + 0.5 * lines * (needed - width);
    const sides = [point.x + LABEL.gap, point.x - LABEL.gap - width, point.x - width / 2, 0, room];
    for (const left of new Set(sides.map((side) => clamp(side, 0, room - width)))) {
      for (let top = -6; top + tall <= height + 6; top += height / 40) {
        const box = { left, width, top, height: tall }, end = nearestOn(box, point);
        if ((!must && distance(end, point) > LABEL.farthest) || taken.some((other) => overlap(box, other))) continue;
        const crossed = levels.filter((y) => y > top - 2 && y < top + tall + 2).length;
        const wrongSide = above ? top + tall > line : top < line;
        boxes.push({ ...box, end, lines, cost: distance(end, point) + shape + 60 * crossed + 200 * wrongSide });
      }
    }
  }
  boxes.sort((a, b) => a.cost - b.cost);
  // A line that runs through another mark would seem to name that one.
  const misleads = ({ end }) => points.some((other) =>
    distance(other, point) > 9 && distance(point, other) + distance(other, end) < distance(point, end) + 2);
  const clear = boxes.filter((box) => !points.some((other) => touches(box, other))).slice(0, 40);
  const best = least(clear, (box) => box.cost + 50 * misleads(box)) ?? (must && least(boxes.slice(0, 60), (box) => covered(points, box)));
  if (!best) return null;
  taken.push(best);
  return { ...best, hides: !clear.length };
}

// Marks that lie within `reach` of one another, so that one hides the rest.
function pilesOf(points, reach) {
  const piles = [];
  for (const point of points) {
    const pile = piles.find(([first]) => Math.abs(first.x - point.x) <= reach && distance(first, point) <= reach);
    if (pile) pile.push(point);
    else piles.push([point]);
  }
  return piles.filter((pile) => pile.length > 1);
}
