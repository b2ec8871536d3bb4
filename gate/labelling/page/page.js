// What each key and button does. Votes live in the file: this tab keeps only its undo list and its skips.
//
// Within a case, a key acts at once on what the tab knows, and its save waits in a queue. So however slow the saves
// are, each key goes to the criterion that it was typed for.

import {
  byId,
  drawCase,
  drawCriteria,
  drawEnd,
  drawProblem,
  drawProgress,
  drawQuestion,
  drawRefusal,
  drawSetup,
  titleOf,
} from "./draw.js";

// Nobody reads a case this fast, so an earlier key or click was meant for the case before.
const SHORTEST_LOOK_MS = 300;
// Keys this close together belong to one run of typing.
const PAUSE_MS = 500;
const RECONNECT_MS = 1000;

let setup;
let view;
// The annotator's answers on the case that is shown, with those that are still being saved.
let given = {};
let active = 0;
// A finished case that was opened again stays open until the annotator moves on.
let isRevisit = false;
let moves = 0;
let shownAt = -Infinity;
let ignoredAt = -Infinity;
let skipped = [];
let queue = Promise.resolve();
let waiting = 0;
let unsaved = 0;
let failures = 0;
let reconnecting;
const history = [];

const questions = () => setup.questions.filter((question) => question.name in given);
const question = () => questions()[active];
const isOpen = (each) => !given[each.name];
const takesSeveralKeys = () => questions().length > 1 || question()?.score_hint;
const isInIgnoredRun = () => takesSeveralKeys() && performance.now() - ignoredAt < PAUSE_MS;
const isTooSoon = () => moves || performance.now() - shownAt < SHORTEST_LOOK_MS || isInIgnoredRun();

async function call(path, options) {
  clearTimeout(reconnecting);
  const response = await fetch(path, options).catch(reconnectLater);
  const body = await response.json().catch(reconnectLater);
  if (!response.ok) throw new Error(body.error);
  return body;
}

function reconnectLater() {
  reconnecting = setTimeout(refresh, RECONNECT_MS);
  throw new Error("kappa-gate label has stopped. Earlier labels are saved. Start it again, and this tab goes on.");
}

async function step(request) {
  const body = JSON.stringify({ session: setup.session, skipped, ...request });
  const next = await call("api/step", { method: "POST", headers: { "Content-Type": "application/json" }, body });
  const before = view;
  view = next;
  drawProblem("");
  if (before && view.case?.key === before.case?.key) return;
  takeSavedAnswers();
  shownAt = performance.now();
  if (view.case) drawCase(setup, view.case);
}

function takeSavedAnswers() {
  given = { ...view.case?.given };
  active = Math.max(0, questions().findIndex(isOpen));
  isRevisit = !questions().some(isOpen);
  clearScore();
}

function clearScore() {
  byId("number").value = "";
  drawRefusal("");
}

function draw() {
  if (!view) return;
  if (view.case) drawQuestion(question(), view.case, given[question().name], (value) => press(() => choose(value)));
  else drawEnd(view, () => move(unskip));
  drawProgress(view, question() ?? setup.questions[0]);
  drawCriteria(questions(), active, given, select);
  byId("ask").hidden = byId("skip").disabled = !view.case;
  byId("skip").lastChild.textContent = isRevisit && view.case ? " Next" : " Skip";
  byId("undo").disabled = !history.length;
  byId("back").disabled = !view.previous;
  if (document.activeElement === document.body) byId("case").focus({ preventScroll: true });
}

// Runs the actions in order. After a failure, those behind it are dropped, and the page shows what was saved.
function enqueue(action, always = () => {}) {
  const failuresBefore = failures;
  waiting += 1;
  document.body.ariaBusy = true;
  queue = queue
    .then(() => failures === failuresBefore && action())
    .catch((error) => {
      failures += 1;
      drawProblem(error.message);
      if (!unsaved) return;
      unsaved = 0;
      ignoredAt = performance.now();
      say("failed", "Not saved");
      takeSavedAnswers();
    })
    .finally(() => {
      always();
      draw();
      document.body.ariaBusy = --waiting > 0;
    });
}

// An action that may show another case. No answer is taken until it has.
function move(action) {
  moves += 1;
  say("moving", "");
  enqueue(action, () => (moves -= 1));
}

// Takes a key or a click, unless it was meant for a case that had not been seen. Then the rest of that run of typing
// is ignored too, or a score would lose its first digit, and a level would go to the wrong criterion.
function press(action) {
  if (isTooSoon()) ignore();
  else if (view.case) action();
}

function ignore() {
  ignoredAt = performance.now();
  say("ignored", "Ignored: too soon. Pause, then answer.");
}

function say(state, text) {
  byId("status").dataset.state = state;
  byId("status").textContent = text;
}

// Says that an action has ended. If a later key was ignored, that stays, or the key would seem to have been saved.
function conclude(state, text) {
  if (byId("status").dataset.state !== "ignored") say(state, text);
}

function select(index) {
  if (!view.case) return;
  active = (index + questions().length) % questions().length;
  clearScore();
  draw();
}

function choose(value) {
  const asked = question();
  const label = { case: view.case.key, criterion: asked.name, value };
  const was = given[asked.name];
  given[asked.name] = value;
  const stays = isRevisit || questions().some(isOpen);
  const inTurn = [...questions().slice(active + 1), ...questions().slice(0, active)];
  const next = isRevisit ? questions()[active + 1] : inTurn.find(isOpen);
  byId("case").focus({ preventScroll: true });
  select(questions().indexOf(next ?? asked));
  unsaved += 1;
  (stays ? enqueue : move)(async () => {
    await step({ label, stay: stays ? label.case : null });
    history.push({ ...label, value: was });
    unsaved -= 1;
    if (unsaved) return;
    // The server spells scores its own way, and another tab may have taken an answer back.
    if (stays) given = { ...view.case?.given };
    else takeSavedAnswers();
    conclude("saved", `Saved ${asked.name}: ${titleOf(asked, value)}`);
  });
  say("saving", "Not saved yet");
}

function chooseScore() {
  const text = byId("number").value.trim();
  const [low, high] = question().range;
  const score = Number(text.replace(",", "."));
  if (!text) return;
  if (score >= low && score <= high) return choose(text);
  // The scores typed after it were meant for the later criteria.
  ignoredAt = performance.now();
  byId("number").select();
  drawRefusal(`${text} is not a score from ${low} to ${high}, so it was not saved.`);
}

function skip() {
  const key = view.case.key;
  if (isRevisit) return move(() => step({}));
  move(async () => {
    await step({ skipped: [...skipped, key] });
    skipped.push(key);
    history.push({ case: key });
    conclude("skipped", "Skipped");
  });
}

async function unskip() {
  skipped = [];
  await step({});
}

async function back() {
  if (!view.previous) return;
  await step({ stay: view.previous });
  conclude("back", "Change what you like, then press S to go on");
}

async function undo() {
  const last = history.at(-1);
  if (!last) return;
  skipped = skipped.filter((key) => key !== last.case);
  await step({ stay: last.case, label: last.criterion && last });
  history.pop();
  takeSavedAnswers();
  if (last.criterion) active = questions().findIndex((each) => each.name === last.criterion);
  conclude("undone", "Undone");
}

// Shows the votes as they are now, as after another tab or a restart.
function refresh() {
  enqueue(async () => {
    if (!setup) drawSetup((setup = await call("api/setup")));
    await step({ stay: view?.case?.key });
    if (waiting === 1 && JSON.stringify(given) !== JSON.stringify(view.case?.given ?? {})) takeSavedAnswers();
  });
}

function typeKey(event, key) {
  const number = byId("number");
  const level = question().levels.find((each) => each.key === key);
  if (level) return choose(level.value);
  if (!question().score_hint || !/^[-\d.,n]$/.test(key)) return;
  event.preventDefault();
  number.focus();
  // After a click elsewhere, the field may hold the start of this score.
  if (key !== "n") number.setRangeText(key, number.selectionStart, number.selectionEnd, "end");
}

function typeInScore(event, key) {
  if (key === "escape") {
    clearScore();
    byId("case").focus();
  } else if ((key.length === 1 || key === "enter") && isTooSoon()) {
    event.preventDefault();
    ignore();
  }
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!view || event.altKey) return;
  if (event.target === byId("number")) return typeInScore(event, key);
  if (event.repeat) return;
  if (event.ctrlKey || event.metaKey) return void (key === "z" && !event.shiftKey && move(undo));
  if (key === "u") move(undo);
  else if (key === "s") press(skip);
  // Amid ignored typing, Backspace was meant to correct a digit, and what follows would change the case before.
  else if (key === "backspace" && isInIgnoredRun()) ignore();
  else if (key === "backspace") move(back);
  else if (key === "arrowright") select(active + 1);
  else if (key === "arrowleft") select(active - 1);
  else if (/^([-a-z0-9.,]|enter)$/.test(key)) press(() => typeKey(event, key));
});

// A clicked button would keep the focus, and Space, pressed to scroll, would click it again.
document.addEventListener("click", (event) => {
  if (event.detail && event.target.closest("button, summary")) byId("case").focus({ preventScroll: true });
});
// The second click of a slow double click would land on the next criterion or case.
byId("levels").addEventListener("click", (event) => event.detail > 1 && event.stopPropagation(), { capture: true });
byId("undo").onclick = () => move(undo);
byId("back").onclick = () => move(back);
byId("skip").onclick = () => press(skip);
byId("score").onsubmit = (event) => {
  event.preventDefault();
  press(chooseScore);
};
window.addEventListener("focus", refresh);
window.addEventListener("beforeunload", (event) => waiting && event.preventDefault());

refresh();
