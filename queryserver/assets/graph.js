// The topology as boxes in columns, each with the rate at which the cluster feeds it.

import { byId, count, svg } from "./common.js";

const BOX = { width: 190, height: 66, across: 48, down: 18 };
const LABEL_CHARACTERS = 27;

/** A step always comes after those that feed it, so one pass finds every column. */
function place(steps) {
  const columns = steps.map(() => 0);
  const heights = [];
  return steps.map((step) => {
    const column = columns[step.id];
    for (const next of step.next) columns[next] = Math.max(columns[next], column + 1);
    const row = heights[column] ?? 0;
    heights[column] = row + 1;
    return { x: 1 + column * (BOX.width + BOX.across), y: 1 + row * (BOX.height + BOX.down) };
  });
}

function shorten(text) {
  return text.length > LABEL_CHARACTERS ? `${text.slice(0, LABEL_CHARACTERS - 1)}…` : text;
}

function drawEdge(step, from, to) {
  const [x1, y1] = [from.x + BOX.width, from.y + BOX.height / 2];
  const [x2, y2] = [to.x - 1, to.y + BOX.height / 2];
  const bend = BOX.across / 2;
  return svg("path", {
    class: step.kind === "repartition-sink" ? "edge through-kafka" : "edge",
    d: `M${x1},${y1} C${x1 + bend},${y1} ${x2 - bend},${y2} ${x2},${y2}`,
    "marker-end": "url(#arrow)",
  });
}

function drawStep(step, at) {
  const stores = step.stores.length ? `store ${step.stores.join(", ")}` : step.kind;
  return svg(
    "g",
    {
      class: step.stores.length ? "step stateful" : "step",
      transform: `translate(${at.x},${at.y})`,
    },
    svg("title", {}, `${step.label}, in the sub-topology ${step.subtopology}`),
    svg("rect", { width: BOX.width, height: BOX.height, rx: 6 }),
    svg("text", { x: 10, y: 19 }, shorten(step.label)),
    svg("text", { x: 10, y: 40, class: "rate", id: `rate-${step.id}` }, "…"),
    svg("text", { x: 10, y: 57, class: "stores" }, shorten(stores)),
  );
}

export function drawGraph(steps) {
  const places = place(steps);
  const marker = { id: "arrow", markerWidth: 6, markerHeight: 6, refX: 6, refY: 3, orient: "auto" };
  const size = {
    width: Math.max(...places.map((at) => at.x)) + BOX.width + 1,
    height: Math.max(...places.map((at) => at.y)) + BOX.height + 1,
  };
  byId("graph").replaceChildren(
    svg(
      "svg",
      { ...size, role: "img", "aria-label": "The topology" },
      svg("marker", marker, svg("path", { d: "M0,0 L6,3 L0,6 z" })),
      ...steps.flatMap((step) =>
        step.next.map((next) => drawEdge(step, places[step.id], places[next])),
      ),
      ...steps.map((step) => drawStep(step, places[step.id])),
    ),
  );
}

/**
 * Records a second for each step, between two looks at the cluster. A node counts only if it
 * answered both times, and if its build has the same step there.
 */
export function ratesBetween(steps, before, after) {
  const seconds = (after.time - before.time) / 1000;
  const earlier = new Map(before.cluster.nodes.map((node) => [node.name, node.status?.steps]));
  return steps.map((step) => {
    let records = 0;
    for (const node of after.cluster.nodes) {
      const [was, is] = [earlier.get(node.name)?.[step.id], node.status?.steps[step.id]];
      if (was?.label === step.label && is?.label === step.label) {
        records += Math.max(is.records - was.records, 0);
      }
    }
    return records / seconds;
  });
}

export function showRates(rates) {
  rates.forEach((rate, id) => {
    byId(`rate-${id}`).textContent = `${count(rate)} /s`;
  });
}
