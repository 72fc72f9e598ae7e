// Draws the report. Its strings go only into text nodes. The address's fragment says what is shown.
"use strict";
const report = JSON.parse(document.getElementById("report").textContent);
const CONTEXT = 3, LINES_AT_ONCE = 3000;

function make(tag, attributes, ...children) {
  const isDrawn = ["svg", "g", "rect", "text", "path", "circle", "title"].includes(tag);
  const node = isDrawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  for (const child of children.flat()) node.append(child);
  return node;
}

const link = (href, isChosen, ...children) => make("a", { href, class: isChosen ? "chosen" : "" }, ...children);
const note = (text) => make("p", { class: "quiet" }, text);
const milliseconds = (seconds) => `${(seconds * 1000).toFixed(1)} ms`;
const cut = (text, length) => (text.length > length ? text.slice(0, length - 1) + "…" : text);

function highlighted(line) {
  const parts = [];
  let end = 0;
  for (const match of line.matchAll(new RegExp(report.pattern, "g"))) {
    const colour = report.colours[match.slice(1).findIndex((group) => group !== undefined)];
    parts.push(line.slice(end, match.index), make("span", { style: `color:${colour}` }, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, line.slice(end)];
}

// Rows are [class, text]. A long listing is drawn in parts, as its end is scrolled to.
function listing(rows) {
  const node = make("pre", {});
  const watcher = new IntersectionObserver((seen) => seen.some((each) => each.isIntersecting) && extend());
  function extend() {
    watcher.disconnect();
    const drawn = node.childElementCount;
    for (const [kind, text] of rows.slice(drawn, drawn + LINES_AT_ONCE)) node.append(make("div", { class: kind }, highlighted(text)));
    if (node.childElementCount < rows.length) watcher.observe(node.lastChild);
  }
  extend();
  return node;
}

const linesAfter = (number) => report.passes[number].lines ?? linesAfter(number - 1);

function difference(number) {
  const before = linesAfter(number - 1), after = linesAfter(number), rows = [];
  const add = (kind, mark, lines) => lines.forEach((line) => rows.push([kind, `${mark} ${line}`]));
  function unchanged(lines) {
    if (lines.length <= 2 * CONTEXT + 1) return add("", " ", lines);
    add("", " ", lines.slice(0, CONTEXT));
    add("gap", " ", [`// ${lines.length - 2 * CONTEXT} more lines`]);
    add("", " ", lines.slice(-CONTEXT));
  }
  let shown = 0;
  for (const [oldStart, oldEnd, newStart, newEnd] of report.passes[number].changes) {
    unchanged(after.slice(shown, newStart));
    add("removed", "-", before.slice(oldStart, oldEnd));
    add("added", "+", after.slice(newStart, newEnd));
    shown = newEnd;
  }
  unchanged(after.slice(shown));
  return rows;
}

function passes(position, view) {
  const number = report.passes[+position] ? +position : 0, pass = report.passes[number];
  const slowest = Math.max(1e-9, ...report.passes.map((each) => each.seconds));
  const items = report.passes.map((each, i) => {
    const share = (100 * each.seconds) / slowest;
    const item = link(`#passes/${i}/${view ?? "diff"}`, i === number, make("span", { class: each.lines ? "" : "quiet" }, each.name),
      make("span", { class: "quiet" }, i ? milliseconds(each.seconds) : ""));
    item.style.background = `linear-gradient(to right, #2f81f722 ${share}%, transparent ${share}%)`;
    return item;
  });
  const whole = view === "ir" || number === 0;
  const total = report.passes.reduce((sum, each) => sum + each.seconds, 0);
  const body = whole ? listing(linesAfter(number).map((line) => ["", line]))
    : pass.lines ? listing(difference(number)) : note("This pass changed nothing.");
  return [
    make("aside", {}, items, make("a", {}, make("b", {}, "All passes"), milliseconds(total))),
    make("section", {}, make("nav", {}, number ? link(`#passes/${number}/diff`, !whole, "Changes") : [],
      link(`#passes/${number}/ir`, whole, number ? `IR after ${pass.name}` : "IR as it was read")), body),
  ];
}

// Each group lies below all that it reads, and as near as it can to the first that reads it.
function fusion() {
  const { groups } = report, WIDTH = 400, ROW = 18, GAP = 36;
  if (!groups.length) return [make("section", {}, note("No pass formed fusion groups."))];
  const heights = groups.map(() => 0), rows = [], boxes = [], edges = [];
  for (let round = 0, moved = true; moved && round < groups.length; round++) {
    moved = false;
    groups.forEach((group, i) => group.reads.forEach((read) => {
      if (heights[read] <= heights[i]) [heights[read], moved] = [heights[i] + 1, true];
    }));
  }
  groups.forEach((group, i) => (rows[heights[i]] ??= []).unshift(group));
  let top = 8;
  for (const row of rows.filter(Boolean).reverse()) {
    row.forEach((group, column) => {
      Object.assign(group, { x: 60 + column * (WIDTH + GAP), y: top, height: ROW * (group.ops.length + 1) + 12 });
      const text = (line, kind, words, tip) =>
        make("text", { x: group.x + 10, y: group.y + ROW * (line + 1), class: kind }, cut(words, 52), make("title", {}, tip));
      const { types } = group, gives = types.length > 1 ? `${types.length} kernels` : `→ ${types[0]}`;
      boxes.push(make("g", { class: "group" }, make("rect", { x: group.x, y: top, width: WIDTH, height: group.height, rx: 6 }),
        group.ops.map((op, i) => text(i, "", (op.line ? `line ${op.line}: ` : "") + op.label, op.source ?? op.label)),
        text(group.ops.length, "quiet", gives, types.join("\n"))));
    });
    top += Math.max(...row.map((group) => group.height)) + GAP;
  }
  groups.forEach((to, i) => to.reads.forEach((read) => {
    const from = groups[read], isNext = heights[read] === heights[i] + 1, start = from.y + from.height;
    const [x1, y1, x2, y2] = isNext ? [from.x + WIDTH / 2, start, to.x + WIDTH / 2, to.y] : [from.x, start - 12, to.x, to.y + 12];
    const bend = isNext ? `${x1} ${y1 + GAP / 2} ${x2} ${y2 - GAP / 2}` : `${x1 - 55} ${y1} ${x2 - 55} ${y2}`;
    edges.push(make("path", { d: `M${x1} ${y1}C${bend} ${x2} ${y2}` }), make("circle", { cx: x2, cy: y2, r: 4 }));
  }));
  const width = Math.max(...groups.map((group) => group.x)) + WIDTH + 8;
  return [make("section", {}, note("Each box is one kernel, unless it says otherwise. A line is a tensor that goes through memory."),
    make("svg", { width, height: top }, edges, boxes))];
}

function remarks() {
  const sorted = [...report.remarks].sort((a, b) => a.topic.localeCompare(b.topic) || a.line - b.line);
  const rows = sorted.map((each) => make("tr", {}, make("td", {}, each.topic), make("td", {}, each.line ? `${each.line}` : ""),
    make("td", {}, each.message, make("code", { class: "quiet" }, each.source ?? "")), make("td", { class: "quiet" }, each.pass)));
  const head = make("tr", {}, ["Kind", "Line", "Remark", "Pass"].map((name) => make("th", {}, name)));
  return [make("section", {}, rows.length ? make("table", {}, head, rows) : note("No pass made a remark."))];
}

function code() {
  return [make("section", {}, report.code ? make("pre", {}, report.code) : note("No code was generated. To see a device's without the device, name a target, as in --to ptx."))];
}

const TABS = new Map([["passes", passes], ["fusion", fusion], ["remarks", remarks], ["code", code]]);

function draw() {
  const [wanted, ...rest] = location.hash.slice(1).split("/"), tab = TABS.has(wanted) ? wanted : "passes";
  const scrolled = document.querySelector("aside")?.scrollTop ?? 0;
  const tabs = [...TABS.keys()].map((name) => link(`#${name}`, name === tab, name[0].toUpperCase() + name.slice(1)));
  document.querySelector("header nav").replaceChildren(...tabs);
  document.querySelector("main").replaceChildren(...TABS.get(tab)(...rest));
  document.querySelector("aside")?.scrollTo(0, scrolled);
}

document.title = document.querySelector("h1").textContent = report.title;
document.getElementById("error").textContent = report.error;
addEventListener("hashchange", draw);
draw();
