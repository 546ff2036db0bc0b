"use strict";
// A node is [column, row of partitions, first child]. A child is a later node or ~state.
const model = JSON.parse(document.getElementById("model").textContent);
const NO_STATE = -(2 ** 31);
const MOST_OPENED = 1500;

// Everything from the model goes in as text, never as markup.
function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// The values that lead to each of a node's children, among those that the search allows.
function ways(node, allowed) {
  const [column, row, first] = model.nodes[node];
  const branches = model.partitions[row];
  const found = new Map();
  model.values[column].forEach((name, value) => {
    const branch = branches[Math.min(value, branches.length - 1)];
    const child = model.children[first + branch];
    if (!name || child === NO_STATE || (allowed[column] && !allowed[column].has(value))) return;
    if (!found.has(child)) found.set(child, { branch, names: [] });
    found.get(child).names.push(name);
  });
  return [...found];
}

function isQuestion(node) {
  return Math.max(...model.partitions[model.nodes[node][1]]) === 1;
}

function question(node) {
  const column = model.columns[model.nodes[node][0]];
  if (!isQuestion(node)) return `which ${column}?`;
  const members = ways(node, []).filter(([, way]) => way.branch).flatMap(([, way]) => way.names);
  const listed = members.length === 1 ? members[0] : `in {${members.join(" ")}}`;
  return `is the ${column} ${model.names[node].trim() || listed}?`;
}

function leaf(state, label) {
  const row = element("div", "", "state");
  const frames = model.frames ? `, ${model.frames[state].toLocaleString("en")} frames` : "";
  row.append(label, `state ${state}${frames}`, element("span", model.seen[state].join(" · "), "seen"));
  return row;
}

// Children are made when their parent is first opened, or at once while `search` has room.
function render(at, answer, search) {
  const label = element("span", answer, "answer");
  if (at < 0) {
    search.states.add(~at);
    return leaf(~at, label);
  }
  const details = element("details");
  const summary = details.appendChild(element("summary"));
  summary.append(label, question(at));
  const fill = () => {
    if (details.children.length > 1) return;
    const own = ways(at, search.allowed);
    for (const [child, { branch, names }] of isQuestion(at) ? own.sort((a, b) => b[1].branch - a[1].branch) : own) {
      details.append(render(child, isQuestion(at) ? ["no", "yes"][branch] : names.join(" "), search));
    }
  };
  details.addEventListener("toggle", fill);
  if (search.room-- > 0) {
    details.open = true;
    fill();
  }
  return details;
}

// The values that each column may have, or the name of a phone that the model lacks.
function parse(text) {
  const known = model.values[0];
  const matches = (word) => known.flatMap((name, value) =>
    [name, name.replace(/_[BEIS]$/, ""), name.replace(/^[^:]+:(?=.)/, "")].includes(word) ? [value] : []);
  const find = (word) => [word, word.toUpperCase(), word.toLowerCase()].map(matches).find((v) => v.length);
  let words = text.normalize("NFC").split(/\s+/).filter(Boolean);
  // HTK writes a triphone as l-c+r.
  const triphone = words.length === 1 && !find(words[0]) && words[0].match(/^(?:(.+)-)?([^+]+)(?:\+(.+))?$/);
  if (triphone) words = triphone.slice(1).map((word) => word || "*");
  const allowed = [];
  const first = model.centre - Math.floor(words.length / 2);
  for (const [place, word] of words.entries()) {
    if (word === "*") continue;
    if (!find(word)) return word;
    if (first + place >= 0 && first + place < model.width) allowed[first + place] = new Set(find(word));
  }
  return allowed;
}

function show() {
  const allowed = parse(document.getElementById("search").value);
  const found = document.getElementById("found");
  if (typeof allowed === "string") {
    found.textContent = `The model has no phone ${allowed}`;
    return;
  }
  const search = { allowed, states: new Set(), room: allowed.length ? MOST_OPENED : 1 };
  document.getElementById("tree").replaceChildren(render(model.children[0], "", search));
  found.textContent = allowed.length ? `${search.room < 0 ? "At least " : ""}${search.states.size} states` : "";
}

document.getElementById("search").addEventListener("input", show);
show();
