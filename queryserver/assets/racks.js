// Racks, their nodes, and each node's copies.

import { byId, count, html } from "./common.js";

function drawTask(task) {
  const role = task.parked || (task.granted && task.paused) ? "parked" : task.role;
  const lag = task.granted && task.lag > 0 ? ` +${count(task.lag)}` : "";
  const facts = [
    role,
    task.lag === null ? "" : `lag ${count(task.lag)}`,
    task.staleness_ms === null ? "" : `${count(task.staleness_ms)} ms stale`,
    task.behind ? `${count(Math.round(task.behind.seconds))} s behind` : "",
    task.parked ?? task.behind?.detail,
  ];
  const title = facts.filter(Boolean).join(", ");
  return html("span", { class: `task ${role}`, title }, task.task + lag);
}

function drawRestore({ task, restore }) {
  const known = restore.total !== null;
  const share = known ? ` of ${count(restore.total)}` : "";
  const unit = restore.source === "log" ? "offsets" : `bytes from a ${restore.source}`;
  const left = restore.seconds_left === null ? "" : `, ${count(restore.seconds_left)} s left`;
  return html(
    "label",
    { class: "detail" },
    `Restoring ${task}: ${count(restore.done)}${share} ${unit}${left}`,
    html("progress", known ? { value: restore.done, max: Math.max(restore.total, 1) } : {}),
  );
}

function drawNode({ name, url, status, error }) {
  const heading = html("strong", { title: name }, url.replace(/^https?:\/\//, "") || name);
  if (!status) {
    const reason = html("div", { class: "detail" }, `No answer: ${error}`);
    return html("div", { class: "node silent" }, heading, reason);
  }
  const facts = [
    `lag ${status.lag_exact ? "" : "about "}${count(status.lag)}`,
    status.leader && "leader",
    status.draining && "draining",
  ];
  const tasks = status.tasks.toSorted((a, b) => b.granted - a.granted);
  return html(
    "div",
    { class: "node" },
    html("div", {}, heading, html("small", {}, facts.filter(Boolean).join(" · "))),
    html("div", { class: "tasks" }, ...tasks.map(drawTask)),
    ...tasks.filter((task) => task.restore).map(drawRestore),
  );
}

export function drawRacks(nodes) {
  const racks = new Map();
  for (const node of nodes.toSorted((a, b) => a.url.localeCompare(b.url))) {
    const rack = node.rack === null ? "No rack" : `Rack ${node.rack}`;
    racks.set(rack, [...(racks.get(rack) ?? []), node]);
  }
  byId("racks").replaceChildren(
    ...[...racks.keys()]
      .sort()
      .map((rack) =>
        html("div", { class: "rack" }, html("h3", {}, rack), ...racks.get(rack).map(drawNode)),
      ),
  );
}
