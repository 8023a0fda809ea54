// A CodeMirror editor for Python, with the marks of the last run in its gutter.
import * as cm from "./codemirror/index.js";

const python = await cm.languages.find((language) => language.name === "Python").load();
const setMarks = cm.StateEffect.define();

// CodeMirror's own colours, each exchanged for one of kata.css that also suits a dark page.
const COLOURS = {
  "#708": "--keyword", "#219": "--number", "#164": "--number", "#a11": "--string",
  "#e40": "--string", "#00f": "--name", "#00c": "--name", "#167": "--name", "#940": "--dim",
};
const highlighting = cm.HighlightStyle.define(
  cm.defaultHighlightStyle.specs.map((spec) => ({
    ...spec,
    color: `var(${COLOURS[spec.color] ?? "--ink"})`,
  })),
);
const isDark = matchMedia("(prefers-color-scheme: dark)").matches;

class Sign extends cm.GutterMarker {
  constructor(mark) {
    super();
    this.mark = mark;
  }

  toDOM() {
    const { kind, sign, text } = this.mark;
    const span = document.createElement("span");
    return Object.assign(span, { className: `mark ${kind}`, textContent: sign, title: text.replaceAll("`", "") });
  }
}

// The marks move with their lines while the learner types.
const signs = cm.StateField.define({
  create: () => cm.RangeSet.empty,
  update(current, transaction) {
    const effect = transaction.effects.find((effect) => effect.is(setMarks));
    if (!effect) return current.map(transaction.changes);
    const { doc } = transaction.state;
    const marks = effect.value.filter((mark) => mark.line <= doc.lines);
    return cm.RangeSet.of(marks.map((mark) => new Sign(mark).range(doc.line(mark.line).from)), true);
  },
});

const tintedLines = cm.EditorView.decorations.compute([signs], (state) => {
  const lines = [];
  state.field(signs).between(0, state.doc.length, (from, _, sign) => {
    const { kind, text } = sign.mark;
    const attributes = kind === "slip" ? { "data-note": text.replaceAll("`", "") } : {};
    lines.push(cm.Decoration.line({ class: kind, attributes }).range(state.doc.lineAt(from).from));
  });
  return cm.Decoration.set(lines, true);
});

export class Editor {
  constructor(parent, { name, text, isLocked, onChange, onCursor }) {
    const extensions = [
      // The page runs the tests on these keys. CodeMirror must not also add a line.
      cm.Prec.highest(cm.keymap.of([{ key: "Mod-Enter", run: () => true, shift: () => true }])),
      cm.basicSetup,
      cm.keymap.of([cm.indentWithTab]),
      cm.indentUnit.of("    "),
      cm.syntaxHighlighting(highlighting),
      cm.EditorView.darkTheme.of(isDark),
      cm.EditorView.lineWrapping,
      cm.EditorView.contentAttributes.of({ "aria-label": name }),
      cm.EditorState.readOnly.of(isLocked),
      name.endsWith(".py") ? python.language : [],
      signs,
      tintedLines,
      cm.gutter({ class: "marks", markers: (view) => view.state.field(signs) }),
      cm.EditorView.updateListener.of((update) => {
        if (update.docChanged) onChange?.();
        if (update.transactions.length) onCursor?.();
      }),
    ];
    this.view = new cm.EditorView({ parent, doc: text, extensions });
  }

  get text() {
    return this.view.state.doc.toString();
  }

  // Change only the part that differs, so that the cursor stays. Ctrl+Z leaves it alone, since
  // it would undo what was saved somewhere else.
  set text(text) {
    const old = this.text;
    const shorter = Math.min(old.length, text.length);
    let start = 0;
    let end = 0;
    while (start < shorter && old[start] === text[start]) start++;
    while (start + end < shorter && old.at(-1 - end) === text.at(-1 - end)) end++;
    this.view.dispatch({
      changes: { from: start, to: old.length - end, insert: text.slice(start, text.length - end) },
      annotations: cm.Transaction.addToHistory.of(false),
    });
  }

  // What the mark on the cursor's line says.
  get aboutLine() {
    const { state } = this.view;
    const line = state.doc.lineAt(state.selection.main.head);
    let text = "";
    state.field(signs).between(line.from, line.to, (_from, _to, sign) => {
      text = `Line ${line.number}: ${sign.mark.text}`;
    });
    return text;
  }

  // Give the numbers of the lines that another editor lacks.
  linesNotIn(other) {
    const theirs = new Set(other.text.split("\n"));
    return this.text.split("\n").flatMap((line, index) => (theirs.has(line) ? [] : [index + 1]));
  }

  mark(marks) {
    this.view.dispatch({ effects: setMarks.of(marks) });
  }

  scrollTo(number) {
    this.view.dispatch({ effects: cm.EditorView.scrollIntoView(this.#line(number).from, { yMargin: 60 }) });
  }

  goTo(number) {
    this.view.dispatch({ selection: { anchor: this.#line(number).to } });
    this.scrollTo(number);
    this.view.focus();
  }

  #line(number) {
    const { doc } = this.view.state;
    return doc.line(Math.min(number, doc.lines));
  }
}
