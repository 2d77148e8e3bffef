"use strict";
// Only a page of rows is ever laid out, so filtering takes no longer with more kernels.
const PAGE = 100;
const $ = (selector) => document.querySelector(selector);
const kernels = JSON.parse($("#kernel-data").textContent);
const sorters = [...document.querySelectorAll("#kernel-table th button")];
const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const order = new Intl.Collator("en", { numeric: true });
let limit = PAGE;

for (const kernel of kernels) {
  kernel.words = [kernel.name, kernel.arch, kernel.state, ...kernel.cells].join(" ").toLowerCase();
}

function rowOf(kernel) {
  const row = document.createElement("tr");
  for (const { dataset: { key } } of sorters) {
    const value = kernel[key];
    const cell = row.insertCell();
    cell.textContent = typeof value === "number" ? numbers.format(value) : value ?? "-";
    if (typeof value !== "string") cell.className = "number";
  }
  row.cells[0].className = "name";
  row.cells[2].classList.toggle("error", kernel.state === "dead");
  const where = row.insertCell();
  where.textContent = kernel.cells[0] + (kernel.cells.length > 1 ? ` +${kernel.cells.length - 1}` : "");
  where.title = kernel.cells.join("\n");
  return row;
}

function show() {
  const words = $("#filter").value.toLowerCase().split(/[\s*]+/);
  const found = kernels.filter((kernel) => words.every((word) => kernel.words.includes(word)));
  $("#kernel-table tbody").replaceChildren(...found.slice(0, limit).map(rowOf));
  const shown = found.length > limit ? `, ${numbers.format(limit)} shown` : "";
  $("#count").value = `${numbers.format(found.length)} of ${numbers.format(kernels.length)}${shown}`;
  $("#more").hidden = !shown;
}

function sortBy(button) {
  const key = button.dataset.key;
  const isText = typeof kernels[0]?.[key] === "string";
  const was = button.parentNode.ariaSort;
  const ascending = was ? was === "descending" : isText;
  const compare = isText ? order.compare : (a, b) => (a ?? -1) - (b ?? -1);
  kernels.sort((a, b) => (ascending ? 1 : -1) * compare(a[key], b[key]));
  for (const other of sorters) other.parentNode.ariaSort = null;
  button.parentNode.ariaSort = ascending ? "ascending" : "descending";
  show();
}

for (const button of sorters) button.addEventListener("click", () => sortBy(button));
$("#filter").addEventListener("input", () => {
  limit = PAGE;
  show();
});
$("#more").addEventListener("click", () => {
  limit *= 4;
  show();
});
$("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("#filter") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    $("#filter").focus();
  }
});
show();
