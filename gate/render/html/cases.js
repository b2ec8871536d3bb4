// Lists and filters each judge's cases. The filters and the page are kept in the address, for reload and Back.
"use strict";

const PAGE_SIZE = 25;

const number = (count) => count.toLocaleString("en");
const address = () => new URLSearchParams(location.hash.slice(1));

function lowered(texts) {
  const parts = texts.flatMap((text) => partsOf(asBlocks(text)));
  return parts.map((part) => part.text).join("\n").toLowerCase();
}

// All that the judge wrote on a row: now, before the change, and to any probe.
function replyTexts(row) {
  const verdicts = [row.now, row.before, ...row.probes.map((probe) => probe.verdict)].filter(Boolean);
  return verdicts
    .flatMap((verdict) => verdict.replies)
    .flatMap((reply) => [reply.reasoning, reply.note, ...reply.evidence.flatMap((point) => [point.claim, point.quote])]);
}

function mentions(each, row, words) {
  each.lowered ??= lowered([each.id, ...each.texts]);
  row.lowered ??= lowered(replyTexts(row));
  return each.lowered.includes(words) || row.lowered.includes(words);
}

// A choice starts with "=", so that a blank value differs from no choice.
function matching(data, filters) {
  const fits = (name, value) => !filters[name] || filters[name] === `=${value}`;
  const words = filters.search?.trim().toLowerCase();
  return data.rows.filter(
    (row) =>
      (!filters.show || row.tags.includes(filters.show)) &&
      fits("criterion", row.criterion) &&
      row.cell[0].some((label) => fits("label", label)) &&
      fits("verdict", row.cell[1]) &&
      data.cases[row.case].slices.every(([column, key]) => fits(`slice-${column}`, key)) &&
      (!words || mentions(data.cases[row.case], row, words)),
  );
}

function addSliceChoices(select, index, data) {
  const names = new Map();
  for (const [, key, value] of data.cases.map((each) => each.slices[index])) names.set(key, names.get(key) ?? value);
  const sorted = [...names].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
  for (const [key, value] of sorted) select.add(new Option(value || "(blank)", `=${key}`));
}

function browse(section, judgeIndex) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const form = section.querySelector("form");
  const part = (name) => section.querySelector(`[data-part="${name}"]`);
  const prefix = `${judgeIndex + 1}.`;
  const chosen = () => Object.fromEntries(new FormData(form));
  let items = new Map();
  let matches = [];
  let page = 0;

  function fillForm(filters) {
    form.reset();
    for (const [name, value] of Object.entries(filters)) {
      const control = form.elements.namedItem(name);
      if (control?.type === "checkbox") control.checked = true;
      else if (control) control.value = value;
    }
  }

  // Rows are kept until the filters change, so that a case which was opened is also printed open.
  function list(first, count) {
    const rows = matches.slice(first, first + count);
    const [manyCriteria, open] = [Boolean(form.elements.criterion), form.elements.open.checked];
    const fragment = new DocumentFragment();
    for (const row of rows) {
      if (!items.has(row)) items.set(row, caseItem(data, row, manyCriteria, open));
      fragment.append(items.get(row));
    }
    part("list").replaceChildren(fragment);
    part("status").textContent = rows.length
      ? `${number(first + 1)} to ${number(first + rows.length)} of ${number(matches.length)}`
      : "No case matches these filters.";
  }

  function turnTo(wanted) {
    const last = Math.max(0, Math.ceil(matches.length / PAGE_SIZE) - 1);
    page = Math.max(0, Math.min(wanted, last));
    list(page * PAGE_SIZE, PAGE_SIZE);
    part("previous").disabled = page === 0;
    part("next").disabled = page === last;
    part("pages").hidden = last === 0;
  }

  function filter(wantedPage = 0) {
    const { show, ...others } = chosen();
    const rows = matching(data, others);
    const tagged = (tag) => (tag ? rows.filter((row) => row.tags.includes(tag)) : rows);
    for (const count of form.querySelectorAll("[data-count]")) {
      count.textContent = number(tagged(count.dataset.count).length);
    }
    [matches, items] = [tagged(show), new Map()];
    turnTo(wantedPage);
  }

  function readAddress() {
    const own = [...address()].filter(([name]) => name.startsWith(prefix));
    const filters = Object.fromEntries(own.map(([name, value]) => [name.slice(prefix.length), value]));
    fillForm(filters);
    filter((parseInt(filters.page) || 1) - 1);
  }

  // The letters of one search are one step of the browser's history.
  function writeAddress(isTyping = false) {
    const others = [...address()].filter(([name, value]) => value && !name.startsWith(prefix));
    const own = Object.entries({ ...chosen(), page: page && page + 1 }).filter(([, value]) => value);
    const hash = new URLSearchParams([...others, ...own.map(([name, value]) => [prefix + name, value])]);
    const write = isTyping && history.state?.isTyping ? "replaceState" : "pushState";
    history[write]({ isTyping }, "", `#${hash}`);
  }

  function goToList() {
    writeAddress();
    part("status").focus({ preventScroll: true });
    section.scrollIntoView();
  }

  for (const [name, step] of [["previous", -1], ["next", 1]]) {
    part(name).addEventListener("click", () => {
      turnTo(page + step);
      goToList();
    });
  }
  form.addEventListener("input", (event) => {
    filter();
    writeAddress(event.target.type === "search");
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  part("clear").addEventListener("click", () => {
    form.reset();
    filter();
    writeAddress();
  });
  for (const shortcut of section.closest(".judge").querySelectorAll("button[data-filter]")) {
    const filters = JSON.parse(shortcut.dataset.filter);
    const counter = shortcut.querySelector(".count");
    if (counter) {
      const count = matching(data, filters).length;
      [counter.textContent, shortcut.hidden] = [number(count), count === 0];
    }
    shortcut.addEventListener("click", () => {
      fillForm(filters);
      filter();
      goToList();
    });
  }
  window.addEventListener("beforeprint", () => list(0, matches.length));
  window.addEventListener("afterprint", () => turnTo(page));
  window.addEventListener("popstate", readAddress);
  form.querySelectorAll("select[data-column]").forEach((select, index) => addSliceChoices(select, index, data));
  readAddress();
}

document.querySelectorAll("section.cases").forEach(browse);

// Left to the browser, a link within the page would replace the filters in the address.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    history.pushState(null, "");
    const target = Object.assign(document.querySelector(link.hash), { tabIndex: -1 });
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  });
}
