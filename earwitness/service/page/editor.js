// The transcript: playing it, correcting it, and saving as that happens.
// Words are marked with CSS highlights, which leave the text alone, so the cursor and undo keep working.

import { $, api, clock, complain, fresh } from "./common.js";

const DOUBTFUL = 0.5, SAVE_AFTER_MS = 400, RETRY_MS = 3000, LEAD_SECONDS = 0.05;
const audio = $("#audio"), doubts = new Highlight(), playing = new Highlight();
CSS.highlights.set("doubt", doubts).set("playing", playing);

let paragraphs = [];
const unsaved = new Set(); // also those of a job that is no longer open
export const hasUnsaved = () => unsaved.size > 0;

// Only doubts near the screen are marked, as thousands of ranges slow every keystroke.
const nearby = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) target.paragraph.markDoubts(isIntersecting);
}, { rootMargin: "600px" });

function showStatus() {
  const trouble = [...unsaved].find((each) => each.trouble)?.trouble;
  $("#saved").textContent = trouble ? `Not saved: ${trouble}` : unsaved.size ? "Saving…" : "Saved";
  $("#saved").classList.toggle("warn", Boolean(trouble));
}

function playFrom(seconds) {
  audio.currentTime = Math.max(seconds - LEAD_SECONDS, 0);
  audio.play().catch(() => {}); // it was paused again before it began
}

class Paragraph {
  constructor(job) {
    this.job = job;
    this.element = Object.assign(fresh("#paragraph"), { paragraph: this });
    this.box = $("p", this.element);
    this.doubts = [];
    this.box.oninput = () => this.changed();
    this.box.onblur = () => this.save();
    this.box.onclick = () => getSelection().isCollapsed && this.playAtCursor();
    this.box.onkeydown = (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.playAtCursor();
    };
    $(".time", this.element).onclick = () => playFrom(this.stored.start);
    $(".speaker", this.element).onclick = () => this.rename();
    nearby.observe(this.element);
  }

  get text() {
    return this.box.textContent.replaceAll("\u00a0", " ").trim();
  }

  /** Take the server's version, except over typing that is not saved yet. */
  show(stored, editable) {
    const speaker = $(".speaker", this.element), time = $(".time", this.element);
    speaker.textContent = (this.speaker = stored.speaker) ?? "Add speaker";
    speaker.classList.toggle("named", Boolean(stored.speaker));
    speaker.title = "Rename this speaker";
    speaker.hidden = time.disabled = !editable;
    time.textContent = clock(stored.start);
    time.ariaLabel = `Play from ${time.textContent}`;
    this.box.ariaLabel = `Paragraph at ${time.textContent}`;
    this.box.contentEditable = editable ? "plaintext-only" : "false";
    if (unsaved.has(this) || stored.revision < this.stored?.revision) return;
    if (stored.text !== this.stored?.text) this.box.textContent = stored.text;
    this.stored = stored;
    this.markDoubts();
  }

  /** Each word with its place in the text. One that has been typed over since the last save has none. */
  placed() {
    const text = this.box.textContent;
    let at = 0;
    return this.stored.words.flatMap((word) => {
      const from = text.indexOf(word.text, at);
      if (from < 0 || from - at > 60) return [];
      at = from + word.text.length;
      return [{ ...word, from, to: at }];
    });
  }

  range({ from, to }) {
    const range = new Range(), walker = document.createTreeWalker(this.box, NodeFilter.SHOW_TEXT);
    for (let node, at = 0; (node = walker.nextNode()) && at < to; at += node.length) {
      if (from >= at && from < at + node.length) range.setStart(node, from - at);
      if (to <= at + node.length) range.setEnd(node, to - at);
    }
    return range;
  }

  markDoubts(near = this.near) {
    for (const range of this.doubts) doubts.delete(range);
    const words = (this.near = near) ? this.placed() : [];
    this.doubts = words.filter((word) => (word.confidence ?? 1) < DOUBTFUL).map((word) => this.range(word));
    for (const range of this.doubts) doubts.add(range);
  }

  playAtCursor() {
    const { focusNode, focusOffset } = getSelection(), before = new Range();
    if (audio.hidden || !this.box.contains(focusNode)) return;
    before.setStart(this.box, 0);
    before.setEnd(focusNode, focusOffset);
    const place = before.toString().length;
    playFrom(this.placed().findLast((word) => word.from <= place)?.start ?? this.stored.start);
  }

  changed() {
    audio.pause();
    unsaved.add(this);
    showStatus();
    this.timer ??= setTimeout(() => this.save(), SAVE_AFTER_MS);
  }

  async save(leaving = false) {
    clearTimeout(this.timer);
    this.timer = null;
    if (!unsaved.has(this) || (this.saving && !leaving) || this.conflict) return;
    const text = this.text, { number, revision } = this.stored;
    this.saving = true;
    try {
      this.stored = await api(`jobs/${this.job}/paragraphs/${number}`, "PUT", { text, revision });
      this.trouble = null;
      if (text === this.text) unsaved.delete(this);
      this.markDoubts();
    } catch (error) {
      this.trouble = error.message;
      if (error.status === 404) complain(error), forget(this.job);
      if (error.status === 409) await this.offerChoice().catch(() => {});
    }
    this.saving = false;
    if (unsaved.has(this)) this.timer ??= setTimeout(() => this.save(), this.trouble ? RETRY_MS : 0);
    showStatus();
  }

  async offerChoice() {
    const theirs = (await api(`jobs/${this.job}/paragraphs`))[this.stored.number];
    this.trouble = "choose a version of the marked paragraph";
    this.conflict = this.element.appendChild(fresh("#conflict"));
    $("blockquote", this.conflict).textContent = theirs.text;
    this.conflict.onclick = ({ target: { value } }) => {
      if (!value) return;
      this.conflict.remove();
      [this.conflict, this.trouble, this.stored] = [null, null, theirs];
      if (value === "theirs") this.box.textContent = theirs.text;
      this.box.focus();
      this.save();
    };
  }

  rename() {
    const dialog = $("#naming"), { speaker, only } = $("form", dialog).elements, old = this.speaker;
    [speaker.value, only.checked, dialog.returnValue] = [old ?? "", !old, ""];
    dialog.onclose = async () => {
      if (!dialog.returnValue) return;
      const change = { old, new: speaker.value, paragraph: only.checked ? this.stored.number : null };
      await api(`jobs/${this.job}/speakers`, "PUT", change).then(showStatus, complain);
      document.dispatchEvent(new Event("jobschanged"));
    };
    dialog.showModal();
    speaker.select();
  }
}

/** Whether every edit could be saved. */
export async function flush() {
  while ([...unsaved].some((each) => !each.trouble)) {
    unsaved.forEach((each) => each.save());
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  return !unsaved.size;
}

export function clear() {
  for (const each of paragraphs) each.save();
  paragraphs = [];
  nearby.disconnect();
  doubts.clear();
  playing.clear();
  $("#transcript").replaceChildren();
  $("#saved").textContent = "";
  if (unsaved.size) showStatus();
}

/** Give up the edits of a job that has been deleted. */
export function forget(job) {
  for (const each of unsaved) if (each.job === job) unsaved.delete(each);
}

export function show(job, stored, editable) {
  for (const each of stored) {
    if (!paragraphs[each.number]) {
      const left = [...unsaved].find((old) => old.job === job && old.stored.number === each.number);
      $("#transcript").append((paragraphs[each.number] = left ?? new Paragraph(job)).element);
    }
    paragraphs[each.number].show(each, editable);
  }
}

let followed;
function markPlaying() {
  const now = audio.currentTime + LEAD_SECONDS + 0.001;
  const paragraph = paragraphs.findLast((each) => each.stored.start <= now);
  const word = paragraph?.placed().findLast((each) => each.start <= now);
  playing.clear();
  if (word && now < word.end + 0.5) playing.add(paragraph.range(word));
  if (paragraph === followed || audio.paused) return;
  // Follow the speech, unless the reader has scrolled elsewhere.
  const { top, bottom } = followed?.element.getBoundingClientRect() ?? {};
  if (bottom > 0 && top < innerHeight) paragraph?.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  followed = paragraph;
}

audio.onseeking = markPlaying;
audio.onplay = function tick() {
  markPlaying();
  if (!audio.paused) setTimeout(tick, 50);
};
addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || $("#naming").open || audio.hidden || !paragraphs.length) return;
  audio.paused ? audio.play().catch(() => {}) : audio.pause();
});
addEventListener("pagehide", () => unsaved.forEach((each) => each.save(true)));
