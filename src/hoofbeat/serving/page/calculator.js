// Talks to the API. The token and the patient's values live in this page's memory, and nowhere else.
import { byId } from "./elements.js";
import { buildForm, clearForm, readForm, showOnly, showProblems } from "./form.js";
import { clearResult, showResult } from "./result.js";

let model = null;
let token = "";
let edits = 0;

class Withdrawn extends Error {}

async function ask(path, body) {
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(`api/${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (response.status === 503) throw new Withdrawn((await response.json()).detail);
  if (![200, 401, 422].includes(response.status)) throw new Error(response.statusText);
  return { status: response.status, answer: await response.json() };
}

function say(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
  if (text) byId("notice").scrollIntoView({ block: "nearest" });
}

// True if the form on the page is the served version's.
async function loadModel() {
  const { status, answer } = await ask("model");
  byId("sign-in").hidden = status !== 401;
  document.querySelector("main").hidden = status === 401;
  if (status === 401) {
    byId("study").textContent = model?.study ?? "Sign in";
    byId("token").focus();
    say(token ? "That token was not accepted." : "");
    return false;
  }
  if (answer.version === model?.version) return true;
  say(model ? `The model has changed to version ${answer.version}. Check the values and calculate again.` : "");
  model = answer;
  document.title = `${model.study}: risk calculator`;
  byId("study").textContent = model.study;
  const standing = model.alias === "challenger" ? ", the challenger" : "";
  const patients = model.patients.length ? ` · Developed on patients with ${model.patients.join("; ")}` : "";
  const outcome = model.outcome ? `Outcome: ${model.outcome} · ` : "";
  byId("version").textContent = `${outcome}Version ${model.version}${standing}${patients}`;
  byId("assumption").textContent = model.assumption;
  buildForm(model.inputs);
  return false;
}

async function calculate() {
  const patient = readForm();
  const asked = ++edits;
  say("");
  clearResult();
  const { status, answer } = await ask("risk", patient);
  if (answer.model?.version !== model.version && !(await loadModel())) return;
  if (asked !== edits) return;
  say(showProblems(answer.problems ?? []).map(({ message }) => `The form ${message}.`).join(" "));
  if (status !== 200) return;
  showResult(answer, patient);
  if (byId("answer").offsetTop > byId("patient").offsetTop + byId("patient").offsetHeight) {
    byId("answer").focus();
    byId("answer").scrollIntoView();
  }
}

function edited() {
  edits++;
  clearResult();
}

const attempt = (work) => (event) => {
  event?.preventDefault();
  work().catch((error) => {
    say(`${error instanceof Withdrawn ? error.message : "The calculator's server did not answer."} Try again, or tell whoever runs it.`);
    if (!model) byId("study").textContent = "Not available";
  });
};

byId("patient").addEventListener("submit", attempt(calculate));
byId("fields").addEventListener("input", edited);
byId("clear").addEventListener("click", () => {
  edited();
  clearForm();
});
byId("find").addEventListener("input", (event) => showOnly(event.target.value));
byId("sign-in").addEventListener("submit", attempt(() => {
  token = byId("token").value.trim();
  return loadModel();
}));
attempt(loadModel)();
