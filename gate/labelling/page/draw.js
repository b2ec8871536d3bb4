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

export const titleOf = (question, value) => question.levels.find((level) => level.value === value)?.title ?? value;

const drawn = new Map();
let marking;

// A button that is replaced between the press and the release loses its click, so only a change is drawn.
function hasChanged(part, ...state) {
  const before = drawn.get(part);
  return drawn.set(part, JSON.stringify(state)).get(part) !== before;
}

const KINDS = { vote: "", review: "Review", ruling: "Rulings", audit: "Audit" };

export function drawSetup(setup) {
  document.title = `${setup.judge} · Kappa Gate`;
  byId("judge").textContent = setup.judge;
  byId("who").textContent = [KINDS[setup.kind], setup.annotator].filter(Boolean).join(" · ");
  byId("arrows").hidden = setup.questions.length < 2;
  byId("tally").hidden = setup.kind !== "vote";
  show(byId("instructions"), setup.instructions, byId("instructions").lastElementChild);
}

export function drawProblem(text) {
  show(byId("problem"), text);
}

export function drawRefusal(text) {
  show(byId("refusal"), text);
}

export function drawProgress({ done, total, skipped, balance }, question) {
  byId("count").textContent = `${done.toLocaleString("en")} of ${total.toLocaleString("en")} done`;
  Object.assign(byId("progress"), { max: total, value: done, className: done === total ? "reached" : "" });
  byId("left").textContent = skipped ? `${skipped} skipped` : "";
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

// The fields share the window's height, and one that is too long for its share scrolls. A chat starts at its last turn.
function markClippedFields() {
  for (const section of byId("case").querySelectorAll(".field")) {
    const content = section.lastChild;
    if (content.scrollHeight <= content.clientHeight + 1) continue;
    section.classList.add("clipped");
    section.firstChild.append(toggle("Show all", "Show less", (all) => section.classList.toggle("whole", all)));
    const lastTurn = content.querySelector(":scope > .content-turn:last-child");
    if (lastTurn) content.scrollTop = lastTurn.getBoundingClientRect().top - content.getBoundingClientRect().top;
  }
}

export function drawCase(setup, shown) {
  const fields = shown.fields.map(([name, cell]) => field(name, cell, name === setup.answer));
  const pair = shown.pair.map((cell, side) => field("AB"[side], cell, true));
  byId("case").replaceChildren(...fields, ...(pair.length ? [make("div", { className: "pair" }, ...pair)] : []));
  byId("case").scrollTo(0, 0);
  // The levels are drawn next, and in a narrow window they take some of the height.
  cancelAnimationFrame(marking);
  marking = requestAnimationFrame(markClippedFields);
  drawn.delete("end");
}

export function drawEnd(view, unskip) {
  if (!hasChanged("end", view.skipped)) return;
  const skipped = counted(view.skipped, "skipped case");
  const again = make("button", { id: "unskip", onclick: unskip }, `Go through ${skipped}`);
  const title = make("h2", {}, view.skipped ? "Only skipped cases are left" : "Every case is done");
  const next = make("p", {}, "Your answers are saved. Stop the command with Ctrl+C, and it says what to do next.");
  byId("case").replaceChildren(make("div", { id: "end" }, title, next, view.skipped && again));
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

export function drawQuestion(question, shown, given, choose) {
  if (!hasChanged("question", question.name, shown.key, given)) return;
  byId("question").textContent = question.text;
  const votes = shown.votes[question.name]?.map(([name, value]) => `${name}: ${titleOf(question, value)}`);
  show(byId("votes"), votes && `Votes so far: ${votes.join(" · ") || "none"}. Your answer settles the case.`);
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
  byId("number").placeholder = Number.isNaN(Number(given)) ? "" : given;
  document.querySelector("aside").scrollTo(0, 0);
}

export function drawCriteria(questions, active, given, select) {
  const marks = questions.map((question) => given[question.name]);
  if (!hasChanged("criteria", active, given)) return;
  byId("criteria").replaceChildren(
    ...questions.map((question, index) => {
      const properties = { ariaCurrent: index === active, onclick: () => select(index) };
      return make("button", properties, question.name, marks[index] && make("b", {}, marks[index]));
    }),
  );
  // In a narrow window they are one row, which scrolls.
  byId("criteria").children[active]?.scrollIntoView({ block: "nearest", inline: "center" });
}
