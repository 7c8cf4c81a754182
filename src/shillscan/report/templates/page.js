// Sorts, searches and shortens the tables. Without this script they show whole.
const collator = new Intl.Collator("en", { numeric: true });

function compare(a, b) {
  if (!("value" in a.dataset)) return collator.compare(a.textContent, b.textContent);
  const [x, y] = [a, b].map((cell) => Number(cell.dataset.value.replace("inf", "Infinity")));
  return x < y ? -1 : x > y ? 1 : 0;
}

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody"), headers = [...box.querySelectorAll("th")];
  const search = box.querySelector("input"), more = box.querySelector(".more");
  const rows = [...body.rows];
  const texts = new Map(rows.map((row) => [row, [...row.cells].map((cell) => cell.textContent.toLowerCase())]));
  let order = rows, limit = Number(box.dataset.shown);

  const show = () => {
    const query = search ? search.value.trim().toLowerCase() : "";
    const found = order.filter((row) => texts.get(row).some((text) => text.includes(query)));
    // Searching for id 12 must not bury it under every row that mentions a 12.
    const exact = (row) => query !== "" && texts.get(row)[0] === query;
    found.sort((a, b) => exact(b) - exact(a));
    body.replaceChildren(...found.slice(0, limit));
    more.hidden = found.length <= limit;
    const count = found.length.toLocaleString("en") + (query ? " matching" : "");
    box.querySelector("[role=status]").textContent =
      !found.length && query ? "Nothing matches." :
      query || !more.hidden ? `Showing ${body.rows.length.toLocaleString("en")} of ${count}.` : "";
  };

  headers.forEach((header, at) => header.addEventListener("click", () => {
    const was = header.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : header.classList.contains("number");
    headers.forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const blank = (row) => row.cells[at].textContent === "";
    order = [...rows].sort((a, b) => blank(a) || blank(b)
      ? blank(a) - blank(b)
      : compare(a.cells[at], b.cells[at]) * (descending ? -1 : 1));
    show();
  }));
  more.addEventListener("click", () => { limit = Infinity; show(); });
  if (search) {
    search.hidden = false;
    search.addEventListener("input", show);
  }
  show();
}
