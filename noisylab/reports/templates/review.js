// The review of flagged examples. Users' text only ever goes into text nodes and attribute values.
"use strict";
const { classes, mark, columns, flags, examples } = JSON.parse(document.getElementById("review-data").textContent);
const PAGE = 20;
const DROP = "";
const STORE = `noisylab-decisions-${mark}`;
const byId = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const givenOf = (flag) => examples[flag.row].label;

let decisions = {}; // row -> the name of a class, or DROP
let shown = []; // the flags that pass the filters
let cursor = 0; // within `shown`
const history = []; // for each step, what it replaced

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    byId("unsaved").hidden = false;
  }
}

const load = () => withStorage((storage) => (decisions = JSON.parse(storage.getItem(STORE)) ?? {}));

// `steps` are pairs of a row and its label, or undefined for no decision. Returns those that undo them.
function store(steps) {
  const before = steps.map(([row]) => [row, decisions[row]]);
  for (const [row, label] of steps) {
    if (label === undefined) delete decisions[row];
    else decisions[row] = label;
  }
  withStorage((storage) => storage.setItem(STORE, JSON.stringify(decisions)));
  return before;
}

const CHOICES = {
  accept: (flag) => classes[flag.suggested],
  keep: (flag) => classes[givenOf(flag)],
  drop: () => DROP,
};

function stateOf(flag) {
  if (!(flag.row in decisions)) return "undecided";
  return Object.keys(CHOICES).find((name) => CHOICES[name](flag) === decisions[flag.row]) ?? "relabel";
}

function decide(place, label) {
  history.push(store([[shown[place].row, label]]));
  moveTo(place + 1);
}

function decideRest(choice) {
  history.push(store(shown.filter((flag) => !(flag.row in decisions)).map((flag) => [flag.row, CHOICES[choice](flag)])));
  draw();
}

function undo() {
  const steps = history.pop() ?? [];
  store(steps);
  const place = shown.findIndex((flag) => flag.row === steps[0]?.[0]);
  moveTo(place < 0 ? cursor : place);
}

function moveTo(place) {
  cursor = Math.max(0, Math.min(place, shown.length - 1));
  draw();
  document.querySelector(".card.current")?.focus({ preventScroll: true });
  document.querySelector(".card.current")?.scrollIntoView({ block: "nearest" });
}

function filter() {
  const [given, suggested, state] = ["given", "suggested", "state"].map((id) => byId(id).value);
  shown = flags.filter(
    (flag) =>
      (given === "" || givenOf(flag) === Number(given)) &&
      (suggested === "" || flag.suggested === Number(suggested)) &&
      (state === "" || (state === "decided") === flag.row in decisions),
  );
  cursor = 0;
  draw();
}

function picture(example) {
  const enlarge = () => {
    Object.assign(byId("large").firstElementChild, { src: example.picture, alt: example.id });
    byId("large").showModal();
  };
  return element("button", { className: "picture", title: "Enlarge", onclick: enlarge }, element("img", { src: example.picture, alt: example.id }));
}

function values(example) {
  const pair = (cell, place) => element("span", {}, element("i", {}, columns[place]), " ", cell || "–");
  return element("p", { className: "values", dir: "auto" }, ...(columns.length > 1 ? example.cells.map(pair) : example.cells));
}

const content = (example) => (example.picture ? picture(example) : values(example));

function neighbour(row) {
  const example = examples[row];
  return element("li", {}, element("b", { title: `id ${example.id}` }, classes[example.label]), content(example));
}

function card(flag, place) {
  const example = examples[flag.row];
  const state = stateOf(flag);
  const button = (choice, text) =>
    element("button", { className: choice, ariaPressed: String(state === choice), onclick: () => decide(place, CHOICES[choice](flag)) }, text);
  const options = classes.map((name, index) => new Option(name, index, false, state === "relabel" && name === decisions[flag.row]));
  const other = element("select", { className: "relabel", ariaLabel: "Relabel" }, new Option("Relabel…", ""), ...options);
  other.onchange = () => other.value && decide(place, classes[other.value]);
  const made = element(
    "article",
    { className: `card ${state}${place === cursor ? " current" : ""}`, tabIndex: -1 },
    element(
      "div",
      { className: "example" },
      element("p", {}, "Given ", element("b", { className: "given" }, classes[example.label]), ", suggested ", element("b", { className: "suggested" }, classes[flag.suggested])),
      element("p", { className: "note" }, `score ${flag.score.toFixed(3)} · row ${flag.row} · id ${example.id}${flag.votes ? ` · votes: ${flag.votes}` : ""}`),
      content(example),
      element("p", { className: "actions" }, button("accept", "Accept"), button("keep", "Keep"), other, button("drop", "Drop")),
    ),
    element("div", { className: "why" }, element("p", { className: "note" }, "Nearest examples, and their given labels"), element("ul", {}, ...flag.near.map(neighbour))),
  );
  made.dataset.row = flag.row;
  return made;
}

function draw() {
  const first = cursor - (cursor % PAGE);
  const page = shown.slice(first, first + PAGE);
  const undecided = shown.filter((flag) => !(flag.row in decisions)).length;
  byId("cards").replaceChildren(...page.map((flag, place) => card(flag, first + place)));
  const filtered = shown.length < flags.length ? ` that pass the filters, of ${count(flags.length)}` : "";
  byId("range").textContent = shown.length ? `${count(first + 1)}–${count(first + page.length)} of ${count(shown.length)}${filtered} flagged` : "None passes the filters";
  byId("rest").textContent = `The ${count(undecided)} undecided:`;
  byId("download").textContent = `Download decisions (${count(Object.keys(decisions).length)})`;
  byId("download").disabled = !Object.keys(decisions).length;
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= shown.length;
  byId("undo").disabled = !history.length;
  for (const choice in CHOICES) byId(`${choice}-rest`).disabled = !undecided;
}

function download() {
  const cell = (text) => `"${(/^[=+\-@]/.test(text) && !/^[+-][\d.]+$/.test(text) ? "'" : "") + text.replaceAll('"', '""')}"`;
  const lines = Object.entries(decisions).map(([row, label]) => `${row},${cell(label)},${mark}\n`);
  const file = new Blob(["row,label,data\n", ...lines], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "DECISIONS.csv" }).click();
}

function offer(id, classOf) {
  const sizes = classes.map(() => 0);
  for (const flag of flags) sizes[classOf(flag)] += 1;
  byId(id).append(...sizes.flatMap((size, index) => (size ? [new Option(`${classes[index]} (${count(size)})`, index)] : [])));
}

const turn = (pages) => moveTo(cursor - (cursor % PAGE) + pages * PAGE);
const choose = (choice) => decide(cursor, CHOICES[choice](shown[cursor]));
const KEYS = {
  a: () => choose("accept"),
  k: () => choose("keep"),
  d: () => choose("drop"),
  r: () => {
    const other = document.querySelector(".card.current .relabel");
    other.focus();
    other.showPicker?.();
  },
  u: undo,
  arrowright: () => moveTo(cursor + 1),
  arrowleft: () => moveTo(cursor - 1),
};

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  const isTaken = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("select, dialog");
  if (action && !isTaken && shown.length) {
    event.preventDefault();
    action();
  }
});
addEventListener("storage", () => (load(), draw())); // the same report in another tab
for (const id of ["given", "suggested", "state"]) byId(id).onchange = (event) => (filter(), event.target.blur());
for (const choice in CHOICES) byId(`${choice}-rest`).onclick = () => decideRest(choice);
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("undo").onclick = undo;
byId("download").onclick = download;
byId("large").onclick = () => byId("large").close();
offer("given", givenOf);
offer("suggested", (flag) => flag.suggested);
load();
filter();
