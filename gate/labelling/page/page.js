// What each key and button does. Labels live in the file: this tab keeps only its undo list and its skips.

import { byId, drawCase, drawCriteria, drawEnd, drawProblem, drawProgress, drawQuestion, drawSetup } from "./draw.js";

// Nobody reads a case this fast, so an earlier key or click was meant for the case before.
const SHORTEST_LOOK_MS = 300;
// The same key again this soon is one press that bounced, even where it would label the next criterion.
const BOUNCE_MS = 150;
const RECONNECT_MS = 1000;

let setup;
let view;
let active = 0;
let skipped = [];
let queue = Promise.resolve();
let waiting = 0;
let shownAt = 0;
let lastPress = {};
let reconnecting;
const history = [];

async function call(path, options) {
  clearTimeout(reconnecting);
  const response = await fetch(path, options).catch(() => {
    reconnecting = setTimeout(refresh, RECONNECT_MS);
    throw new Error("kappa-gate label has stopped. Earlier labels are saved. Start it again, and this tab goes on.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

async function step(request) {
  const body = JSON.stringify({ session: setup.session, skipped, ...request });
  const next = await call("api/step", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  const moved = !view || next.case?.key !== view.case?.key;
  view = next;
  drawProblem(view.refused);
  if (!moved) return;
  if (view.case) drawCase(setup, view.case);
  active = Math.max(0, setup.questions.findIndex(isOpen));
  shownAt = performance.now();
  byId("case").dataset.key = view.case?.key ?? "";
  byId("case").scrollTo(0, 0);
}

const isOpen = (question) => view.case?.open.includes(question.name);
const given = (question) => view.case?.given[question.name] ?? "";
const titleOf = (question, value) => question.levels.find((level) => level.value === value)?.title ?? value;

function draw() {
  const question = setup.questions[active];
  const marks = setup.questions.map((each) => (isOpen(each) || !view.case ? "" : given(each) || "✓"));
  if (!view.case) drawEnd(setup, view, () => act(unskip));
  drawProgress(setup, view, question);
  drawCriteria(setup.questions, active, marks, (index) => act(() => select(index)));
  drawQuestion(question, view.case?.key, given(question), (value) => actOnCase(() => choose(value), value));
  byId("ask").hidden = byId("skip").disabled = !view.case;
  byId("undo").disabled = !history.length;
  byId("back").disabled = !view.previous;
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

// Quick typing is kept in order, but never carries over to a case that was not yet seen, or past a failure.
function actOnCase(action, press) {
  const now = performance.now();
  const bounced = press === lastPress.press && now - lastPress.at < BOUNCE_MS;
  lastPress = { press, at: now };
  if (bounced) return;
  if (now - shownAt < SHORTEST_LOOK_MS) return say("Ignored: this case had only just appeared");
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
  byId("case").focus({ preventScroll: true });
  if (later && view.case?.key === label.case) select(setup.questions.indexOf(later));
  say(`Saved ${question.name}: ${titleOf(question, value)}`);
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

async function back() {
  if (!view.previous) return;
  await step({ stay: view.previous });
  say("Choose another label, or press S to keep this one");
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

// Shows the file as it is now, as after an editor, another tab or a restart.
function refresh() {
  act(async () => {
    if (!setup) drawSetup((setup = await call("api/setup")));
    await step({ stay: view?.case?.key });
  });
}

function chooseByKey(key) {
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
  else if (key === "s") actOnCase(skip, key);
  else if (key === "backspace") act(back);
  else if (key === "arrowright") act(() => select(active + 1));
  else if (key === "arrowleft") act(() => select(active - 1));
  else if (/^[-\d.,n]$/.test(key) && !byId("score").hidden) {
    event.preventDefault();
    number.focus();
    number.value = key === "n" ? "" : key;
  } else if (/^[a-z0-9]$/.test(key)) actOnCase(() => chooseByKey(key), key);
});

// A clicked button would keep the focus, and Space, pressed to scroll, would click it again.
document.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button, summary")) byId("case").focus({ preventScroll: true });
});
// The second click of a slow double click would land on the next case.
byId("levels").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
byId("undo").onclick = () => act(undo);
byId("back").onclick = () => act(back);
byId("skip").onclick = () => actOnCase(skip, "s");
byId("restore").onclick = () => act(() => step({ lost: "restore" }));
byId("dismiss").onclick = () => act(() => step({ lost: "dismiss" }));
byId("score").onsubmit = (event) => {
  event.preventDefault();
  const value = byId("number").value.trim();
  // If the score is refused, the next digit starts another.
  byId("number").select();
  if (value) actOnCase(() => choose(value), "enter");
};
window.addEventListener("focus", refresh);

refresh();
