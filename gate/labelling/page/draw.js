// Draws the page. Text enters it only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

function show(element, text, holder = element) {
  element.hidden = !text;
  holder.textContent = text ?? "";
}

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

const drawn = new Map();

// A button that is replaced between the press and the release loses its click, so only a change is drawn.
function hasChanged(part, ...state) {
  const before = drawn.get(part);
  return drawn.set(part, JSON.stringify(state)).get(part) !== before;
}

export function drawSetup(setup) {
  document.title = `${setup.judge} · Kappa Gate`;
  byId("judge").textContent = setup.judge;
  byId("who").textContent = [setup.review && "Review", setup.annotator, setup.file].filter(Boolean).join(" · ");
  byId("arrows").hidden = setup.questions.length < 2;
  byId("tally").hidden = setup.review;
  show(byId("instructions"), setup.instructions, byId("instructions").lastElementChild);
}

export function drawProblem(text) {
  show(byId("problem"), text);
}

export function drawProgress(setup, view, question) {
  const { done, goal, unit, advice, balance } = view.progress;
  const reached = done >= goal;
  const enough = reached && !setup.review;
  byId("count").textContent = enough ? `${done} ${unit}: enough to check` : `${done} of ${goal} ${unit}`;
  Object.assign(byId("progress"), { max: goal, value: done, className: reached ? "reached" : "" });
  const left = [`${view.left} left`, view.skipped && `${view.skipped} skipped`];
  byId("left").textContent = left.filter(Boolean).join(" · ");
  show(byId("advice"), advice, byId("advice").lastElementChild);
  show(byId("lost"), view.lost.message, byId("lost").firstElementChild);
  byId("restore").hidden = !view.lost.restorable;
  drawBalance(question, balance[question.name] ?? []);
}

function drawBalance(question, balance) {
  const total = balance.reduce((sum, [, count]) => sum + count, 0);
  byId("tallied").textContent = `Your labels for ${question.name}`;
  byId("balance").replaceChildren(
    ...balance.map(([name, count]) => {
      const bar = make("progress", { max: total || 1, value: count, ariaHidden: true });
      const title = /^[-\d.]+$/.test(name) ? `level ${name}` : name;
      return make("div", {}, make("span", {}, title), make("b", {}, String(count)), bar);
    }),
  );
  byId("lopsided").hidden = total < 20 || balance.every(([, count]) => count < 0.9 * total);
}

function toggle(off, on, change) {
  const button = make("button", {}, off);
  let isOn = false;
  button.onclick = () => {
    isOn = !isOn;
    button.textContent = isOn ? on : off;
    change(isOn);
  };
  return button;
}

function field(name, { text, blocks }, judged) {
  const heading = make("h2", {}, make("span", {}, name));
  const section = make("section", { className: judged ? "field judged" : "field" }, heading, drawContent(blocks));
  if (blocks[0].kind !== "string") {
    // The JSON's own form may be what is judged.
    const asWritten = [{ kind: "string", children: [{ kind: "code", text }] }];
    const redraw = (raw) => section.lastChild.replaceWith(drawContent(raw ? asWritten : blocks));
    heading.append(toggle("Show JSON", "Show formatted", redraw));
  }
  return section;
}

// Long context scrolls in its own box, so that the answer under it stays on the first screen.
function clipLongContext() {
  const main = byId("case");
  const context = main.querySelectorAll(".field:not(.judged):has(~ .judged, ~ .pair)");
  const long = [...context].filter((section) => section.offsetHeight > Math.max(260, main.clientHeight / 2));
  main.style.setProperty("--clipped", long.length);
  for (const section of long) {
    section.classList.add("clipped");
    section.firstChild.append(toggle("Show all", "Show less", (all) => section.classList.toggle("clipped", !all)));
  }
}

export function drawCase(setup, shown) {
  const fields = shown.fields.map(([name, cell]) => field(name, cell, name === setup.answer));
  const pair = shown.pair.map((cell, side) => field("AB"[side], cell, true));
  byId("case").replaceChildren(...fields, ...(pair.length ? [make("div", { className: "pair" }, ...pair)] : []));
  // The levels are drawn next, and in a narrow window they take some of the height.
  requestAnimationFrame(clipLongContext);
  drawn.delete("end");
}

function nextStep(setup, { done, goal, advice }) {
  if (setup.review) return "Stop the command with Ctrl+C to see how many labels changed.";
  if (advice) return "Your labels are saved, but some are not counted yet. The note below says why.";
  if (done >= goal) return "Every label is saved. Stop the command with Ctrl+C, then run kappa-gate check.";
  return `The check needs ${goal - done} more. Add cases to the file, or draw them with kappa-gate label --sample FILE.`;
}

export function drawEnd(setup, view, unskip) {
  const next = nextStep(setup, view.progress);
  if (!hasChanged("end", next, view.skipped)) return;
  const again = make("button", { id: "unskip", onclick: unskip }, `Go through ${counted(view.skipped, "skipped case")}`);
  const title = make("h2", {}, view.skipped ? "Only skipped cases are left" : "Every case is labelled");
  byId("case").replaceChildren(make("div", { id: "end" }, title, make("p", {}, next), view.skipped && again));
}

function anchor(level) {
  // A level that is its own key, such as 3, needs no title beside its meaning.
  const titled = level.title !== level.key || !level.means;
  return make(
    "span",
    { className: "anchor" },
    titled && make("b", { className: "text" }, level.title),
    level.means && make("span", { className: "text" }, level.means),
    level.example && make("span", { className: "example text" }, level.example),
  );
}

export function drawQuestion(question, key, given, choose) {
  if (!hasChanged("question", question.name, key, given)) return;
  byId("question").textContent = question.text;
  byId("levels").replaceChildren(
    ...question.levels.map((level) => {
      const properties = { className: "level", value: level.value, onclick: () => choose(level.value) };
      const described = { ariaPressed: level.value === given, ariaKeyShortcuts: level.key };
      const shortcut = level.key && make("kbd", {}, level.key.toUpperCase());
      return make("button", { ...properties, ...described }, shortcut, anchor(level));
    }),
  );
  byId("guide").replaceChildren(...question.guide.map(anchor));
  show(byId("score"), question.score_hint, byId("number").labels[0]);
  byId("number").value = Number.isNaN(Number(given)) ? "" : given;
}

// `marks` has your label for each criterion, a tick for one that cannot be changed here, or nothing.
export function drawCriteria(questions, active, marks, select) {
  if (!hasChanged("criteria", active, marks)) return;
  byId("criteria").replaceChildren(
    ...questions.map((question, index) => {
      const properties = { ariaCurrent: index === active, onclick: () => select(index) };
      return make("button", properties, question.name, marks[index] && make("b", {}, marks[index]));
    }),
  );
}
