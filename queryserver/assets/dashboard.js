// Looks at the cluster once a second, through the node that served the page.

import { listStores } from "./browser.js";
import { ask, byId, count, html, signIn } from "./common.js";
import { drawGraph, ratesBetween, showRates } from "./graph.js";
import { drawRacks } from "./racks.js";

const INTERVAL_MS = 1000;
/** Rates span this many looks, since records are counted a commit at a time. */
const SMOOTHED_LOOKS = 4;

/** The topology's steps; null until they are known, and after a failure, as the build may change. */
let steps = null;
let drawn = "";
let looks = [];

function showWarnings(texts) {
  byId("warnings").replaceChildren(...[...new Set(texts)].map((text) => html("li", {}, text)));
}

function showSummary(cluster, rates) {
  const statuses = cluster.nodes.flatMap((node) => node.status ?? []);
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const sources = steps.filter((step) => step.kind === "source");
  const tasks = statuses.flatMap((status) => status.tasks);
  const figures = {
    "Records a second": rates ? count(sum(sources.map((step) => rates[step.id]))) : "…",
    Lag: count(sum(statuses.map((status) => status.lag))),
    "Dead letters": count(sum(tasks.map((task) => task.dead_letters))),
    Nodes: `${statuses.length} of ${cluster.nodes.length}`,
    Plan: `${cluster.plan_version}, ${cluster.settled ? "settled" : "moving"}`,
  };
  byId("summary").replaceChildren(
    ...Object.entries(figures).map(([name, figure]) =>
      html("div", {}, html("dt", {}, name), html("dd", {}, figure)),
    ),
  );
  showWarnings(statuses.flatMap((status) => status.warnings));
}

async function learnBuild() {
  const [topology, { stores }] = await Promise.all([ask("v1/topology"), ask("v1/stores")]);
  steps = topology.steps;
  const build = JSON.stringify([steps, stores]);
  if (build === drawn) return;
  drawn = build;
  drawGraph(steps);
  listStores(stores);
}

async function look() {
  if (!steps) await learnBuild();
  const time = performance.now();
  const cluster = await ask("v1/cluster");
  looks = [...looks, { time, cluster }].slice(-SMOOTHED_LOOKS);
  const rates = looks.length > 1 ? ratesBetween(steps, looks[0], looks.at(-1)) : null;
  document.title = `${cluster.application} · leat`;
  byId("application").textContent = cluster.application;
  byId("sign-in").hidden = true;
  byId("content").hidden = false;
  if (rates) showRates(rates);
  showSummary(cluster, rates);
  drawRacks(cluster.nodes);
}

function showFailure(error) {
  const denied = error.status === 401 || error.status === 403;
  steps = null;
  byId("sign-in").hidden = byId("sign-in").hidden && !denied;
  if (denied) byId("content").hidden = true;
  showWarnings([denied ? `Refused: ${error.message}` : `Not up to date: ${error.message}`]);
}

async function keepLooking() {
  if (!document.hidden) await look().catch(showFailure);
  setTimeout(keepLooking, INTERVAL_MS);
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(byId("token").value.trim());
  byId("token").value = "";
});
keepLooking();
