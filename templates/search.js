// The search. What names a device or a port exactly finds just that. Anything else finds what has all its words.
const FEW_DEVICES = 12, MOST_DEVICES = 200, MOST_NAMES = 50000;
const plain = text => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
let devices, showsEveryDevice, directories = {};

const named = new Map();
function thingsCalled(name) {
  return named.set(plain(name), named.get(plain(name)) ?? {devices: [], orders: []}).get(plain(name));
}
index.devices.forEach(({names}, nth) => names.forEach(name => thingsCalled(name).devices.push(nth)));
index.orders.forEach((places, nth) => Object.keys(places).forEach(name => thingsCalled(name).orders.push(nth + 1)));

// Read once for each language, before the reader can sort the table.
function readDirectory() {
  devices = directories[html.lang] ??= all("#directory tbody tr").map((row, nth) => (
    {row, text: row.textContent, ...index.devices[nth]}
  ));
}

function asGuid(word) {
  // 0x2c9..., S-0002c9..., 00:02:c9:..., 0002:c903:0:f01, and the end of a GID or an IPoIB address.
  const groups = word.replace(/^\W*([sh]-|0x)?|\W+$/g, "").split(/[:.-]/);
  const width = groups.length >= 8 && groups.every(group => group.length <= 2) ? 2 : 4;
  const digits = groups.length > 1 ? groups.map(group => group.padStart(width, "0")).join("") : groups[0];
  return /^[0-9a-f]{6,}$/.test(digits) ? digits.slice(-16) : word;
}

// node[01-03,7],login1 as Slurm writes it.
function expanded(nodeSet) {
  const names = nodeSet.split(/,(?![^[]*\])/).map(name => name.trim());
  for (const name of names) {
    const [, before, ranges, after] = name.match(/^(.*?)\[([\d, -]+)\](.*)$/) ?? [];
    for (const [first, last = first] of ranges?.split(",").map(range => range.trim().split("-")) ?? []) {
      for (let n = +first; n <= +last && names.length < MOST_NAMES; n++) names.push(before + String(n).padStart(first.length, "0") + after);
    }
  }
  return names;
}

const known = name => [
  name,
  name.replace(/^lid\W*(\d+|0x[0-9a-f]+)$/, (_, lid) => `lid ${Number(lid)}`),
  `0x${asGuid(name).padStart(16, "0")}`,
  name.replace(/^([^. ]+)\.[\w.-]+(?= mlx|$)/, "$1"),  // without its domain
  name.replace(/[:/]/, " "),  // a host and its adapter
  name.replace(/^(rack|机柜) ?/, "rack "),
].find(spelling => named.has(spelling));

// One name, or a node set, or several that are all known. `absent` has those of a node set that are not.
function exactNames(query) {
  const words = query.split(" "), listed = expanded(query.replace(/^-*\w+=/, "")).filter(name => !name.includes("["));
  const given = known(query) ? [query] : words.every(known) ? words : listed;
  return {names: given.map(known).filter(Boolean), absent: given.filter(name => !known(name))};
}

const devicesOf = names => [...new Set(names.flatMap(name => named.get(name).devices))].map(nth => devices[nth]);
const ordersIn = ({row}) => all("a", row).map(link => Number(link.textContent.slice(1)));

// A switch comes with the adapters on it.
function findNames(names) {
  const found = devicesOf(names);
  const plugged = found.flatMap(({isSwitch, ports}) => isSwitch ? ports.map(port => devices[port[2]]) : []);
  return {
    devices: [...new Set([...found, ...plugged.filter(device => device && !device.isSwitch)])],
    orders: [...names.flatMap(name => named.get(name).orders), ...found.flatMap(ordersIn)],
    first: new Set(found),
  };
}

// A port goes by its number or its label, such as 1/14/2. So does each port in cage 14, 1/14 or 14/2.
function portTest(port, isCage, hasLabels) {
  if (isCage && hasLabels) return text => text.split("/")[1] === port;
  return text => text === port || port.includes("/") && [`/${text}/`.startsWith(`/${port}/`), text.endsWith(`/${port}`)].includes(true);
}

function findPort(names, port, isCage) {
  const hasLabels = devicesOf(names).some(({ports}) => ports.some(([, label]) => label));
  const fits = portTest(port, isCage, hasLabels);
  const found = {devices: [], orders: [], notCage: hasLabels && !isCage && !port.includes("/") && port};
  for (const name of new Set([...names, ...devicesOf(names).map(({names}) => plain(names[0]))])) {
    const isThere = number => Object.entries(index.orders[number - 1]).some(([at, ports]) => plain(at) === name && ports.some(fits));
    found.orders.push(...named.get(name).orders.filter(isThere));
  }
  for (const device of devicesOf(names)) {
    const listed = device.ports.filter(([number, label]) => fits(`${number}`) || fits(label));
    const unlinked = device.isSwitch && !listed.length && found.orders.length ? [[port]] : [];
    for (const [number, label, peer, peerPort] of [...listed, ...unlinked]) {
      const adapter = [device, devices[peer]].find(end => end && !end.isSwitch);
      found.devices.push(adapter ?? portRow(device, label || number, devices[peer], peerPort, found.orders));
    }
  }
  return found;
}

// The directory has no row for a switch's port, unless an adapter is on it.
function portRow(device, port, peer, peerPort, numbers) {
  const row = byId("port-row").content.firstElementChild.cloneNode(true), [name, far, , findings] = row.cells;
  tell(name.firstChild, {device: device.names[0], number: port});
  if (peer) tell(far, {device: peer.names[0], number: peerPort});
  const pins = all("a", device.row).filter(pin => numbers.includes(Number(pin.textContent.slice(1))) || pin.matches(".unknown"));
  if (pins.length) findings.replaceChildren(...pins.map(pin => pin.parentElement.cloneNode(true)));
  return {row};
}

// This takes a while on a large fabric, so it is done when the search box is entered, before the first key.
function readWords() {
  for (const thing of [...devices, ...orders]) {
    thing.whole ??= plain(thing.text);
    thing.short ??= thing.whole.replace(/(0x)?[0-9a-f]{12,}/g, " ");
  }
}

// A short word is not looked for inside a GUID or an id, nor a number inside a longer one.
function findWords(query) {
  const tests = query.split(" ").map(word => {
    const number = /^\d+$/.test(word) && new RegExp(`(?<!\\d)${word}(?!\\d)`), guid = asGuid(word);
    return ({short, whole}) => (number ? number.test(short) : short.includes(word)) || guid.length >= 6 && whole.includes(guid);
  });
  const fits = thing => tests.every(test => test(thing));
  readWords();
  return {devices: devices.filter(fits), orders: orders.filter(fits).map(({number}) => number), isLoose: true};
}

function find(query) {
  if (/^#\d+$/.test(query)) return {devices: [], orders: [Number(query.slice(1))]};
  const [, device, word, port] = query.match(/^(.+?)([ ,]*(?:(?:ib ?)?(?:port|端口)|cage|笼口) ?|[ :/]p?)(\d[\d/]*) ?(?:号?端?口)?$/) ?? [];
  const owners = device && !known(query) ? exactNames(device).names : [];
  if (owners.length) return findPort(owners, port.split("/").map(Number).join("/"), /cage|笼/.test(word));
  const {names, absent} = exactNames(query);
  return names.length || /^lid\W*\d/.test(query) ? {...findNames(names), absent} : findWords(query);
}

// Lists the devices, those with a finding first, and returns a test for the orders.
function search(typed) {
  byId("found").hidden = !typed.trim();
  if (!typed.trim()) return () => true;
  const {devices: found, orders: numbers, first, isLoose, absent = [], notCage} = find(plain(typed));
  const isFaulty = ({row}) => Boolean(row.querySelector(".critical, .warning, .unknown"));
  const [head, faulty, rest] = [[], [], []];
  for (const device of found) (first?.size === 1 && first.has(device) ? head : isFaulty(device) ? faulty : rest).push(device);
  const room = showsEveryDevice ? MOST_NAMES : Math.max(FEW_DEVICES, isLoose ? 0 : Math.min(MOST_DEVICES, head.length + faulty.length));
  const rows = [...head, ...faulty, ...rest].slice(0, room).map(({row}) => row.cloneNode(true));
  byId("found").querySelector("tbody").replaceChildren(...rows);
  byId("found").querySelector(".scroll").hidden = !rows.length;
  byId("loose").hidden = !isLoose;
  byId("absent").hidden = !absent.length;
  tell(byId("absent"), {names: absent.slice(0, FEW_DEVICES).join(", ") + (absent.length > FEW_DEVICES ? ", …" : "")});
  byId("not-a-cage").hidden = !notCage;
  tell(byId("not-a-cage"), {n: notCage});
  byId("every").hidden = rows.length === found.length;
  tell(byId("matching"), {all: found.length, shown: rows.length});
  const fitting = new Set(numbers);
  return ({number}) => fitting.has(number);
}
