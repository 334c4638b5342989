"use strict";
// Makes the tables of class "sortable" sort by any column. Without it they keep their first order.
const collator = new Intl.Collator(undefined, { numeric: true });

// A number's cell has its full value in data-value, which is empty where there is none.
function keyOf(cell) {
  const value = cell.dataset.value;
  return value === undefined ? cell.textContent : value === "" ? null : Number(value);
}

function sortBy(table, heading) {
  const now = heading.getAttribute("aria-sort");
  const descends = now ? now === "ascending" : heading.classList.contains("number");
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descends ? "descending" : "ascending");

  const body = table.tBodies[0];
  const rows = [...body.rows].map((row) => ({ row, key: keyOf(row.cells[heading.cellIndex]) }));
  rows.sort((a, b) => {
    if (a.key === null || b.key === null) return (a.key === null) - (b.key === null);
    const order = typeof a.key === "number" ? a.key - b.key : collator.compare(a.key, b.key);
    return descends ? -order : order;
  });
  body.append(...rows.map(({ row }) => row));
}

for (const table of document.querySelectorAll("table.sortable")) {
  for (const heading of table.tHead.rows[0].cells) {
    const button = document.createElement("button");
    button.append(...heading.childNodes);
    button.addEventListener("click", () => sortBy(table, heading));
    heading.append(button);
  }
}

// In a notebook's frame, a link to a section would load the notebook's own address.
for (const link of location.protocol === "about:" ? document.querySelectorAll("nav a") : []) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}
