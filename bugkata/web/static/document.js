// One file in its editor. Typing stays in the browser's storage until the server has it, and
// neither the page nor another editor ever overwrites the other's change without asking.
import { Editor } from "./editor.js";
import { ask, Denied } from "./server.js";

const PAUSE_MILLISECONDS = 400;

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// Typing that the server does not have yet. Each draft has a key of its own, so that two tabs
// never overwrite each other's. A browser without storage still warns before the page is closed.
export class Drafts {
  #prefix;

  constructor(prefix) {
    this.#prefix = `${prefix} `;
  }

  newKey() {
    return `${this.#prefix}${Date.now()} ${Math.random()}`;
  }

  // Give what earlier pages and other tabs have left, the oldest first.
  all() {
    try {
      const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.#prefix));
      return keys.sort().map((key) => ({ ...JSON.parse(localStorage.getItem(key)), key }));
    } catch {
      return [];
    }
  }

  put(key, draft) {
    try {
      if (draft) localStorage.setItem(key, JSON.stringify(draft));
      else localStorage.removeItem(key);
    } catch {}
  }
}

export class Document {
  element = make("div", { className: "document" });
  refusal = ""; // Why the server will not save it.
  conflict = null; // The server's file, while it and the editor's text have both changed.
  isMissing = false; // The server no longer has a file of this name.
  savedAt = 0;
  #drafts;
  #key;
  #onStatus;
  #version; // Of the server's file that the editor's text started from.
  #saved; // That file's text.
  #sent = []; // Texts that may have reached the server, though no answer came back.
  #saving = Promise.resolve();
  #timer;
  #banner = make("p", { className: "notice", role: "alert", hidden: true });
  #texts = make("div", { className: "texts" });
  #other = null; // A second editor, for the other text of a conflict.

  constructor(file, drafts, onStatus, onCursor) {
    this.name = file.name;
    this.role = file.role;
    this.locked = file.locked;
    this.#drafts = drafts;
    this.#key = drafts.newKey();
    this.#onStatus = onStatus;
    this.#version = file.version;
    this.#saved = file.text;
    this.element.append(this.#banner, this.#texts);
    this.editor = new Editor(this.#texts, {
      name: file.name,
      text: file.text,
      isLocked: Boolean(file.locked),
      onChange: () => this.#changed(),
      onCursor,
    });
  }

  get isSaved() {
    return this.editor.text === this.#saved && !this.conflict;
  }

  isAt(version) {
    return this.isSaved && this.#version === version;
  }

  // Is this the file that the editor's text started from, whatever its name?
  startedFrom(file) {
    return file.version === this.#version;
  }

  // Go on with typing that another page has left unsaved.
  resume(draft) {
    this.#version = draft.version;
    this.#saved = draft.saved;
    this.#sent = draft.sent;
    this.editor.text = draft.text;
    this.#keepDraft();
    this.#drafts.put(draft.key, null);
  }

  // Take in the file as the server has it now.
  receive(file) {
    if (this.isMissing || this.name !== file.name) {
      this.name = file.name;
      this.isMissing = false;
      this.refusal = "";
      this.#say("");
      this.#keepDraft();
    }
    if (this.startedFrom(file)) return this.#endConflict();
    const isOurs = file.text === this.editor.text || this.#sent.includes(file.text);
    if (!isOurs && !this.isSaved) return this.#showConflict(file);
    this.#startFrom(file);
    if (!isOurs) this.editor.text = file.text;
  }

  // Keep the text of a file that is gone, until it is back or the learner lets it go.
  keepMissing(close) {
    if (this.isMissing) return;
    this.#endConflict();
    this.isMissing = true;
    this.refusal = "";
    const discard = () => {
      this.#drafts.put(this.#key, null);
      close();
    };
    const text = `${this.name} was renamed or deleted. Your text is kept here: copy it, or put the file back.`;
    this.#say(text, { "Discard this text": discard });
  }

  // Saves go one after another. The promise fails if the server cannot be reached.
  save() {
    clearTimeout(this.#timer);
    this.#saving = this.#saving.catch(() => {}).then(() => this.#send());
    return this.#saving;
  }

  async #send() {
    if (!this.isSaved) this.#keepDraft(); // A new tab may have taken it over.
    while (!this.isSaved && !this.conflict && !this.refusal && !this.isMissing) {
      const text = this.editor.text;
      if (!this.#sent.includes(text)) this.#sent = [...this.#sent.slice(0, 1), text];
      this.#keepDraft();
      try {
        const body = { name: this.name, text: text, base: this.#version };
        const response = await ask("save", body);
        const reply = await response.json();
        this.savedAt = performance.now();
        if (response.ok) this.#startFrom({ text, version: reply.version });
        else this.receive(reply);
      } catch (error) {
        if (!(error instanceof Denied)) throw error;
        if (!this.isMissing) this.refusal = error.message;
      } finally {
        this.#onStatus();
      }
    }
  }

  #changed() {
    this.refusal = "";
    this.#keepDraft();
    this.#onStatus();
    if (this.#other) this.#markDifferences();
    clearTimeout(this.#timer);
    // If this fails, the page's next look at the server tries again.
    this.#timer = setTimeout(() => this.save().catch(() => {}), PAUSE_MILLISECONDS);
  }

  #startFrom(file) {
    this.#version = file.version;
    this.#saved = file.text;
    this.#sent = [];
    this.#endConflict();
    this.#keepDraft();
  }

  #showConflict(file) {
    if (this.conflict?.version === file.version) return;
    this.conflict = file;
    this.#showOther(file.text);
    this.#say(
      `${this.name} was changed somewhere else while you typed. Your text is on the left, and ` +
        "the saved one is on the right. You can copy lines across before you choose.",
      {
        "Keep the left": () => this.#choose(this.editor.text, file.text),
        "Keep the right": () => this.#choose(file.text, this.editor.text),
      },
    );
  }

  #choose(kept, dropped) {
    this.#startFrom(this.conflict);
    this.editor.text = kept;
    this.#showOther(dropped);
    this.#say("The text that you did not keep is on the right.", { "Close it": () => this.#closeOther() });
    this.#changed();
    this.editor.view.focus();
  }

  #endConflict() {
    if (this.conflict) this.#closeOther();
    this.conflict = null;
  }

  #showOther(text) {
    this.#other?.view.destroy();
    this.#other = new Editor(this.#texts, { name: `The other text of ${this.name}`, text, isLocked: true });
    this.#markDifferences();
    this.editor.scrollTo(this.editor.linesNotIn(this.#other)[0] ?? 1);
    this.#other.scrollTo(this.#other.linesNotIn(this.editor)[0] ?? 1);
  }

  #closeOther() {
    this.#other?.view.destroy();
    this.#other = null;
    this.editor.mark([]);
    this.#say("");
  }

  #markDifferences() {
    const differs = (line) => ({ line, kind: "differs", sign: "≠", text: "The other text lacks this line." });
    this.editor.mark(this.editor.linesNotIn(this.#other).map(differs));
    this.#other.mark(this.#other.linesNotIn(this.editor).map(differs));
  }

  // Show a notice above the editor, with a button for each choice.
  #say(text, choices = {}) {
    const buttons = Object.entries(choices).map(([textContent, onclick]) => make("button", { textContent, onclick }));
    this.#banner.replaceChildren(make("span", { textContent: text }), ...buttons);
    this.#banner.hidden = !text;
  }

  #keepDraft() {
    const draft = { name: this.name, text: this.editor.text, version: this.#version, saved: this.#saved, sent: this.#sent };
    this.#drafts.put(this.#key, this.isSaved ? null : draft);
  }
}
