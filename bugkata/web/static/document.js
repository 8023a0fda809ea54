// One file in its editor. Typing stays in the browser's storage until the server has it, and
// neither the page nor another editor ever overwrites the other's change without asking.
import { Editor } from "./editor.js";
import { ask, Denied } from "./server.js";

const PAUSE_MILLISECONDS = 400;

export class Document {
  element = Object.assign(document.createElement("div"), { className: "document" });
  refusal = ""; // Why the server will not save it.
  conflict = null; // The server's file, while it and the editor's text have both changed.
  savedAt = 0;
  #key;
  #onStatus;
  #version; // Of the server's file that the editor's text started from.
  #saved; // That file's text.
  #sent = []; // Texts that may have reached the server, though no answer came back.
  #saving = Promise.resolve();
  #timer;
  #banner = Object.assign(document.createElement("p"), { className: "notice", hidden: true });

  constructor(file, storagePrefix, onStatus, onCursor) {
    this.name = file.name;
    this.locked = file.locked;
    this.#key = `${storagePrefix} ${file.name}`;
    this.#onStatus = onStatus;
    const draft = file.locked ? null : this.#draft;
    this.#version = draft ? draft.version : file.version;
    this.#saved = draft ? draft.saved : file.text;
    this.#sent = draft ? draft.sent : [];
    this.#banner.setAttribute("role", "alert");
    this.element.append(this.#banner);
    this.editor = new Editor(this.element, {
      name: file.name,
      text: draft ? draft.text : file.text,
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

  // Take in the file as the server has it now.
  receive(file) {
    if (file.version === this.#version) return this.#ask(null);
    const isOurs = file.text === this.editor.text || this.#sent.includes(file.text);
    if (!isOurs && !this.isSaved) return this.#ask(file);
    this.#startFrom(file);
    if (!isOurs) this.editor.text = file.text;
  }

  // Saves go one after another. The promise fails if the server cannot be reached.
  save() {
    clearTimeout(this.#timer);
    this.#saving = this.#saving.catch(() => {}).then(() => this.#send());
    return this.#saving;
  }

  async #send() {
    while (!this.isSaved && !this.conflict && !this.refusal) {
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
        this.refusal = error.message;
      } finally {
        this.#onStatus();
      }
    }
  }

  #changed() {
    this.refusal = "";
    this.#keepDraft();
    this.#onStatus();
    clearTimeout(this.#timer);
    // If this fails, the page's next look at the server tries again.
    this.#timer = setTimeout(() => this.save().catch(() => {}), PAUSE_MILLISECONDS);
  }

  #startFrom(file) {
    this.#version = file.version;
    this.#saved = file.text;
    this.#sent = [];
    this.#ask(null);
    this.#keepDraft();
  }

  // Ask the learner which text to keep. With null, take the question away.
  #ask(file) {
    const wasAsked = Boolean(this.conflict);
    this.conflict = file;
    this.#banner.hidden = !file;
    if (!file || wasAsked) return;
    const choice = (label, takesTheirs) => {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      button.onclick = () => {
        const [mine, theirs] = [this.editor.text, this.conflict];
        this.#startFrom(theirs);
        // Both texts pass through the editor, so that Ctrl+Z brings back the other one.
        this.editor.text = theirs.text;
        if (!takesTheirs) this.editor.text = mine;
        this.editor.view.focus();
      };
      return button;
    };
    const question = document.createElement("span");
    question.textContent =
      `${this.name} was changed somewhere else while you typed. Which text do you want? ` +
      "Ctrl+Z then brings back the other.";
    this.#banner.replaceChildren(question, choice("Keep this one", false), choice("Load the other", true));
  }

  get #draft() {
    try {
      return JSON.parse(localStorage.getItem(this.#key));
    } catch {
      return null;
    }
  }

  #keepDraft() {
    if (this.locked) return;
    const draft = { text: this.editor.text, version: this.#version, saved: this.#saved, sent: this.#sent };
    try {
      if (this.isSaved) localStorage.removeItem(this.#key);
      else localStorage.setItem(this.#key, JSON.stringify(draft));
    } catch {
      // The browser has no storage. The page still warns before it is closed.
    }
  }
}
