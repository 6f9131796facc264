// The map's tooltips and colours, and the CSV file. The rest of the page needs no script.
// Users' text reaches the document only through textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const dots = [...byId("dots").children];

const REACH = 24; // pixels from the pointer, within which the nearest dot is described
const DOUBTS = [
  { from: 0, name: "no doubt", color: "#c3cbd3" },
  { from: 0.15, name: "slight doubt", color: "#f2b134" },
  { from: 0.3, name: "some doubt", color: "#e0592a" },
  { from: 0.5, name: "much doubt", color: "#7a0c2e" },
];

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text, dir: "auto" });
}

// Colours

function clusterOf(i) {
  return data.clusters[data.map.labels[i]];
}

function doubtOf(i) {
  return DOUBTS.findLast((step) => data.map.doubts[i] >= step.from);
}

function batchLevels(column) {
  return column.levels.map((name, level) => ({ name, color: column.colors[level] }));
}

function coloring(choice) {
  if (choice === "cluster") return { name: choice, key: [], entryOf: clusterOf };
  if (choice === "doubt") return { name: choice, key: DOUBTS, entryOf: doubtOf };
  const column = data.batches[choice];
  const key = batchLevels(column);
  return { name: column.name, key, entryOf: (i) => key[column.codes[i]] };
}

function recolor(choice) {
  const { name, key, entryOf } = coloring(choice);
  dots.forEach((dot, i) => dot.setAttribute("fill", entryOf(i).color));
  byId("map").setAttribute("aria-label", `A map of the rows, coloured by ${name}`);
  byId("sizes").classList.toggle("uncolored", choice !== "cluster");
  byId("key").replaceChildren(
    ...key.map(({ name, color }) => {
      const entry = element("span", name);
      entry.style.setProperty("--color", color);
      return entry;
    }),
  );
}

function highlight(cluster) {
  const isFaded = (i) => cluster !== null && data.map.labels[i] !== cluster;
  dots.forEach((dot, i) => dot.classList.toggle("faded", isFaded(i)));
}

// Tooltips

function nearestDot(event) {
  const toScreen = byId("map").getScreenCTM();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
  const distances = dots.map((dot) => Math.hypot(dot.cx.baseVal.value - x, dot.cy.baseVal.value - y));
  const least = Math.min(...distances);
  return least * toScreen.a <= REACH ? distances.lastIndexOf(least) : null;
}

function describe(i) {
  const cluster = clusterOf(i);
  return [
    data.map.ids[i],
    `Cluster ${cluster.number}: ${cluster.name}`,
    ...data.batches.map((column) => `${column.name}: ${column.levels[column.codes[i]]}`),
    `Belongs there with ${doubtOf(i).name}`,
    data.map.quotes[i],
  ].filter(Boolean);
}

function showTooltip(i) {
  const tooltip = byId("tooltip");
  const ring = byId("ring");
  tooltip.hidden = i === null;
  ring.setAttribute("visibility", i === null ? "hidden" : "visible");
  if (i === null) return;
  for (const axis of ["cx", "cy"]) ring.setAttribute(axis, dots[i].getAttribute(axis));
  tooltip.replaceChildren(...describe(i).map((line) => element("div", line)));
  const [frame, dot] = [byId("map"), ring].map((part) => part.getBoundingClientRect());
  const left = Math.min(dot.left - frame.left, frame.width - tooltip.offsetWidth);
  const above = dot.top - frame.top - tooltip.offsetHeight - 6;
  tooltip.style.left = `${Math.max(left, 0)}px`;
  tooltip.style.top = `${above < 0 ? dot.bottom - frame.top + 6 : above}px`;
}

// Left and right step through the dots of a cluster, and on to the next. Up and down skip to the
// first dot of another cluster.
const keyboardOrder = dots
  .map((_, i) => i)
  .sort((a, b) => data.map.labels[a] - data.map.labels[b] || dots[a].cx.baseVal.value - dots[b].cx.baseVal.value);
const keyboardLabels = keyboardOrder.map((i) => data.map.labels[i]);
let keyboardPlace = 0;

function stepThroughDots(event) {
  const label = keyboardLabels[keyboardPlace];
  const place = {
    ArrowRight: keyboardPlace + 1,
    ArrowLeft: keyboardPlace - 1,
    ArrowDown: keyboardLabels.lastIndexOf(label) + 1,
    ArrowUp: keyboardLabels.indexOf(keyboardLabels.at(keyboardLabels.indexOf(label) - 1)),
  }[event.key];
  if (event.key === "Escape") showTooltip(null);
  if (place === undefined) return;
  event.preventDefault();
  keyboardPlace = (place + dots.length) % dots.length;
  showTooltip(keyboardOrder[keyboardPlace]);
}

// The CSV file

// The inverse of _pack in download.py.
async function unpack(text, count) {
  const packed = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const shuffled = new Uint8Array(await new Response(stream).arrayBuffer());
  const bytes = new Uint8Array(shuffled.length);
  const width = bytes.length / count;
  for (let byte = 0; byte < width; byte++) {
    for (let i = 0; i < count; i++) bytes[i * width + byte] = shuffled[byte * count + i];
  }
  return bytes;
}

async function unpackIds(text, count) {
  const bytes = (await unpack(text, count)).filter((byte) => byte !== 0);
  return new TextDecoder().decode(bytes).split("\x1f");
}

// A spreadsheet would run a cell that begins like a formula, unless an apostrophe comes first.
function csvCell(text) {
  const isFormula = /^\s*[=+\-@]|^[\t\r]/.test(text) && !/^[+-]?\d+(\.\d+)?$/.test(text);
  const safe = isFormula ? `'${text}` : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

async function csvFile() {
  const { size, heading } = data.csv;
  const labels = new DataView((await unpack(data.csv.labels, size)).buffer);
  const ids = data.csv.ids && (await unpackIds(data.csv.ids, size));
  const endings = ["-1,", ...data.clusters.map(({ number, name }) => `${number},${csvCell(name)}`)];
  const lines = [`${csvCell(heading)},cluster,cluster_name`];
  for (let i = 0; i < size; i++) {
    lines.push(`${ids ? csvCell(ids[i]) : i},${endings[labels.getUint32(4 * i, true)]}`);
  }
  // Without the byte-order mark, Excel would not read the file as UTF-8.
  return new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" });
}

async function download() {
  byId("download").disabled = true; // a million rows take some seconds
  const href = URL.createObjectURL(await csvFile());
  byId("download").disabled = false;
  Object.assign(document.createElement("a"), { href, download: "clusters.csv" }).click();
}

for (const type of ["pointermove", "pointerdown"]) {
  byId("map").addEventListener(type, (event) => showTooltip(nearestDot(event)));
}
for (const type of ["mouseleave", "blur"]) byId("map").addEventListener(type, () => showTooltip(null));
byId("map").addEventListener("keydown", stepThroughDots);
byId("map").addEventListener("focus", () => {
  if (byId("map").matches(":focus-visible")) showTooltip(keyboardOrder[keyboardPlace]);
});
[...byId("sizes").children].forEach((entry, cluster) => {
  for (const type of ["pointerenter", "focusin"]) entry.addEventListener(type, () => highlight(cluster));
  for (const type of ["pointerleave", "focusout"]) entry.addEventListener(type, () => highlight(null));
});
byId("coloring").addEventListener("change", (event) => recolor(event.target.value));
byId("download").addEventListener("click", download);
for (const id of ["coloring", "download", "usage"]) byId(id).hidden = false;
