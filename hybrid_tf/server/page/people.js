// The list of enrolled people. It shows a few at a time, and one of them can be open.
import { counted, element, find, isolated, moveFocus, sentence } from "./dom.js";
import { Person } from "./person.js";
import { call } from "./server.js";

const AT_A_TIME = 30;
const [list, search] = [find("#people"), find("#search")];
const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase();
const isOpen = ({ person, id }) => (id ? id === open?.who.id : !open?.who.id && person === open?.who.person);
let [people, shown, open, latest] = [[], AT_A_TIME, null, 0];

find("#reload").onclick = listPeople;
search.oninput = () => {
  shown = AT_A_TIME;
  draw();
};
find("#more").onclick = () => {
  const first = list.children.length;
  shown += AT_A_TIME;
  draw();
  list.children[first]?.firstChild.focus();
};

export async function listPeople() {
  const turn = ++latest;
  const answer = await call("GET", "people");
  if (turn !== latest) return;
  const absent = "This server has no gallery. Start it with: hybrid-tf serve --gallery club.db";
  find("#gallery-status").textContent = answer.status === 404 ? absent : answer.error ? sentence(answer.error) : "";
  if (!answer.mayRetry) moveFocus(find("#reload"), find("#identify-view h1"));
  find("#reload").hidden = !answer.mayRetry;
  if (answer.error) return;
  people = answer.people.map((each) => ({ ...each, text: plain(`${each.person} ${each.id ?? ""}`) }));
  find("#gallery").hidden = false;
  find("#first-steps").hidden = people.length > 0;
  Object.assign(find("#advice"), { textContent: answer.advice, hidden: !answer.advice });
  const kept = answer.pictures ? "a picture and a template of each face" : "a template of each new face, and no picture,";
  find("#kept").textContent = `The server keeps ${kept} until you remove it.`;
  draw();
  open?.listPhotos();
}

export function showPerson(who) {
  search.value = "";
  toggle(who, true);
  open?.element.previousSibling.focus();
}

function toggle(who, wanted) {
  open?.close();
  open = wanted ? new Person(who) : null;
  draw();
  open?.listPhotos();
}

function draw() {
  const [focused, wanted] = [list.contains(document.activeElement) && document.activeElement, plain(search.value.trim())];
  if (open && !people.some(isOpen)) open = open.close();
  const matching = people.filter((each) => each.text.includes(wanted));
  const rows = matching.filter((each, at) => at < shown || isOpen(each)).map(row);
  list.replaceChildren(...rows);
  find("#search-label").hidden = people.length <= 10 && !wanted;
  find("#more").hidden = rows.length === matching.length;
  const all = counted(people.length, "person", "people");
  find("#listed").textContent = !people.length ? "Nobody yet." : rows.length < people.length ? `${rows.length} of ${all}` : all;
  if (!focused) return;
  const same = focused.isConnected ? focused : rows.map((each) => each.firstChild).find((x) => x.value === focused.value);
  (same ?? open?.element.previousSibling ?? find("#people-heading")).focus();
}

function row(who) {
  const facts = [who.id && `id ${who.id}`, counted(who.photos, "photo")].filter(Boolean).join(" · ");
  const properties = { type: "button", className: "row", value: `${who.person}\n${who.id}`, ariaExpanded: isOpen(who) };
  const opener = element("button", properties, isolated(who.person), element("span", { className: "note" }, facts));
  opener.onclick = () => toggle(who, !isOpen(who));
  return element("li", {}, opener, ...(isOpen(who) ? [open.element] : []));
}
