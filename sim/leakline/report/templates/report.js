"use strict";

function enableTable(table) {
  const search = document.getElementById("search");
  const verdict = document.getElementById("verdict");
  const rows = [...table.tBodies[0].rows];
  const folders = [...document.querySelectorAll("#folders button")];
  const sectionOf = (row) => document.getElementById(row.querySelector("a").hash.slice(1));

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    const folder = folders.find((button) => button.ariaPressed === "true")?.dataset.folder;
    for (const row of rows) {
      const text = `${row.cells[1].textContent} ${row.dataset.file}`.toLowerCase();
      const wanted =
        (!verdict.value || row.dataset.verdict === verdict.value) &&
        (folder === undefined || row.dataset.folder === folder);
      row.hidden = sectionOf(row).hidden = !(wanted && words.every((word) => text.includes(word)));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    document.getElementById("shown").textContent =
      shown < rows.length ? `${shown} of ${rows.length}` : "";
  }

  function sortBy(header) {
    const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const order = (one, other) => {
      const [a, b] = [one.dataset.key, other.dataset.key];
      if (a === undefined) {
        return sign * one.textContent.localeCompare(other.textContent, "en", { numeric: true });
      }
      // A gate that did not run stays at the bottom either way.
      return a === "" || b === "" ? (a === "") - (b === "") : sign * (a - b);
    };
    const column = header.cellIndex;
    table.tBodies[0].append(...[...rows].sort((a, b) => order(a.cells[column], b.cells[column])));
  }

  search.addEventListener("input", filter);
  verdict.addEventListener("change", filter);
  for (const button of folders) {
    button.addEventListener("click", () => {
      const pressed = button.ariaPressed !== "true";
      for (const other of folders) other.ariaPressed = String(pressed && other === button);
      filter();
    });
  }
  for (const header of table.tHead.rows[0].cells) {
    header.addEventListener("click", () => sortBy(header));
  }
  document.getElementById("filters").hidden = false;
}

function reveal(hash) {
  const section = document.getElementById(hash.slice(1));
  if (section instanceof HTMLDetailsElement) {
    section.hidden = false;
    section.open = true;
  }
}

const overview = document.getElementById("overview");
if (overview) enableTable(overview);

for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => reveal(link.hash));
}
addEventListener("hashchange", () => reveal(location.hash));
if (location.hash) reveal(location.hash);

for (const button of navigator.clipboard ? document.querySelectorAll(".copy") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
