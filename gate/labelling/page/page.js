// What each key and button does. The file is the only record: this tab keeps just its undo list and its skips.

import { byId, drawCase, drawCriteria, drawEnd, drawProblem, drawProgress, drawQuestion, drawSetup } from "./draw.js";

let setup;
let view;
let active = 0;
let skipped = [];
let queue = Promise.resolve();
let waiting = 0;
const history = [];

async function call(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("kappa-gate label has stopped. Earlier labels are in the file. Start it again to go on.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

async function step(wish) {
  const body = JSON.stringify({ session: setup.session, skipped, ...wish });
  const next = await call("api/step", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  const moved = !view || next.case?.key !== view.case?.key;
  view = next;
  drawProblem(view.refused);
  if (!view.case) drawEnd(setup, view, () => act(unskip));
  else if (moved) drawCase(setup, view.case);
  if (moved) {
    active = Math.max(0, setup.questions.findIndex((question) => isOpen(question)));
    byId("case").dataset.key = view.case?.key ?? "";
    byId("case").scrollTo(0, 0);
    window.scrollTo(0, 0);
  }
}

const isOpen = (question) => view.case?.open.includes(question.name);

// The server never sends a label, so the only ones known here are those given here.
function given(question) {
  const last = history.findLast((done) => done.case === view.case?.key && done.criterion === question.name);
  return last && !isOpen(question) ? last.value : "";
}

function draw() {
  const question = setup.questions[active];
  const marks = setup.questions.map((each) => (isOpen(each) ? "" : given(each) || "✓"));
  drawProgress(setup, view, question);
  drawCriteria(setup.questions, active, view.case ? marks : [], (index) => act(() => select(index)));
  drawQuestion(question, given(question), (value) => actOnCase(() => choose(value)));
  byId("ask").hidden = byId("skip").disabled = !view.case;
  byId("undo").disabled = !history.length;
  if (document.activeElement === document.body) byId("case").focus({ preventScroll: true });
}

function act(action) {
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue
    .then(action)
    .then(() => view && draw())
    .catch((error) => drawProblem(error.message))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}

// Quick typing is kept in order, but never carries over to a case that was not yet on the screen, or past a failure.
function actOnCase(action) {
  const key = view?.case?.key;
  const behindOthers = waiting > 0;
  act(() => key && key === view.case?.key && !(behindOthers && !byId("problem").hidden) && action());
}

function say(text) {
  byId("status").textContent = text;
}

function select(index) {
  active = (index + setup.questions.length) % setup.questions.length;
}

async function choose(value) {
  const question = setup.questions[active];
  const label = { case: view.case.key, criterion: question.name, value, was: given(question) };
  if (!isOpen(question) && !label.was) throw new Error(`This case already has a label for ${question.name}.`);
  const later = [...setup.questions.slice(active + 1), ...setup.questions.slice(0, active)].find(isOpen);
  say("Not saved yet");
  await step({ label, stay: later && label.case });
  if (view.refused) return say("Not saved");
  history.push(label);
  if (later && view.case?.key === label.case) select(setup.questions.indexOf(later));
  say(`Saved ${question.name}: ${question.levels.find((level) => level.value === value)?.title ?? value}`);
}

async function skip() {
  const key = view.case.key;
  await step({ skipped: [...skipped, key] });
  skipped.push(key);
  history.push({ case: key });
  say("Skipped");
}

async function unskip() {
  skipped = [];
  await step({});
}

async function undo() {
  const last = history.at(-1);
  if (!last) return;
  skipped = skipped.filter((key) => key !== last.case);
  await step({ stay: last.case, label: last.criterion && { ...last, value: last.was, was: last.value } });
  history.pop();
  if (view.refused) return say("Not undone");
  if (last.criterion) select(setup.questions.findIndex((question) => question.name === last.criterion));
  say("Undone");
}

function press(key) {
  const level = setup.questions[active].levels.find((each) => each.key === key);
  if (level) return choose(level.value);
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const number = byId("number");
  if (event.target === number) return void (key === "escape" && byId("case").focus());
  if (!view || event.repeat || event.altKey) return;
  if (event.ctrlKey || event.metaKey) return void (key === "z" && !event.shiftKey && act(undo));
  if (key === "u") act(undo);
  else if (key === "s") actOnCase(skip);
  else if (key === "arrowright") act(() => select(active + 1));
  else if (key === "arrowleft") act(() => select(active - 1));
  else if (key === "n" && !byId("score").hidden) {
    event.preventDefault();
    number.focus();
  } else if (/^[a-z0-9]$/.test(key)) actOnCase(() => press(key));
});

// The second click of a double click would land on the next case.
byId("levels").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
byId("undo").onclick = () => act(undo);
byId("skip").onclick = () => actOnCase(skip);
byId("restore").onclick = () => act(() => step({ restore: true }));
byId("score").onsubmit = (event) => {
  event.preventDefault();
  const { value } = byId("number");
  byId("case").focus();
  actOnCase(() => choose(value));
};

// Coming back from an editor or another tab, show the file as it is now.
window.addEventListener("focus", () => view && act(() => step({ stay: view.case?.key })));

act(async () => {
  setup = await call("api/setup");
  drawSetup(setup);
  await step({});
});
