// What the page's parts share. Users' text only ever goes into textContent, so it stays text.

export const $ = (selector, root = document) => root.querySelector(selector);
export const fresh = (template) => $(template).content.firstElementChild.cloneNode(true);

export function clock(seconds) {
  const whole = Math.floor(seconds), two = (n) => String(n).padStart(2, "0");
  const hours = Math.floor(whole / 3600), minutes = Math.floor(whole / 60) % 60;
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

/** Throws an error with the server's message and its `status`, which is 0 if it did not answer. */
export async function api(path, method = "GET", body) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const keepalive = Boolean(json) && json.body.length < 10_000; // so a save outlives its tab
  const answer = await fetch(`v1/${path}`, { method, keepalive, ...json }).catch(() => null);
  const content = await answer?.json().catch(() => null);
  if (answer?.ok) return content;
  const message = content?.error?.message ?? "The server does not answer.";
  throw Object.assign(new Error(message), { status: answer?.status ?? 0 });
}

/** Messages stay until they are closed, so one file's does not hide another's. */
export function complain(error) {
  const box = $("#problem"), lines = box.hidden ? [] : $("span", box).textContent.split("\n");
  $("span", box).textContent = [...new Set([...lines, error.message])].slice(-5).join("\n");
  box.hidden = false;
}

$("#problem button").onclick = () => ($("#problem").hidden = true);
