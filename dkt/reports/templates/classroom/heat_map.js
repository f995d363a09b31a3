// The heat map. A large class starts as bands of students, each of which opens into its own rows.
const BANDS = 40,
  COLUMNS = 18;
const large = everyone.length > 2 * BANDS;
const bandSize = Math.max(10, Math.ceil(everyone.length / BANDS));
// Red to blue, which colour-blind readers can tell apart, and light enough for dark text. Each starts at its percent.
const SHADES = [
  [0, "#f28e74"],
  [35, "#fdbf8a"],
  [50, "#fee9b0"],
  [70, "#d5e8f2"],
  [85, "#8fbfe0"],
];
const UNKNOWN = "#d4d8dd";
const shade = (estimate) => (estimate === null ? UNKNOWN : SHADES.findLast(([from]) => estimate >= from)[1]);
const total = (column, places) => places.reduce((sum, place) => sum + column[place], 0);

function meanEstimate(table, places) {
  const known = places.filter((place) => table.probability[place] !== null);
  return known.length ? Math.floor(total(table.probability, known) / known.length) : null;
}

// `table` is the cells or the students, and `places` are those of its rows that the square stands for.
function square(row, table, places) {
  const [right, answers] = [total(table.correct, places), total(table.attempts, places)];
  const link = element("a", { href: row.href, tabindex: -1, "aria-label": "Not practised" });
  if (!answers) return element("td", {}, link);
  const estimate = meanEstimate(table, places);
  const mastered = table === cells && !row.isBand && isMastered(places[0]);
  const small = row.isBand || answers > 999 ? share(right, answers) : `${right}/${answers}`;
  const figure = `${estimate ?? "?"}${mastered ? "✓" : ""}`;
  link.append(figure, " ", element("small", {}, small));
  const words = estimate === null ? "No estimate" : `Estimate ${estimate}%${mastered ? ", mastered" : ""}`;
  link.title = `${words}, ${record(right, answers)}`;
  link.ariaLabel = `${figure} ${small}. ${link.title}`; // voice control finds a link by the text that it shows
  return element("td", { style: `background: ${shade(estimate)}` }, link);
}

function mapRows(band) {
  const single = (student) => ({ students: [student], name: students.label[student], href: addressOf(student) });
  const members = (number) => everyone.slice(number * bandSize, (number + 1) * bandSize);
  if (!large) return everyone.map(single);
  if (band !== null) return members(band).map(single);
  return range(0, Math.ceil(everyone.length / bandSize)).map((number) => ({
    students: members(number),
    name: `Students ${count(members(number)[0] + 1)}–${count(members(number).at(-1) + 1)}`,
    href: address({ view: "map", band: number }),
    isBand: true,
  }));
}

function drawHeatMap(place) {
  const within = (name, size) => Math.max(0, Math.min(parseInt(place.get(name)) || 0, Math.ceil(size) - 1));
  const band = large && place.has("band") ? within("band", everyone.length / bandSize) : null;
  const rows = mapRows(band);
  for (const row of rows) row.cells = Map.groupBy(row.students.flatMap(practisedBy), (cell) => cells.skill[cell]);
  const practised = range(0, skills.name.length).filter((skill) => rows.some((row) => row.cells.has(skill)));
  const page = within("page", practised.length / COLUMNS);
  const columns = practised.slice(page * COLUMNS, (page + 1) * COLUMNS);

  const heading = (name) => element("th", { scope: "col" }, element("span", {}, name));
  const headings = ["All skills", ...columns.map((skill) => skills.name[skill])].map(heading);
  const line = (row) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, element("a", { href: row.href, tabindex: -1 }, row.name)),
      square(row, students, row.students),
      ...columns.map((skill) => square(row, cells, row.cells.get(skill) ?? [])),
    );
  byId("heat-map").replaceChildren(
    element("thead", {}, element("tr", {}, element("th", { scope: "col" }, "Student"), ...headings)),
    element("tbody", {}, ...rows.map(line)),
  );
  byId("heat-map").querySelector("a").tabIndex = 0;

  byId("hint").textContent = rows[0].isBand
    ? "Each row is a band of students: choose it to see them."
    : "Choose a row to see that student.";
  byId("overview").hidden = band === null;
  pager("students", band ?? 0, bandSize, band === null ? 0 : everyone.length, (to) => ({ band: to }));
  pager("skills", page, COLUMNS, practised.length, (to) => ({ ...(band !== null && { band }), page: to }));
}

function pager(name, page, size, all, placeOf) {
  const [previous, label, next] = byId(`${name}-pager`).children;
  byId(`${name}-pager`).hidden = all <= size;
  label.textContent = `${count(page * size + 1)}–${count(Math.min((page + 1) * size, all))} of ${count(all)} ${name}`;
  for (const [button, to] of [
    [previous, page - 1],
    [next, page + 1],
  ]) {
    const exists = to >= 0 && to * size < all;
    button.ariaDisabled = !exists; // a button that is really disabled would drop the focus
    button.onclick = () => exists && (location.hash = address({ view: "map", ...placeOf(to) }));
  }
}

// The map is one stop for Tab, and the arrow keys move within it.
byId("heat-map").onkeydown = (event) => {
  const { cellIndex: column, parentElement: line } = event.target.closest("th, td");
  const [rows, row] = [byId("heat-map").rows, line.rowIndex];
  const moves = {
    ArrowUp: [row - 1, column],
    ArrowDown: [row + 1, column],
    ArrowLeft: [row, column - 1],
    ArrowRight: [row, column + 1],
    Home: [row, 0],
    End: [row, line.cells.length - 1],
  };
  if (!(event.key in moves) || event.altKey || event.metaKey) return;
  event.preventDefault();
  rows[moves[event.key][0]]?.cells[moves[event.key][1]]?.querySelector("a")?.focus();
};
byId("heat-map").addEventListener("focusin", ({ target }) => {
  byId("heat-map").querySelector("[tabindex='0']").tabIndex = -1;
  target.tabIndex = 0;
});
byId("overview").onclick = () => (location.hash = address({ view: "map" }));

const swatch = (colour, words) => [element("span", { style: `background: ${colour}` }, words), " "];
byId("key").append(
  ...SHADES.flatMap(([from, colour], place) => swatch(colour, `${from}–${(SHADES[place + 1]?.[0] ?? 101) - 1}%`)),
  ...(skills.known.includes(0) ? swatch(UNKNOWN, "? unknown to the model") : []),
  "✓ is mastered, and a blank was not practised.",
);
