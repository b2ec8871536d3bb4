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

export function drawSetup(setup) {
  document.title = `${setup.judge} · Kappa Gate`;
  byId("judge").textContent = setup.judge;
  byId("who").textContent = [setup.annotator, setup.file].filter(Boolean).join(" · ");
  byId("arrows").hidden = setup.questions.length < 2;
  show(byId("instructions"), setup.instructions, byId("instructions").lastElementChild);
  show(byId("advice"), setup.advice, byId("advice").lastElementChild);
}

export function drawProblem(text) {
  show(byId("problem"), text);
}

export function drawProgress(setup, view, question) {
  const least = Math.min(...Object.values(view.progress).map((progress) => progress.counted));
  const reached = least >= setup.goal;
  byId("count").textContent = reached ? `${least} labelled: enough to check` : `${least} of ${setup.goal} labelled`;
  Object.assign(byId("progress"), { max: setup.goal, value: least, className: reached ? "reached" : "" });
  const left = [`${view.left} left`, view.skipped && `${view.skipped} skipped`];
  byId("left").textContent = left.filter(Boolean).join(" · ");
  const lost = `The file has lost ${counted(view.lost, "label")} given here. An editor may have saved an older copy.`;
  show(byId("lost"), view.lost ? lost : "", byId("lost").firstElementChild);

  const { counted: total, balance } = view.progress[question.name];
  byId("tallied").textContent = `Labels so far for ${question.name}`;
  byId("balance").replaceChildren(
    ...balance.map(([name, count]) => {
      const bar = make("progress", { max: total || 1, value: count, ariaHidden: true });
      const title = /^[-\d.]+$/.test(name) ? `level ${name}` : name;
      return make("div", {}, make("span", {}, title), make("b", {}, String(count)), bar);
    }),
  );
  byId("lopsided").hidden = total < 20 || balance.every(([, count]) => count < 0.9 * total);
}

function field(name, text, judged) {
  const className = judged ? "field judged" : "field";
  return make("section", { className }, make("h2", {}, name), make("p", { className: "text", dir: "auto" }, text));
}

export function drawCase(setup, shown) {
  const fields = shown.fields.map(([name, text]) => field(name, text, name === setup.answer));
  const pair = shown.pair.map((text, side) => field("AB"[side], text, true));
  byId("case").replaceChildren(...fields, ...(pair.length ? [make("div", { className: "pair" }, ...pair)] : []));
}

export function drawEnd(setup, view, unskip) {
  const missing = setup.goal - Math.min(...Object.values(view.progress).map((progress) => progress.counted));
  const next =
    missing > 0
      ? `The check needs ${missing} more. Add cases to the file, or draw them with kappa-gate label --sample FILE.`
      : "Every label is saved. Stop the command with Ctrl+C, then run kappa-gate check.";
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

export function drawQuestion(question, given, choose) {
  byId("question").textContent = question.text;
  byId("levels").replaceChildren(
    ...question.levels.map((level) => {
      const properties = { className: "level", value: level.value, onclick: () => choose(level.value) };
      const described = { ariaPressed: level.value === given, ariaKeyShortcuts: level.key };
      return make("button", { ...properties, ...described }, make("kbd", {}, level.key.toUpperCase()), anchor(level));
    }),
  );
  byId("guide").replaceChildren(...question.guide.map(anchor));
  byId("score").hidden = !question.range;
  if (question.range) {
    const [min, max] = question.range;
    const hint = `Or press N and type a score from ${min} to ${max}. It passes at ${question.pass_at}.`;
    byId("number").labels[0].textContent = hint;
    Object.assign(byId("number"), { min, max, value: "" });
  }
}

// `marks` has the label given to each criterion here, a tick for one given before, or nothing.
export function drawCriteria(questions, active, marks, select) {
  byId("criteria").replaceChildren(
    ...questions.map((question, index) => {
      const properties = { ariaCurrent: index === active, onclick: () => select(index) };
      return make("button", properties, question.name, marks[index] && make("b", {}, marks[index]));
    }),
  );
}
