// The page is whole without its scripts, which only hide, move and remember things.
const content = document.getElementById("content"), html = document.documentElement;
const byId = id => document.getElementById(id);
const all = (selector, within = content) => [...within.querySelectorAll(selector)];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const inOrder = new Intl.Collator("en", {numeric: true}).compare;
const filled = (text, values) => text.replace(/{(\w+)}/g, (_, name) => values[name]);
const tell = (line, values) => line.textContent = filled(line.dataset.text, values);
const index = JSON.parse(byId("index").textContent);  // see search_index.py
const AT_ONCE = 20;  // laying out an order takes 2 ms, and a key must be answered within 100
let most = AT_ONCE, orders, stops, grouping, wanted, otherLanguage;

// Storage. A browser may refuse it, and then the page remembers for as long as it is open.
const unstored = new Map();
const keyOf = name => `ibdoctor ${content.dataset.key} ${name}`;
function recall(name, storage = "localStorage") {
  try { return unstored.get(name) ?? JSON.parse(window[storage].getItem(keyOf(name))); } catch { return null; }
}
function keep(name, value, storage = "localStorage") {
  try { window[storage].setItem(keyOf(name), JSON.stringify(value)); } catch { unstored.set(name, value); }
}

{% include "search.js" %}

{% include "work.js" %}

{% include "place.js" %}

// An order stands in full at its first stop, and as a link at each other stop that it has an end at.
function group(by) {
  const found = new Map();
  for (const order of orders) {
    (by ? JSON.parse(order.element.dataset[by]) : [""]).forEach((name, nth) => {
      const element = nth ? byId("other-end").content.firstElementChild.cloneNode(true) : order.element;
      if (nth) Object.assign(element.lastElementChild, {href: `#${order.id}`, textContent: `#${order.number} ${order.title}`});
      found.set(name, found.get(name) ?? []).get(name).push({order, element});
    });
  }
  stops = [...found.keys()].sort((a, b) => !a - !b || inOrder(a, b)).map(name => {
    const heading = make("h3", {className: "stop", textContent: name || byId("group")?.dataset.elsewhere});
    return {heading, count: heading.appendChild(make("span")), entries: found.get(name)};
  });
  const list = byId("order-list");
  list.replaceChildren();
  for (const {heading, entries} of stops) {
    if (by) list.append(heading);
    for (const {element} of entries) list.append(element);
  }
  grouping = by;
  showProgress();
}

function filter() {
  const fields = byId("tools").elements, rule = fields.rule?.value, isFound = search(fields.search.value);
  const kinds = all(":checked", byId("tools")).map(box => box.name);
  if ((fields.group?.value ?? "") !== grouping) group(fields.group?.value ?? "");
  const fitting = new Set(orders.filter(order => (
    order.id === wanted || kinds.includes(order.kind) && (!rule || rule === order.rule) && isFound(order)
  )));
  let rows = 0;
  for (const {heading, entries} of stops) {
    for (const {order, element} of entries) {
      element.toggleAttribute("hidden", !fitting.has(order));
      element.classList.toggle("listed", !element.hidden && (++rows <= most || order.id === wanted));
    }
    heading.hidden = entries.every(({element}) => element.hidden);
    heading.classList.toggle("listed", entries.some(({element}) => element.classList.contains("listed")));
  }
  byId("more").hidden = rows <= most;
  tell(byId("more"), {rest: rows - most});
  byId("shown").hidden = fitting.size === orders.length;
  tell(byId("shown"), {shown: fitting.size, all: orders.length, rest: orders.length - fitting.size});
}

const filters = () => all("[name]", byId("tools")).map(field => [field, field.type === "checkbox" ? "checked" : "value"]);
function filtersChanged() {
  keep("filters", filters().map(([field, property]) => field[property]), "sessionStorage");
  wanted = null;
  most = AT_ONCE;
  showsEveryDevice = false;
  filter();
}

function sort(heading) {
  const body = heading.closest("table").tBodies[0], sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const rows = [...body.rows].map(row => [row.cells[heading.cellIndex].textContent.trim().replace(/,(?=\d{3})/g, ""), row]);
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  body.replaceChildren();
  for (const [, row] of rows.sort(([a], [b]) => sign * inOrder(a, b))) body.append(row);
}

function switchLanguage() {
  const shown = {lang: html.lang, page: document.createDocumentFragment()};
  shown.page.append(...content.childNodes);
  if (otherLanguage) content.append(otherLanguage.page);
  else {
    const [order, ...pieces] = byId("translation").textContent.split("\t");
    content.innerHTML = order.split(" ").map(number => pieces[number]).join("");  // escaped as the page is
  }
  html.lang = (otherLanguage ?? byId("translation")).lang;
  otherLanguage = shown;
  keep("language", html.lang);
}

const setTheme = isDark => byId("dark").media = isDark ? "screen" : "not all";

function start() {
  document.title = content.querySelector("header").dataset.title;
  orders = all(".order").map(element => {
    const {kind, rule, number} = element.dataset, title = element.querySelector("h3").textContent;
    return {element, id: element.id, number: Number(number), kind, rule, title, text: element.textContent};
  }).sort((a, b) => a.number - b.number);
  grouping = null;
  readDirectory();
  findLandmarks();
  for (const heading of all(".sortable th:not(:has(button))")) {
    heading.replaceChildren(make("button", {textContent: heading.textContent}));
  }
  const saved = recall("filters", "sessionStorage");
  if (saved) filters().forEach(([field, property], nth) => field[property] = saved[nth]);
  filter();
  showAllWork();
}

const buttons = {
  save,
  more() { most += 8 * AT_ONCE; filter(); },
  clear() { byId("tools").reset(); filtersChanged(); },
  every() { showsEveryDevice = true; filter(); },
  copy() { getSelection().selectAllChildren(byId("exclude")); navigator.clipboard?.writeText(byId("exclude").textContent).catch(() => {}); },
  sign() { html.classList.add("only-sign-off"); print(); },
  theme() { keep("dark", !matchMedia(byId("dark").media).matches); setTheme(recall("dark")); },
  language() {
    const place = here();
    switchLanguage();
    start();
    returnTo(place);
    byId("language").focus({preventScroll: true});
  },
};
content.addEventListener("click", ({target}) => {
  const link = target.closest("a[href^='#']");
  if (link?.dataset.find) {
    byId("search").value = link.dataset.find;
    filtersChanged();
  }
  if (link?.hash === location.hash) reveal(link.hash.slice(1));
  else if (target.matches("th button")) sort(target.parentElement);
  else if (target.matches("button")) buttons[target.id]();
});
content.addEventListener("input", ({target}) => target.form ? filtersChanged() : workChanged(target.closest(".order"), target));
content.addEventListener("focusin", ({target}) => target.id === "search" && readWords());
content.addEventListener("submit", event => event.preventDefault());
addEventListener("storage", showAllWork);  // from another tab
// Not on "afterprint", which a phone's browser fires before it has laid out the sheets.
for (const touch of ["pointerdown", "keydown"]) addEventListener(touch, () => html.classList.remove("only-sign-off"));
addEventListener("keydown", event => {
  if (event.key !== "/" || event.target.matches("[type=search], textarea")) return;
  event.preventDefault();
  byId("search").focus();
});

keep("probe", true);  // so that a browser that forgets says so before the work begins
if (recall("dark") !== null) setTheme(recall("dark"));
if ((recall("language") ?? html.lang) !== html.lang) switchLanguage();
start();
arrive();
