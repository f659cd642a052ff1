// The first screen: a form made from a tree's typed inputs, and the earlier searches.

import { statusBadge } from "../banner.js";
import { byId, fill, make } from "../dom.js";
import { typed } from "../values.js";
import { problemOf } from "../words.js";
import { deleteSession, linkTo, request, sessionPath } from "./service.js";

const FIRST_TREE = "open_question";

export async function openLauncher() {
  fill(byId("problem"), make("h1", {}, "tot"), make("p.quiet", {}, "Grow a tree of thoughts, and steer it"));
  byId("show-keys").hidden = true;
  const [{ trees }, { profiles }, { max_expansions: cap }] = await Promise.all([
    request("GET", "api/tot/trees"),
    request("GET", "api/tot/profiles"),
    request("GET", "api/tot/limits"),
  ]);
  Object.assign(byId("most-expansions"), { max: cap, placeholder: cap });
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

// Each tree's fields, so that what was typed in them is still there when it is picked again.
const fieldsByTree = new Map();

function showForm(tree) {
  byId("tree-name").textContent = tree.name;
  byId("tree-description").textContent = tree.description;
  byId("refusal").textContent = "";
  const typedBefore = new Map(controlsOfForm().map((control) => [control.dataset.input, control.value]));
  if (!fieldsByTree.has(tree)) fieldsByTree.set(tree, tree.inputs.map(field));
  fill(byId("inputs"), fieldsByTree.get(tree));
  for (const control of controlsOfForm()) control.value ||= typedBefore.get(control.dataset.input) ?? "";
}

const controlsOfForm = () => [...byId("inputs").querySelectorAll("[data-input]")];

/** A tree's advice may be meant for the command line. */
const forTheForm = (message) => message.replace(/give --input (\w+)=@FILE/g, "paste its text into $1");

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
  const isBlank = (control) => control.value.trim() === "";
  const missing = controlsOfForm().find((control) => control.required && isBlank(control));
  if (missing) {
    byId("refusal").textContent = `Fill in ${missing.dataset.input} first.`;
    return missing.focus();
  }
  const filled = controlsOfForm().filter((control) => !isBlank(control));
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
    byId("refusal").textContent = forTheForm(error.message);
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
    try {
      if (await deleteSession(id)) await listSessions();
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
