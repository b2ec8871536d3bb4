// Lists and filters each judge's cases. Text enters the page only as text nodes, never as markup.
"use strict";

const PAGE_SIZE = 25;
const TAG_NAMES = {
  disagrees: "disagrees",
  broken: "broken",
  fixed: "fixed",
  flipped: "flip",
  unreadable: "unreadable",
  misquoted: "quote not found",
};

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const number = (count) => count.toLocaleString("en");

// The text cut at every quote's edge, so that overlapping quotes nest nothing. Each quote learns its marks.
function highlighted(text, place, quotes) {
  const spans = quotes.flatMap((quote) =>
    quote.spans.filter((span) => span[0] === place).map(([, start, end]) => ({ quote, start, end })),
  );
  const cuts = [...new Set([0, text.length, ...spans.flatMap(({ start, end }) => [start, end])])].sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const piece = text.slice(cuts[index], end);
    const over = spans.filter((span) => span.start < end && cuts[index] < span.end);
    if (!over.length) return piece;
    const mark = element("mark", [...new Set(over.map(({ quote }) => quote.side))].join(" "), piece);
    for (const { quote } of over) quote.marks.push(mark);
    return mark;
  });
}

function evidenceItem(point, side, quotes) {
  let status = point.found === false && element("span", "status fail", point.fault);
  if (point.spans.length) {
    const quote = { spans: point.spans, side, marks: [] };
    quotes.push(quote);
    status = element("button", "link", "Show in the case");
    status.addEventListener("click", () => {
      for (const mark of document.querySelectorAll("mark.shown")) mark.classList.remove("shown");
      for (const mark of quote.marks) mark.classList.add("shown");
      quote.marks[0].scrollIntoView({ block: "nearest" });
    });
  }
  return element(
    "li",
    "",
    element("p", "prose", point.stance && [element("span", "stance", `${point.stance}:`), " "], point.claim),
    point.quote && element("blockquote", `prose ${point.found ? side : ""}`, point.quote),
    status,
  );
}

function verdictPanel(title, verdict, side, quotes) {
  const item = (point) => evidenceItem(point, side, quotes);
  const replies = verdict.replies.map((reply) =>
    element(
      "div",
      "reply",
      reply.choice && element("p", "choice", reply.choice),
      reply.evidence.length && element("ul", "evidence", reply.evidence.map(item)),
      reply.reasoning && element("p", "prose", reply.reasoning),
      reply.note && element("p", "prose", element("b", "", "Note: "), reply.note),
    ),
  );
  return element("div", `panel ${side}`, element("h4", "", `${title}: `, element("b", "", verdict.name)), replies);
}

function caseBody(data, row) {
  const quotes = [];
  const { texts, slices } = data.cases[row.case];
  const panels = [
    row.before && verdictPanel("Before the change", row.before, "before", quotes),
    verdictPanel(row.before ? "After the change" : "The judge", row.now, "now", quotes),
  ];
  const fields = texts.map((text, place) => {
    const slot = ["a: ", "b: "][data.pair.indexOf(place)];
    const box = element("div", "text prose", text ? highlighted(text, place, quotes) : element("i", "muted", "empty"));
    box.dir = "auto";
    return element("div", slot ? "field half" : "field", element("h4", "", slot, data.columns[place]), box);
  });
  const groups = slices.map(([column, , value]) => `${column}: ${value || "(blank)"}`).join(" · ");
  return element(
    "div",
    "body",
    groups && element("p", "muted", groups),
    element("div", "fields", fields),
    element("div", "panels", panels),
  );
}

function caseItem(data, row, manyCriteria) {
  const { id, texts } = data.cases[row.case];
  const preview = texts[data.pair.length ? 0 : data.answer];
  // A broken case always disagrees.
  const tags = row.tags.filter((tag) => tag !== "disagrees" || !row.tags.includes("broken"));
  const changed = row.before && row.before.name !== row.now.name;
  const said = (who, ...what) => element("span", "said", element("span", "muted", who, " "), ...what);
  const item = element(
    "details",
    "case",
    element(
      "summary",
      "",
      element("span", "id", id),
      element("span", "preview", manyCriteria && [element("b", "", row.criterion), " "], preview.slice(0, 200)),
      element("span", "tags", tags.map((tag) => [element("span", `tag ${tag}`, TAG_NAMES[tag]), " "])),
      said("label", row.label),
      said("judge", changed && `${row.before.name} → `, element("b", "", row.now.name)),
    ),
  );
  item.addEventListener("toggle", () => item.append(caseBody(data, row)), { once: true });
  return item;
}

function browse(section) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const form = section.querySelector("form");
  const part = (name) => section.querySelector(`[data-part="${name}"]`);
  const slices = [...form.querySelectorAll("select[data-column]")];
  const manyCriteria = Boolean(form.elements.criterion);
  let matches = [];
  let first = 0;

  slices.forEach((select, index) => {
    const names = new Map();
    for (const [, key, value] of data.cases.map((each) => each.slices[index])) names.set(key, names.get(key) ?? value);
    const sorted = [...names].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
    for (const [key, value] of sorted) select.add(new Option(value || "(blank)", `=${key}`));
  });

  function searchable(row) {
    const { id, texts } = data.cases[row.case];
    return (data.cases[row.case].lowered ??= [id, ...texts].join("\n").toLowerCase());
  }

  function filter() {
    const { show, criterion, label, verdict, search } = Object.fromEntries(new FormData(form));
    const [words, chosen] = [search.trim().toLowerCase(), slices.map((select) => select.value)];
    // A choice starts with "=", so that a blank value differs from no choice.
    const fits = (choice, value) => !choice || choice === `=${value}`;
    const rows = data.rows.filter(
      (row) =>
        fits(criterion, row.criterion) &&
        fits(label, row.cell[0]) &&
        fits(verdict, row.cell[1]) &&
        chosen.every((choice, index) => fits(choice, data.cases[row.case].slices[index][1])) &&
        (!words || searchable(row).includes(words)),
    );
    const tagged = (tag) => (tag ? rows.filter((row) => row.tags.includes(tag)) : rows);
    for (const count of form.querySelectorAll("[data-count]")) {
      count.textContent = number(tagged(count.dataset.count).length);
    }
    matches = tagged(show);
    turnTo(0);
  }

  function turnTo(start) {
    first = start;
    const rows = matches.slice(first, first + PAGE_SIZE);
    part("list").replaceChildren(...rows.map((row) => caseItem(data, row, manyCriteria)));
    part("status").textContent = rows.length
      ? `${number(first + 1)} to ${number(first + rows.length)} of ${number(matches.length)}`
      : "No case matches these filters.";
    part("previous").disabled = first === 0;
    part("next").disabled = first + PAGE_SIZE >= matches.length;
    part("pages").hidden = matches.length <= PAGE_SIZE;
  }

  function focusList() {
    part("status").focus({ preventScroll: true });
    section.scrollIntoView();
  }

  for (const [name, step] of [["previous", -PAGE_SIZE], ["next", PAGE_SIZE]]) {
    part(name).addEventListener("click", () => {
      turnTo(first + step);
      focusList();
    });
  }
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  part("clear").addEventListener("click", () => {
    form.reset();
    filter();
  });
  for (const shortcut of section.closest(".judge").querySelectorAll("button[data-filter]")) {
    shortcut.addEventListener("click", () => {
      form.reset();
      for (const [name, value] of Object.entries(JSON.parse(shortcut.dataset.filter))) {
        if (form.elements[name]) form.elements[name].value = value;
      }
      filter();
      focusList();
    });
  }
  filter();
}

document.querySelectorAll("section.cases").forEach(browse);
