// The address after # says what is shown, so that a reload, a bookmark and the Back button all work.
const FOLDED_ROWS = 10; // as in the style sheet
const heading = document.querySelector("h1");
const leftFrom = new Map(); // by address, the link that was followed from there
let shown = null; // the view, and its address

function showView() {
  const place = new URLSearchParams(location.hash.slice(1));
  const student = students.student.indexOf(place.get("student"));
  const view = byId(place.has("student") ? "student-view" : `${place.get("view")}-view`) ?? byId("class-view");
  const followed = document.activeElement;
  if (shown && followed.matches(".view a")) leftFrom.set(shown.hash, followed);

  for (const other of document.querySelectorAll(".view")) other.hidden = other !== view;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = `${link.hash.split("=")[1]}-view` === view.id ? "page" : null;
  }
  document.querySelector(".whole-class")?.toggleAttribute("hidden", view.id === "student-view");
  document.title = heading.textContent = view.dataset.title ?? students.label[student] ?? "No such student";
  if (view.id === "map-view") drawHeatMap(place);
  if (view.id === "student-view" && student >= 0) drawStudent(student);
  if (view.id === "student-view" && student < 0) byId("student").replaceChildren("This report does not hold them.");
  clearSearch();

  if (shown) placeFocus(view, followed);
  shown = { view, hash: location.hash };
}

function placeFocus(view, followed) {
  const earlier = leftFrom.get(location.hash);
  const again = earlier && !followed.closest("nav") && view.querySelector(`a[href="${CSS.escape(earlier.hash)}"]`);
  if (view === shown.view && followed.closest("[id$=-pager]")?.checkVisibility()) return;
  if (again) again.focus();
  else if (view === shown.view && view.id === "map-view") view.querySelector("a").focus();
  else heading.focus();
}

for (const table of document.querySelectorAll(".listing")) {
  const rows = table.tBodies[0].rows.length;
  if (rows <= FOLDED_ROWS) continue;
  const button = element("button", { class: "unfold", "aria-controls": table.id });
  button.onclick = () => {
    const folded = table.classList.toggle("folded");
    Object.assign(button, { textContent: folded ? `Show all ${count(rows)}` : "Show fewer", ariaExpanded: !folded });
  };
  button.onclick();
  table.after(button);
}

heading.tabIndex = -1;
byId("controls").hidden = false;
addEventListener("hashchange", showView);
showView();
