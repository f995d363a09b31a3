// Finding a student by any parts of their name or id, whatever the case and the accents.
const MOST_MATCHES = 15;

const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const searchable = everyone.map((student) => [students.name[student] ?? "", students.student[student]].map(plain));
const alphabet = new Intl.Collator(undefined, { numeric: true });

function matching(text) {
  const words = plain(text).split(/[\s,]+/).filter(Boolean);
  if (!words.length) return [];
  const found = everyone.filter((student) => words.every((word) => searchable[student].some((one) => one.includes(word))));
  const isExact = (student) => searchable[student].includes(plain(text).trim());
  return found.sort((a, b) => isExact(b) - isExact(a) || alphabet.compare(students.label[a], students.label[b]));
}

function search(text) {
  const found = matching(text);
  const details = (student) => [students.name[student] && students.student[student], students.group[student]];
  const link = (student) =>
    element(
      "a",
      { href: addressOf(student) },
      students.name[student] ?? students.student[student],
      note(details(student).filter(Boolean).join(" · ")),
    );
  byId("matches").replaceChildren(...found.slice(0, MOST_MATCHES).map((student) => element("li", {}, link(student))));
  const more = found.length > MOST_MATCHES ? ". Type more to narrow them down" : "";
  const words = found.length === 1 ? "1 student" : `${found.length ? count(found.length) : "No"} students${more}`;
  byId("found").textContent = text.trim() ? words : "";
}

function clearSearch() {
  byId("search").value = "";
  search("");
}

byId("search").oninput = () => search(byId("search").value);
byId("matches").onclick = () => setTimeout(showView); // the student may be the one who is shown already
byId("search").parentElement.onkeydown = (event) => {
  const stops = [byId("search"), ...byId("matches").querySelectorAll("a")];
  const at = stops.indexOf(event.target);
  // Enter opens a student only if there is no doubt who is meant.
  if (event.key === "Enter" && at === 0 && stops.length === 2) stops[1].click();
  else if (event.key === "ArrowDown" || (event.key === "Enter" && at === 0)) stops[at + 1]?.focus();
  else if (event.key === "ArrowUp") stops[at - 1]?.focus();
  else if (event.key === "Escape") {
    stops[0].focus();
    clearSearch();
  } else return;
  event.preventDefault();
};
