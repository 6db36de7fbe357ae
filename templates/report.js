// Search, filters and grouping. The page is whole without this, so it only hides and moves things.
const tools = document.querySelector(".tools");
const list = document.getElementById("order-list");
const orders = [...list.querySelectorAll(".order")];
const texts = orders.map(order => order.textContent.toLowerCase());
const field = name => document.getElementById(name);
const byName = new Intl.Collator("en", {numeric: true}).compare;

function update() {
  const words = field("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const kinds = [...tools.querySelectorAll("[name=kind]:checked")].map(box => box.value);
  const rule = field("rule").value;
  const by = field("group").value;
  const stops = new Map();
  orders.forEach((order, index) => {
    order.hidden = !kinds.includes(order.dataset.kind) || (rule !== "" && order.dataset.rule !== rule)
      || !words.every(word => texts[index].includes(word));
    const stop = by ? order.dataset[by] : "";
    stops.set(stop, [...(stops.get(stop) || []), order]);
  });
  const parts = [];
  for (const stop of [...stops.keys()].sort((a, b) => !a - !b || byName(a, b))) {
    if (by && stops.get(stop).some(order => !order.hidden)) {
      const heading = document.createElement("h3");
      heading.className = "stop";
      heading.textContent = stop || `No ${by} known`;
      parts.push(heading);
    }
    parts.push(...stops.get(stop));
  }
  list.replaceChildren(...parts);
  field("shown").textContent = `${orders.filter(order => !order.hidden).length} of ${orders.length} shown`;
}

// A link to a work order must reach it even when a filter hides it.
document.addEventListener("click", event => {
  const link = event.target.closest("a[href^='#']");
  const target = link && document.getElementById(link.getAttribute("href").slice(1));
  if (target && target.hidden) {
    const group = field("group").value;
    tools.reset();
    field("group").value = group;
    update();
  }
});
tools.addEventListener("input", update);
tools.addEventListener("submit", event => event.preventDefault());
tools.hidden = false;
update();
