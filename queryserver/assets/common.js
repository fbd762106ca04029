// Asking the node, and making elements. Text from the cluster only ever becomes text nodes.

const TOKEN = "leat-token";
const TIMEOUT_MS = 10000;

export class Refusal extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {string} token */
export function signIn(token) {
  sessionStorage.setItem(TOKEN, token);
}

/** Keeps a number that a double cannot hold as it was written. */
function exactly(_name, value, context) {
  const rounded = typeof value === "number" && context && String(value) !== context.source;
  return rounded && JSON.rawJSON ? JSON.rawJSON(context.source) : value;
}

/**
 * @param {string} path relative to the page, which a proxy may serve below a prefix
 * @param {{body?: object, exact?: boolean}} options a body makes it a POST
 */
export async function ask(path, { body, exact } = {}) {
  const token = sessionStorage.getItem(TOKEN);
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const text = await response.text();
  if (response.ok) return JSON.parse(text, exact ? exactly : undefined);
  const isProblem = response.headers.get("Content-Type") === "application/problem+json";
  const detail = isProblem ? JSON.parse(text).detail : `HTTP status ${response.status}`;
  throw new Refusal(response.status, detail);
}

/** @param {Element} made @param {object} attributes @param {(Node | string)[]} children */
function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {string} tag */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
  return document.getElementById(id);
}

/** @param {number} number */
export function count(number) {
  return Math.round(number).toLocaleString("en");
}
