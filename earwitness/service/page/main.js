// The list of jobs, uploads, and which job is open. The address's fragment is that job's id.

import { $, api, clock, complain, fresh } from "./common.js";
import * as editor from "./editor.js";
import { dictate, record } from "./microphone.js";

const BUSY_MS = 700, IDLE_MS = 4000, UNFINISHED = ["queued", "running", "listening"];
const entries = new Map();
let jobs = [], open = null, shown = null, timer, asked = 0, stopMicrophone = null, dictated = null;
let uploads = Promise.resolve();

function describe({ state, progress, seconds, created }) {
  const day = new Date(1000 * created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const states = { queued: "Waiting", listening: "Listening", failed: "Failed", cancelled: "Cancelled" };
  return states[state] ?? (state === "done" ? `${clock(seconds)} · ${day}` : `Transcribing, ${Math.floor(100 * progress)}%`);
}

function showList() {
  for (const [id, entry] of entries) {
    if (jobs.some((job) => job.id === id)) continue;
    entry.remove();
    entries.delete(id);
  }
  for (const job of jobs.toReversed()) {
    if (!entries.has(job.id)) $("#jobs").prepend(entries.set(job.id, fresh("#entry")).get(job.id));
    const link = $("a", entries.get(job.id));
    Object.assign(link, { href: `#${job.id}`, ariaCurrent: job.id === open ? "page" : null });
    $(".name", link).textContent = job.name;
    $(".quiet", link).textContent = describe(job);
    $(".quiet", link).classList.toggle("warn", job.state === "failed");
    Object.assign($("progress", link), { value: job.progress, hidden: job.state !== "running" });
  }
}

/** Without the file's name, or a remedy that names a setting which the page lacks. */
function noteItem(note, name) {
  const text = note.replace(`${name}: `, "").replace(/; [^;]*`.*/, "");
  return Object.assign(document.createElement("li"), { textContent: `Note: ${text}.` });
}

async function showJob() {
  const job = jobs.find(({ id }) => id === open), done = job?.state === "done", unfinished = UNFINISHED.includes(job?.state);
  document.body.classList.toggle("open", Boolean(job));
  document.title = job ? `${job.name} - Earwitness` : "Earwitness";
  [$("#job").hidden, $("#welcome").hidden] = [!job, Boolean(job)];
  if (!job) return $("#audio").pause();
  const live = job.id === dictated, empty = done && !job.revision;
  $("#title").textContent = job.name;
  $("#state").textContent = job.error ?? (empty ? "No speech was heard." : describe(job));
  $("#state").classList.toggle("warn", Boolean(job.error));
  const visible = {
    downloads: done && !empty, hint: done && !empty, audio: done && job.seconds, state: !done || empty,
    stop: live, commands: live, cancel: unfinished && !live, retry: !done && !unfinished, delete: !live,
  };
  for (const [id, wanted] of Object.entries(visible)) $(`#${id}`).hidden = !wanted;
  const version = `${job.id} ${job.state} ${job.revision}`;
  if (version === shown) return;
  for (const link of document.querySelectorAll("#downloads a")) link.href = `v1/jobs/${job.id}/result?format=${link.dataset.format}`;
  $("#notes").replaceChildren(...job.notes.map((note) => noteItem(note, job.name)));
  if (visible.audio && !$("#audio").src.includes(job.id)) $("#audio").src = `v1/jobs/${job.id}/audio`;
  const paragraphs = await api(`jobs/${job.id}/paragraphs`);
  if (open !== job.id) return;
  shown = version;
  editor.show(job.id, paragraphs, done);
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++asked;
  try {
    const found = await api("jobs");
    if (turn !== asked) return;
    jobs = found;
    showList();
    await showJob();
  } catch (error) {
    if (error.status !== 404) complain(error);
  }
  if (turn === asked) timer = setTimeout(refresh, jobs.some(({ state }) => UNFINISHED.includes(state)) ? BUSY_MS : IDLE_MS);
}

async function route() {
  [open, shown] = [location.hash.slice(1), null];
  $("#audio").pause();
  editor.clear();
  await refresh();
  scrollTo(0, 0);
  $("#title").focus();
}

/** fetch cannot report an upload's progress. */
function send(file, entry) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" }), form = new FormData();
    form.append("file", file);
    request.upload.onprogress = ({ loaded, total }) => {
      $("progress", entry).value = loaded / total;
      $(".quiet", entry).textContent = loaded < total ? `Uploading, ${Math.floor((100 * loaded) / total)}%` : "Checking";
    };
    request.onloadend = () => {
      if (request.status === 202) return resolve(request.response);
      reject(new Error(request.response?.error?.message ?? `${file.name}: could not be sent. It may be too large.`));
    };
    request.open("POST", "v1/jobs");
    request.send(form);
  });
}

/** A recording has no other copy, so if it cannot be sent, the browser saves it. */
function upload(file, onlyCopy = false) {
  const entry = $("#uploads").appendChild(fresh("#entry"));
  [$(".name", entry).textContent, $(".quiet", entry).textContent] = [file.name, "Waiting to upload"];
  uploads = uploads.then(async () => {
    try {
      const job = await send(file, entry);
      if (!jobs.some(({ id }) => id === open) && $("#uploads").children.length === 1) location.hash = job.id;
    } catch (error) {
      complain(error);
      if (onlyCopy) Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name }).click();
    }
    entry.remove();
    refresh();
  });
}

/** A button that starts the microphone, and then stops it. */
function toggle(button, other, start) {
  const label = button.textContent;
  const ended = () => {
    stopMicrophone = dictated = null;
    Object.assign(button, { textContent: label, className: "", disabled: (other.disabled = false) });
    refresh();
  };
  button.onclick = async () => {
    if (stopMicrophone) return stopMicrophone();
    stopMicrophone = () => {};
    other.disabled = true;
    try {
      stopMicrophone = await start(ended);
      Object.assign(button, { textContent: "Stop", className: "live" });
    } catch (error) {
      complain(error);
      ended();
    }
  };
}

toggle($("#record"), $("#dictate"), (ended) => record((file) => (upload(file, true), ended())));
toggle($("#dictate"), $("#record"), async (ended) => {
  $("#commands").textContent = `You can say: ${Object.keys(await api("dictation/commands")).join(" · ")}`;
  return dictate(({ job, paragraphs, error }) => {
    if (error) complain({ message: error });
    if (job) location.hash = dictated = job.id;
    if (!paragraphs || open !== dictated || !shown) return;
    editor.show(dictated, paragraphs, false);
    $("#transcript").lastElementChild.scrollIntoView({ block: "nearest" });
  }, ended);
});

for (const link of document.querySelectorAll("#downloads a")) {
  link.download = "";
  link.onclick = async (event) => {
    if (!editor.hasUnsaved()) return;
    event.preventDefault();
    if (await editor.flush()) link.click();
    else complain({ message: "Some corrections are not saved yet, so the file would lack them." });
  };
}
$("#stop").onclick = () => stopMicrophone();
$("#add").onclick = $("#welcome").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => {
  for (const file of target.files) upload(file);
  target.value = "";
};
for (const action of ["cancel", "retry"]) {
  $(`#${action}`).onclick = () => api(`jobs/${open}/${action}`, "POST").then(refresh, complain);
}
$("#delete").onclick = () => {
  if (!confirm(`Delete “${$("#title").textContent}”, with its audio and your corrections?`)) return;
  const id = open;
  api(`jobs/${id}`, "DELETE").then(() => (editor.forget(id), (location.hash = "")), complain);
};

for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", kind === "dragover");
    if (kind === "drop") for (const file of event.dataTransfer.files) upload(file);
  });
}
addEventListener("beforeunload", (event) => {
  if (editor.hasUnsaved() || stopMicrophone || $("#uploads").children.length) event.preventDefault();
});
addEventListener("hashchange", route);
addEventListener("focus", refresh);
document.addEventListener("jobschanged", refresh);
route();
