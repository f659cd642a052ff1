// The first screen: a form made from a tree's typed inputs, and the earlier searches.

import { statusBadge } from "../banner.js";
import { byId, fill, make } from "../dom.js";
import { problemOf, typed } from "../words.js";
import { linkTo, request, sessionPath } from "./service.js";

const FIRST_TREE = "open_question";

export async function openLauncher() {
  fill(byId("problem"), make("h1", {}, "tot"), make("p.quiet", {}, "Grow a tree of thoughts, and steer it"));
  byId("show-keys").hidden = true;
  const [{ trees }, { profiles }] = await Promise.all([
    request("GET", "api/tot/trees"),
    request("GET", "api/tot/profiles"),
  ]);
  fill(
    byId("profile"),
    profiles.map(({ name }) => make("option", { value: name }, name)),
  );

  let picked = trees.find((tree) => tree.name === FIRST_TREE) ?? trees[0];
  const choice = (tree) => {
    const onchange = () => showForm((picked = tree));
    const radio = make("input", {
      type: "radio",
      name: "tree",
      value: tree.name,
      checked: tree === picked,
      onchange,
    });
    return make("label", {}, radio, make("b", {}, tree.name), make("span.quiet", {}, tree.description));
  };
  fill(byId("tree-choices"), trees.map(choice));
  showForm(picked);
  byId("create").onsubmit = (event) => {
    event.preventDefault();
    create(picked, event.submitter !== byId("start-paused"));
  };
  byId("launcher").hidden = false;
  await listSessions();
}

function showForm(tree) {
  byId("tree-name").textContent = tree.name;
  byId("tree-description").textContent = tree.description;
  byId("refusal").textContent = "";
  fill(byId("inputs"), tree.inputs.map(field));
}

function field({ name, type, required, default: preset, description }) {
  const shared = { "data-input": name, required, placeholder: preset != null && typed(preset) };
  let control;
  if (type === "bool")
    control = make(
      "select",
      shared,
      ["", "true", "false"].map((value) => make("option", {}, value || " ")),
    );
  else if (type === "int" || type === "float")
    control = make("input", { ...shared, type: "number", step: type === "int" ? 1 : "any" });
  else control = make("textarea", { ...shared, rows: 2, onkeydown: submitOnEnter });
  if (type === "bool" && preset != null) control.value = String(preset);
  const title = make(
    "span",
    {},
    make("b", {}, name),
    " ",
    make("span.quiet", {}, required ? type : `${type}, optional`),
  );
  return make("label", {}, title, control, description && make("span.quiet", {}, description));
}

function submitOnEnter(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  byId("create").requestSubmit();
}

async function create(tree, runs) {
  const filled = [...byId("inputs").querySelectorAll("[data-input]")].filter(
    (control) => control.value !== "",
  );
  const number = (id) => (byId(id).value === "" ? undefined : byId(id).valueAsNumber);
  const body = {
    tree: tree.name,
    inputs: Object.fromEntries(filled.map((control) => [control.dataset.input, control.value])),
    profile: byId("profile").value,
    run_on_create: runs,
    max_expansions: number("most-expansions"),
    seed: number("seed"),
  };
  if (byId("create").ariaBusy) return;
  byId("create").ariaBusy = "true";
  try {
    location.hash = linkTo((await request("POST", sessionPath(), body)).session_id);
  } catch (error) {
    byId("refusal").textContent = error.message;
    byId("create").ariaBusy = null;
  }
}

async function listSessions() {
  const sessions = (await request("GET", sessionPath())).sessions.filter((session) => !session.plain_of);
  byId("earlier").hidden = sessions.length === 0;
  fill(byId("sessions"), sessions.map(sessionRow));
}

function sessionRow({ session_id: id, tree, inputs, created, state, result }) {
  const remove = async () => {
    if (!confirm(`Delete this ${tree} search and its run? It cannot be undone.`)) return;
    try {
      await request("DELETE", sessionPath(id));
      await listSessions();
    } catch (error) {
      byId("trouble").textContent = error.message;
    }
  };
  return make(
    "li",
    {},
    make("a", { href: linkTo(id) }, make("b", {}, tree), " ", problemOf(inputs)),
    make("time.quiet", {}, new Date(created).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })),
    state === "finished" && result
      ? statusBadge(result.status)
      : make("span.badge", { "data-state": state }, state),
    make("button.link", { onclick: remove }, "Delete"),
  );
}
