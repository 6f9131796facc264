// The map's hovering and colours, and the CSV. The rest of the page needs no script.
// Users' text reaches the document only through textContent.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const dots = [...byId("dots").children];

const REACH = 24; // pixels from the pointer, within which the nearest dot is described
const DOUBTS = [
  { from: 0, name: "clear", color: "#c3cbd3" },
  { from: 0.15, name: "slight doubt", color: "#f2b134" },
  { from: 0.3, name: "doubtful", color: "#e0592a" },
  { from: 0.5, name: "very doubtful", color: "#7a0c2e" },
];

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text, dir: "auto" });
}

// Colours

function doubtOf(i) {
  return DOUBTS.findLast((step) => data.map.doubts[i] >= step.from);
}

function batchLevels(column) {
  return column.levels.map((name, level) => ({ name, color: column.colors[level] }));
}

function coloring(choice) {
  if (choice === "cluster") return { key: [], of: (i) => data.clusters[data.map.labels[i]] };
  if (choice === "doubt") return { key: DOUBTS, of: doubtOf };
  const key = batchLevels(data.batches[choice]);
  return { key, of: (i) => key[data.batches[choice].codes[i]] };
}

function recolor(choice) {
  const { key, of } = coloring(choice);
  dots.forEach((dot, i) => dot.setAttribute("fill", of(i).color));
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

// Hovering

function nearestDot(event) {
  const toScreen = byId("map").getScreenCTM();
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(toScreen.inverse());
  const distances = dots.map((dot) => Math.hypot(dot.cx.baseVal.value - x, dot.cy.baseVal.value - y));
  const least = Math.min(...distances);
  return least * toScreen.a <= REACH ? distances.lastIndexOf(least) : null;
}

function describe(i) {
  const cluster = data.clusters[data.map.labels[i]];
  return [
    data.map.ids[i],
    `Cluster ${cluster.number}: ${cluster.name}`,
    ...data.batches.map((column) => `${column.name}: ${column.levels[column.codes[i]]}`),
    `Assignment: ${doubtOf(i).name}`,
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

// The CSV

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
byId("map").addEventListener("mouseleave", () => showTooltip(null));
[...byId("sizes").children].forEach((entry, cluster) => {
  entry.addEventListener("pointerenter", () => highlight(cluster));
  entry.addEventListener("pointerleave", () => highlight(null));
});
byId("coloring").addEventListener("change", (event) => recolor(event.target.value));
byId("download").addEventListener("click", download);
byId("coloring").hidden = byId("download").hidden = false;
