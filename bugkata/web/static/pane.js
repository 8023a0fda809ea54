// One half of the middle column: some documents, and a tab for each.
export class Pane {
  #element;
  #tabs = new Map();
  #shown = null;

  constructor(element) {
    this.#element = element;
    element.querySelector(".enlarge").onclick = ({ currentTarget: button }) => {
      const isEnlarged = button.ariaPressed === "true";
      shrinkAll();
      button.ariaPressed = String(!isEnlarged);
    };
  }

  has(doc) {
    return this.#tabs.has(doc);
  }

  add(doc) {
    const tab = Object.assign(document.createElement("button"), {
      className: "quiet",
      onclick: () => this.select(doc),
    });
    this.#tabs.set(doc, tab);
    this.#element.querySelector(".tabs").append(tab);
    this.#element.querySelector(".documents").append(doc.element);
    this.select(this.#shown ?? doc);
  }

  remove(doc) {
    this.#tabs.get(doc).remove();
    this.#tabs.delete(doc);
    doc.element.remove();
    if (doc === this.#shown) this.select([...this.#tabs.keys()][0] ?? null);
  }

  // Bring a document into sight, even if the other pane is enlarged.
  reveal(doc) {
    if (this.#element.querySelector(".enlarge").ariaPressed !== "true") shrinkAll();
    this.select(doc);
  }

  focus() {
    this.#shown?.editor.view.focus();
  }

  showTabs() {
    for (const [doc, tab] of this.#tabs) {
      tab.textContent = doc.name;
      tab.ariaPressed = String(doc === this.#shown);
      doc.element.hidden = doc !== this.#shown;
    }
  }

  describeLine() {
    const line = this.#element.querySelector(".about-line");
    const text = this.#shown?.editor.aboutLine || this.#shown?.locked || "";
    if (line.dataset.text === text) return;
    line.dataset.text = text;
    line.title = text.replaceAll("`", "");
    // Every second part stood between backticks.
    const parts = text.split(/`([^`]+)`/);
    const code = (textContent) => Object.assign(document.createElement("code"), { textContent });
    line.replaceChildren(...parts.map((part, index) => (index % 2 ? code(part) : part)));
  }

  select(doc) {
    this.#shown = doc;
    this.showTabs();
    this.describeLine();
  }
}

function shrinkAll() {
  for (const button of document.querySelectorAll(".enlarge")) button.ariaPressed = "false";
}
