// The page of one kata: it follows the server's state, and asks for runs and hints.
import { Document, Drafts } from "./document.js";
import { Pane } from "./pane.js";
import { ask, Denied } from "./server.js";
import { swap } from "./swap.js";

const IDLE_MILLISECONDS = 1500;
const OFFLINE =
  "The server does not answer. Keep typing: this browser holds your work, and saves it when the server is back.";

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const isReadOnly = "readOnly" in main.dataset;
const query = new URLSearchParams(location.search);
const isAttack = query.has("attack");
const drafts = new Drafts(`bugkata ${main.dataset.drafts}`);
const panes = { tests: new Pane(byId("tests")), code: new Pane(byId("code")) };
const documents = new Map();

let state = null; // The last that the server sent.
let lostContact = ""; // Why the server's state cannot be read.
let refusal = ""; // Why the last run or hint was refused.
let askedAt = null; // When a run was asked for, until the server's state shows it.
let leftDrafts = isReadOnly ? [] : drafts.all(); // Typing that an earlier page did not save.
let lookAgain = () => {};

const allDocuments = () => [...documents.values()];
const paneOf = (doc) => Object.values(panes).find((pane) => pane.has(doc));

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function showStatus() {
  const unsaved = allDocuments().filter((doc) => !doc.isSaved);
  const notice = lostContact || unsaved.find((doc) => doc.refusal)?.refusal || refusal;
  byId("notice").hidden = !notice;
  setText(byId("notice"), notice);

  const isBlocked = lostContact || unsaved.some((doc) => doc.refusal || doc.conflict || doc.isMissing);
  const isRun = wasRun();
  main.classList.toggle("edited", Boolean(state?.view) && !isRun);
  let saving = isRun || isRunning() ? "Saved" : "Saved, not run yet";
  if (unsaved.length) saving = isBlocked ? "Not saved" : "Saving…";
  setText(byId("saving"), isReadOnly ? "Read only" : saving);

  let queue = isRunning() && !lostContact ? "Running…" : "";
  if (queue && state?.place) queue = `Number ${state.place} in the queue`;
  setText(byId("queue"), queue);
  byId("results").ariaBusy = String(isRunning());
}

// Are the results those of the text in the editors?
function wasRun() {
  const versions = state?.view?.versions ?? {};
  const present = allDocuments().filter((doc) => !doc.isMissing);
  const isSame = (doc) => doc.locked || doc.isAt(versions[doc.name]);
  return present.every(isSame) && Object.keys(versions).every((name) => present.some((doc) => doc.name === name));
}

function offlineNotice() {
  return state?.rules.deadline ? `${OFFLINE} Only what reaches it before the deadline is marked.` : OFFLINE;
}

function isRunning() {
  return askedAt !== null || Number.isInteger(state?.place);
}

function openDocument(file) {
  const pane = ["tests", "rival"].includes(file.role) ? panes.tests : panes.code;
  const doc = new Document(file, drafts, showStatus, () => pane.describeLine());
  documents.set(file.name, doc);
  pane.add(doc);
  return doc;
}

function closeDocument(doc) {
  paneOf(doc).remove(doc);
  documents.delete(doc.name);
  showStatus();
}

// `since` is when the request left. A file that was saved after that is newer here than there.
function showFiles(since) {
  const isGone = (doc) => !state.files.some((file) => file.name === doc.name);
  for (const file of state.files.filter((file) => !documents.has(file.name))) {
    const renamed = allDocuments().find((doc) => isGone(doc) && doc.startedFrom(file));
    if (renamed) {
      documents.delete(renamed.name);
      documents.set(file.name, renamed);
      renamed.receive(file);
      paneOf(renamed).showTabs();
    } else {
      openDocument(file);
    }
  }
  for (const file of state.files) {
    const doc = documents.get(file.name);
    if (doc.savedAt < since) doc.receive(file);
    else state.tag = "";
    if (doc.conflict) paneOf(doc).reveal(doc);
  }
  for (const doc of allDocuments().filter(isGone)) {
    if (doc.locked || (doc.isSaved && !doc.editor.view.hasFocus)) closeDocument(doc);
    else doc.keepMissing(() => closeDocument(doc));
  }
}

// A file takes up one draft at a time. The next waits until that one is saved.
function resumeDrafts() {
  for (const draft of leftDrafts) {
    const renamed = allDocuments().find((doc) => doc.isAt(draft.version));
    const gone = { name: draft.name, role: "tests", text: draft.saved, version: draft.version };
    const doc = documents.get(draft.name) ?? renamed ?? openDocument(gone);
    if (!doc.isSaved || doc.locked) continue;
    leftDrafts = leftDrafts.filter((other) => other !== draft);
    doc.resume(draft);
    paneOf(doc).reveal(doc);
    showFiles(performance.now());
  }
}

function showResults(earlier) {
  const { view, rules, panel } = state;
  setText(byId("deadline"), rules.deadline);
  if (view && view.step.kind !== "grading") {
    for (const doc of allDocuments()) {
      if (doc.isAt(view.versions[doc.name])) doc.editor.mark(view.marks[doc.name] ?? []);
    }
  }
  if (panel !== earlier?.panel) swap(byId("results"), panel);
  if (view && JSON.stringify(view.step) !== JSON.stringify(earlier?.view?.step)) showStep(view);
  if (!isReadOnly) {
    const left = rules.graded_runs;
    byId("grade").hidden = left === null || rules.is_over;
    byId("grade").disabled = left === 0;
    setText(byId("grade"), `Grade (${left} left)`);
  }
}

// Bring a new step into sight, but never scroll the editor that the learner is in.
function showStep({ step, headline }) {
  if (step.kind === "grading") return;
  byId("results").scrollTop = 0;
  if (innerWidth > 720) document.querySelector(".drawings:has(figure)")?.scrollIntoView({ block: "nearest" });
  setText(byId("announcer"), [headline, step.text].filter(Boolean).join(". ").replaceAll("`", ""));
  if (isAttack && wasRun()) showAttackStep(step);
  for (const [file, line] of [step.place, step.suspects[0]].filter(Boolean)) {
    const editor = documents.get(file)?.editor;
    if (editor && !editor.view.hasFocus && innerWidth > 720) editor.scrollTo(line);
  }
}

// An attacker reads the rival and edits the code. Once the bug has escaped, they edit their tests.
function showAttackStep({ kind }) {
  if (kind === "broken" || kind === "repair") return;
  const withRole = (role) => allDocuments().find((doc) => doc.role === role);
  const shown = withRole(kind === "escaped" ? "tests" : "rival");
  if (shown) panes.tests.select(shown);
  if (kind === "unchanged") panes.code.focus();
}

async function refresh() {
  await Promise.all(allDocuments().map((doc) => doc.save()));
  const since = performance.now();
  const response = await ask("state", null, `&seen=${state?.tag ?? ""}`);
  const earlier = state;
  if (response.status === 200) {
    state = await response.json();
    showFiles(since);
    showResults(earlier);
  }
  resumeDrafts();
  if (askedAt < since) askedAt = null;
  if (!earlier && !isReadOnly) {
    (isAttack || query.has("duel") ? panes.code : panes.tests).focus();
    if (!state.view && !isRunning()) run(false);
  }
}

// During a run the server holds each request until there is news, so no pause is needed.
async function follow() {
  for (;;) {
    const woken = new Promise((resolve) => (lookAgain = resolve));
    try {
      if (!document.hidden || !state || isRunning()) await refresh();
      lostContact = "";
    } catch (error) {
      lostContact = error instanceof Denied ? error.message : offlineNotice();
    }
    showStatus();
    if (lostContact || !Number.isInteger(state?.place)) {
      await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, IDLE_MILLISECONDS))]);
    }
  }
}

async function request(action, body) {
  try {
    refusal = "";
    await ask(action, body);
  } catch (error) {
    refusal = error instanceof Denied ? error.message : "";
  }
}

// Where graded runs have no limit, every run is one.
async function run(wantsGrade) {
  if (!state || isReadOnly || askedAt === Infinity) return;
  askedAt = Infinity;
  for (const doc of allDocuments()) doc.refusal = ""; // Its cause may have passed.
  showStatus();
  await Promise.allSettled(allDocuments().map((doc) => doc.save()));
  if (!allDocuments().some((doc) => doc.conflict || doc.refusal)) {
    await request("run", { graded: wantsGrade || state.rules.graded_runs === null });
  }
  askedAt = performance.now();
  lookAgain();
}

async function takeHint(button) {
  button.disabled = true;
  await request("hint", {});
  await refresh().catch(() => {});
  button.disabled = false;
  showStatus();
  [...document.querySelectorAll(".hint")].at(-1)?.focus();
}

byId("results").onclick = ({ target }) => {
  const doc = documents.get(target.dataset.file);
  if (doc) {
    paneOf(doc).reveal(doc);
    doc.editor.goTo(Number(target.dataset.line));
  } else if (target.id === "hint") {
    takeHint(target);
  }
};
byId("show-spec").onclick = ({ currentTarget: button }) => {
  byId("spec").hidden = !byId("spec").hidden;
  button.ariaPressed = String(!byId("spec").hidden);
};
byId("run")?.addEventListener("click", () => run(false));
byId("grade")?.addEventListener("click", () => run(true));
addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && (event.key === "Enter" || event.key === "s")) {
    event.preventDefault();
    if (event.repeat) return;
    if (event.key === "Enter") run(event.shiftKey);
    else lookAgain();
  }
});
addEventListener("beforeunload", (event) => {
  if (allDocuments().some((doc) => !doc.isSaved)) event.preventDefault();
});
addEventListener("online", () => lookAgain());
document.addEventListener("visibilitychange", () => lookAgain());

follow();
