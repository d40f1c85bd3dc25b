// Sorting, filtering, moving between gaps, zooming and copying.
import { load } from "./live.js";

const all = (selector) => [...document.querySelectorAll(selector)];
const on = (type, selector, handle) =>
  document.addEventListener(type, (event) => {
    const found = event.target.closest?.(selector);
    if (found) handle(found, event);
  });

function stay(url) {
  history.replaceState(null, "", url);
  return load(url);
}

on("click", "#theme", () => {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
});

const sorting = () => new URLSearchParams(location.search).get("sort");
const address = (form) => `${location.pathname}?${new URLSearchParams([...new FormData(form), ["sort", sorting()]].filter(([, value]) => value))}`;
let typing;
on("change", "[data-submits]", (field) => stay(address(field.form)));
on("input", "[data-filters]", (field) => {
  clearTimeout(typing);
  typing = setTimeout(() => stay(address(field.form)), 150);
});
on("click", "a[data-stays]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  stay(link.href);
});

on("click", "[data-copies]", async (button) => {
  const source = document.getElementById(button.dataset.copies);
  try {
    await navigator.clipboard.writeText(source.textContent);
    button.textContent = "Copied";
  } catch {
    source.closest("details").open = true;
    getSelection().selectAllChildren(source);
    button.textContent = "Selected: copy it with the keyboard";
  }
});

// In the address it is a column's name, after a minus if it descends.
const nameOf = (cell) => cell.textContent.trim().toLowerCase();
function sort(table) {
  const direction = sorting()?.startsWith("-") ? -1 : 1;
  const column = [...table.tHead.rows[0].cells].findIndex((cell) => cell.querySelector("button") && nameOf(cell) === sorting()?.replace(/^-/, ""));
  if (column < 0) return;
  const value = (row) => row.cells[column].dataset.value ?? row.cells[column].textContent;
  const compare = column ? (a, b) => value(a) - value(b) : (a, b) => value(a).localeCompare(value(b), "en", { numeric: true });
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => direction * compare(a, b)));
  for (const cell of table.tHead.rows[0].cells) cell.ariaSort = cell.cellIndex !== column ? null : direction > 0 ? "ascending" : "descending";
}
on("click", "[data-sorts] th button", (button) => {
  const name = nameOf(button), url = new URL(location.href);
  url.searchParams.set("sort", sorting() === name ? `-${name}` : name);
  history.replaceState(null, "", url);
  sort(button.closest("table"));
});

const GAP = ".uncovered, .branch_gap, .not_checked";
function gaps() {
  // A gap goes on across lines that cannot run.
  let inside = false;
  return all(".code tr:not(.detail)").filter((row) => {
    const starts = row.matches(GAP) && !(inside && row.previousElementSibling);
    inside = row.matches(GAP) || (inside && row.matches(".non_executable"));
    return starts && !row.closest("details:not([open])");
  });
}
document.addEventListener("keydown", (event) => {
  const step = { j: 1, k: -1, n: 1, p: -1 }[event.key];
  if (!step || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, textarea")) return;
  const rows = "jk".includes(event.key) ? gaps() : all(".code tr:not(.detail, .removed)");
  const here = document.activeElement.closest(".code tr") ?? document.getElementById(location.hash.slice(1))?.closest(".code tr") ?? document.querySelector(".code tr.chosen");
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const next = rows.filter((row) => !here || here.compareDocumentPosition(row) & side).at(step > 0 ? 0 : -1);
  if (!next) return document.querySelector(step > 0 ? "[data-after]" : "[data-before]")?.click();
  next.tabIndex = -1;
  (next.querySelector("a") ?? next).focus({ preventScroll: true });
  next.scrollIntoView({ block: "center" });
  if (next.id) history.replaceState(null, "", `#${next.id}`);
});

let zoom = 100;
function scale() {
  const canvas = document.getElementById("canvas");
  if (!canvas) return;
  canvas.style.zoom = zoom / 100;
  document.getElementById("zoom").value = zoom;
  document.getElementById("zoom-shown").value = `${zoom}%`;
}
on("input", "#zoom", (slider) => {
  zoom = Number(slider.value);
  scale();
});

function light(box) {
  const name = box?.dataset.box, near = new Set([name]);
  for (const arrow of all(".arrow")) {
    const { from, to } = arrow.dataset;
    if (arrow.classList.toggle("lit", from === name || to === name)) near.add(from).add(to);
  }
  for (const each of all(".box")) each.classList.toggle("far", Boolean(name) && !near.has(each.dataset.box));
}
for (const type of ["pointerover", "focusin"]) on(type, ".box", light);
for (const type of ["pointerout", "focusout"]) on(type, ".box", () => light(null));

document.addEventListener("swapped", () => {
  all("[data-sorts]").forEach(sort);
  scale();
});
all("[data-sorts]").forEach(sort);
