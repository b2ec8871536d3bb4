// Draws one case. Text enters the page only as text nodes, never as markup.
"use strict";

const PREVIEW_LENGTH = 200;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// A plain line comes as a string, and anything else as blocks.
function asBlocks(text) {
  if (Array.isArray(text)) return text;
  return [{ kind: "string", children: text ? [{ kind: "paragraph", text }] : [] }];
}

const prose = (text) => text && drawContent(asBlocks(text));

// The blocks that hold text: paragraphs, code and tables.
const partsOf = (blocks) => blocks.flatMap((block) => (block.text ? [block] : partsOf(block.children ?? [])));

// The text cut at every quote's edge, so that overlapping quotes nest nothing. Each quote learns its marks.
function highlighted(text, offset, allSpans) {
  const spans = allSpans
    .map(({ quote, start, end }) => ({ quote, start: Math.max(start - offset, 0), end: Math.min(end - offset, text.length) }))
    .filter(({ start, end }) => start < end);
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

function field(name, text, spans = []) {
  let drawn = 0;
  // The spans count one character between two strings.
  const content = drawContent(asBlocks(text), (part, stringsBefore) => {
    const offset = drawn + stringsBefore;
    drawn += part.length;
    return highlighted(part, offset, spans);
  });
  return element("div", "field", element("h4", "", name), element("div", "text", content));
}

function evidenceItem(point, side, quotes) {
  let status = point.found !== null && element("span", `status ${point.found ? "pass" : "fail"}`, point.fault ?? "Found");
  if (point.spans.length) {
    const quote = { spans: point.spans, side, marks: [] };
    const button = element("button", "link", "Show in the case");
    button.addEventListener("click", () => {
      for (const mark of document.querySelectorAll("mark.shown")) mark.classList.remove("shown");
      for (const mark of quote.marks) mark.classList.add("shown");
      quote.marks[0].scrollIntoView({ block: "nearest" });
    });
    quotes.push(quote);
    status = [status, " ", button];
  }
  return element(
    "li",
    "",
    element("div", "beside", point.stance && element("span", "muted", `${point.stance}:`), prose(point.claim)),
    point.quote && element("blockquote", point.found ? side : "", prose(point.quote)),
    status,
  );
}

function verdictPanel(title, verdict, side, quotes, altered = []) {
  const item = (point) => evidenceItem(point, side, quotes);
  const replies = verdict.replies.map((reply) =>
    element(
      "div",
      "reply",
      reply.choice && element("p", "choice", reply.choice),
      reply.evidence.length && element("ul", "evidence", reply.evidence.map(item)),
      prose(reply.reasoning),
      reply.note && element("div", "beside", element("b", "", "Note:"), prose(reply.note)),
    ),
  );
  const fields = altered.map(([column, text]) => field(`${column}, as the probe sent it`, text));
  return element("div", `panel ${side}`, element("h4", "", `${title}: `, element("b", "", verdict.name)), fields, replies);
}

function caseBody(data, row) {
  const quotes = [];
  const { texts, slices } = data.cases[row.case];
  const panels = [
    row.before && verdictPanel("Before the change", row.before, "before", quotes),
    verdictPanel(row.before ? "After the change" : "The judge", row.now, "now", quotes),
    row.probes.map((probe) => verdictPanel(`${probe.title}. The judge`, probe.verdict, "probe", quotes, probe.altered)),
  ];
  const fields = texts.map((text, place) => {
    const slot = ["a: ", "b: "][data.pair.indexOf(place)];
    const spans = quotes.flatMap((quote) =>
      quote.spans.filter((span) => span[0] === place).map(([, start, end]) => ({ quote, start, end })),
    );
    const node = field([slot, data.columns[place]], text, spans);
    node.classList.toggle("half", Boolean(slot));
    return node;
  });
  const facts = (pairs) => pairs.map(([name, value]) => element("span", "", element("bdi", "", name), ": ", element("b", "", value), " "));
  return element(
    "div",
    "body",
    row.votes.length && element("p", "facts votes", element("span", "", "Annotators' votes "), facts(row.votes)),
    slices.length && element("p", "facts", facts(slices.map(([column, , value]) => [column, value || "(blank)"]))),
    element("div", "fields", fields),
    element("div", "panels", panels),
  );
}

// The start of the text, or of the last turn of a chat.
function preview(text = "") {
  const blocks = asBlocks(text);
  const parts = partsOf(blocks.at(-1).kind === "turn" ? blocks.slice(-1) : blocks).slice(0, PREVIEW_LENGTH);
  const start = parts.map((part) => part.text.slice(0, PREVIEW_LENGTH + 1)).join(" ");
  const shown = start.length > PREVIEW_LENGTH ? `${start.slice(0, PREVIEW_LENGTH)}…` : start;
  return Object.assign(element("span", "preview", shown), { dir: parts[0]?.direction ?? "ltr" });
}

// A long text opens at its first quote.
function scrollToQuotes(body) {
  for (const box of body.querySelectorAll(".text")) {
    const top = box.querySelector("mark")?.offsetTop;
    if (top > box.clientHeight) box.scrollTop = top - box.clientHeight / 2;
  }
}

// A row of the list. Its body is drawn when it is first opened, or at once if `open` is set.
function caseItem(data, row, manyCriteria, open) {
  const { id, texts } = data.cases[row.case];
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
      element("span", "about", manyCriteria && element("b", "", row.criterion), preview(texts[data.pair.length ? 0 : data.answer])),
      element("span", "tags", tags.map((tag) => [element("span", `tag ${tag}`, data.tags[tag]), " "])),
      said("label", row.label),
      said("judge", changed && `${row.before.name} → `, element("b", "", row.now.name)),
    ),
  );
  if (open) item.append(caseBody(data, row));
  else item.addEventListener("toggle", () => scrollToQuotes(item.appendChild(caseBody(data, row))), { once: true });
  return Object.assign(item, { open });
}
