// What the views share. `data` holds tables as columns. Students and skills go by their place in them.
const { students, skills, cells, points } = data;

const byId = (id) => document.getElementById(id);
const range = (from, to) => Array.from({ length: to - from }, (_, offset) => from + offset);
const count = (number) => number.toLocaleString("en");
const share = (right, answers) => `${Math.floor((100 * right) / answers)}%`;
const record = (right, answers) => (answers ? `${count(right)} of ${count(answers)} right` : "not practised");
const date = (day) => new Date(day * 864e5).toUTCString().slice(5, 16).replace(/^0/, ""); // 5 Jan 2026
const address = (place) => `#${new URLSearchParams(place)}`;
const addressOf = (student) => address({ student: students.student[student] });

// Children that are strings become text, so no name is ever read as markup.
function element(tag, attributes, ...children) {
  const drawn = ["svg", "path", "circle", "text", "title"].includes(tag);
  const made = drawn ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}
const note = (text) => element("span", { class: "soft note" }, text);

const everyone = range(0, students.student.length);
const cellsOf = everyone.map(() => []);
const firstPoint = [0];
cells.student.forEach((student, cell) => {
  cellsOf[student].push(cell);
  firstPoint.push(firstPoint[cell] + Math.min(cells.attempts[cell], data.latest));
});
const practisedBy = (student) => cellsOf[student].filter((cell) => cells.attempts[cell]);
const isMastered = (cell) => data.statuses[cells.status[cell]] === "mastered";
