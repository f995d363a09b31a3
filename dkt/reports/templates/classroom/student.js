// One student's page. It is printed or saved to be handed on, so it holds nothing of anyone else.
const WHY = {
  struggling: "Often wrong",
  missed: "The last try had a mistake",
  review: "Due for review",
  unfinished: "Not mastered yet",
  new: "Next in the course",
  prerequisite: "Needed for another skill",
};

const skillName = (cell) => skills.name[cells.skill[cell]];
const percent = (estimate) => (estimate === null ? "–" : `${estimate}%`);
const tile = (figure, ...words) => element("div", {}, element("b", {}, figure), ...words);
const capital = (text) => text[0].toUpperCase() + text.slice(1);

function drawStudent(student) {
  const of = (column) => students[column][student];
  const facts = [of("name") && `Id ${of("student")}`, of("group") && `Group ${of("group")}`];
  if (of("last_day") !== null) facts.push(`Last answer ${date(of("last_day"))}`);
  const parts = [element("p", { class: "soft facts" }, facts.filter(Boolean).join(" · "))];

  // How they stand in the class is for the teacher alone.
  const flags = [of("reason") && `May need help. ${of("reason")}`, of("activity") === "stopped" && "Has stopped."];
  if (flags.some(Boolean)) parts.push(element("p", { class: "warning teacher" }, flags.filter(Boolean).join(" ")));

  const practised = practisedBy(student);
  const totals = [
    tile(share(of("correct"), of("attempts")), capital(record(of("correct"), of("attempts")))),
    tile(percent(of("probability")), "Mean estimate"),
    tile(`${practised.filter(isMastered).length} of ${practised.length}`, "Skills mastered"),
  ];
  parts.push(practised.length ? element("div", { class: "tiles" }, ...totals) : element("p", {}, "Has not started."));
  if (cellsOf[student].length) parts.push(element("h2", {}, "Practise next"), practiseNext(student));
  if (practised.length) parts.push(element("h2", {}, "Skills, weakest first"), skillsTable(practised));
  byId("student").replaceChildren(...parts);
}

function practiseNext(student) {
  const advised = cellsOf[student].filter((cell) => cells.rank[cell]).sort((a, b) => cells.rank[a] - cells.rank[b]);
  const tiles = advised.map((cell) => {
    const work = capital(record(cells.correct[cell], cells.attempts[cell]));
    return tile(`${cells.rank[cell]}. ${skillName(cell)}`, WHY[data.reasons[cells.reason[cell]]], note(work));
  });
  return element("div", { class: "tiles", id: "next" }, ...(tiles.length ? tiles : ["There is nothing to advise."]));
}

function skillsTable(practised) {
  const weakness = (cell) => cells.probability[cell] ?? (100 * cells.correct[cell]) / cells.attempts[cell];
  const headings = ["Skill", "Estimate", "Right", "Over time"].map((name) => element("th", { scope: "col" }, name));
  const rows = practised.toSorted((a, b) => weakness(a) - weakness(b)).map(skillRow);
  return element("table", { id: "skills" }, element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));
}

function skillRow(cell) {
  const [right, answers, known] = [cells.correct[cell], cells.attempts[cell], skills.known[cells.skill[cell]]];
  const status = cells.review[cell] ? WHY.review : capital(data.statuses[cells.status[cell]]);
  const evidence = cells.confidence[cell] < 50 ? "little" : cells.confidence[cell] < 75 ? "some" : "much";
  const about = known ? `${status} · ${evidence} evidence` : "Unknown to the model";
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, skillName(cell), note(about)),
    element("td", {}, percent(cells.probability[cell]), isMastered(cell) ? " ✓" : ""),
    element("td", {}, share(right, answers), note(`${count(right)} of ${count(answers)}`)),
    element("td", {}, chart(cell)),
  );
}

// Answers come in bursts, so they are spaced evenly, and the dates stand underneath.
function chart(cell) {
  const own = range(firstPoint[cell], firstPoint[cell + 1]);
  const [now, gap] = [cells.probability[cell], 270 / own.length];
  const x = (point) => 6 + gap * (point - own[0] + 0.75);
  const y = (estimate) => 43 - 0.38 * estimate;
  const height = (point) => y(points.after[point] ?? 100 * points.correct[point]);
  const result = (point) => (points.correct[point] ? "right" : "wrong");

  const size = own.length > 30 ? 2 : 3;
  const marks = own.map((point) => {
    const when = points.day[point] === null ? "" : `${date(points.day[point])}: `;
    const title = element("title", {}, `${when}${result(point)}, then ${percent(points.after[point])}`);
    if (points.correct[point]) return element("circle", { class: "right", cx: x(point), cy: height(point), r: size }, title);
    const cross = `M${x(point) - size},${height(point) - size} l${2 * size},${2 * size} m0,${-2 * size} l${-2 * size},${2 * size}`;
    return element("path", { class: "wrong", d: cross }, title);
  });

  const lines = [element("path", { class: "axis", d: `M0,${y(0)} H296` })];
  if (now !== null) {
    // It passes through the estimate just before each answer, so that what other work did is not put down to that answer.
    const before = (point) => (points.before[point] === null ? "" : `${x(point) - gap / 2},${y(points.before[point])} `);
    const course = own.map((point) => `${before(point)}${x(point)},${height(point)}`).join(" ");
    lines.push(
      element("path", { class: "line", d: `M0,${y(data.line)} H296` }),
      element("path", { d: `M${course} 290,${y(now)}` }),
      element("path", { class: "now", d: `M290,${y(now) - 5} l5,5 -5,5 -5,-5 z` }),
    );
  }

  const days = [...new Set([points.day[own[0]], points.day[own.at(-1)]])].filter((day) => day !== null);
  const cut = own.length < cells.attempts[cell] ? `The last ${own.length}` : "";
  const caption = [cut, days.map(date).join(" to ")].filter(Boolean).join(", ");
  const label = `${caption || "Answers"}: ${own.map(result).join(", ")}`;
  const attributes = { viewBox: `0 0 296 ${caption ? 60 : 48}`, role: "img", "aria-label": label };
  return element("svg", attributes, ...lines, ...marks, element("text", { y: 56 }, caption));
}

// The browser's own "Save as" would keep the data of the whole class, so this builds a page from what is shown.
function saveStudent() {
  const copies = (selector) => [...document.querySelectorAll(selector)].map((node) => node.cloneNode(true));
  const head = element("head", {}, ...copies("head > :is(meta, title, style)"));
  const body = element("body", {}, element("main", {}, ...copies("h1, #about, #student-view")));
  body.querySelectorAll(".teacher, [hidden]").forEach((node) => node.remove());
  const file = new Blob([`<!DOCTYPE html>\n${element("html", { lang: "en" }, head, body).outerHTML}`], { type: "text/html" });
  const link = element("a", { href: URL.createObjectURL(file), download: `${document.title}.html` });
  link.click();
  URL.revokeObjectURL(link.href);
}

byId("print").onclick = () => print();
byId("save").onclick = saveStudent;
