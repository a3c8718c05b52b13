// Joins the form and the result to a source of risks. The patient's values live in this page's memory, and nowhere else.
import { byId, listed } from "./elements.js";
import { buildForm, clearForm, readForm, showOnly, showProblems } from "./form.js";
import { clearResult, showResult } from "./result.js";

const MILLISECONDS_BETWEEN_LOOKS = 2000;
let source = null;
let model = null;
let edits = 0;
let isInTrouble = false;

// A source has `model()` and `risk(patient)`, which answer as the API does, or fail with a sentence for the user.
// One whose model can change has `fingerprint()` too.
export async function start(given) {
  source = given;
  byId("patient").addEventListener("submit", (event) => {
    event.preventDefault();
    calculate();
  });
  byId("fields").addEventListener("input", edited);
  byId("clear").addEventListener("click", () => {
    edited();
    clearForm();
    say("change", "");
  });
  byId("find").addEventListener("input", (event) => showOnly(event.target.value));
  await look();
  while (source.fingerprint) {
    // A hidden tab's timers are slowed down, so coming back to it ends the wait.
    await new Promise((wake) => {
      setTimeout(wake, MILLISECONDS_BETWEEN_LOOKS);
      document.onvisibilitychange = wake;
    });
    await look();
  }
}

// A risk stays on the page only while its model is known to be the one that is served.
async function look() {
  try {
    if (!model || (await source.fingerprint()) !== model.fingerprint) showModel(await source.model());
    if (isInTrouble) say("notice", "");
    isInTrouble = false;
  } catch (error) {
    isInTrouble = true;
    edited();
    say("notice", error.message);
    if (!model) byId("study").textContent = "Not available";
  }
}

function showModel(next) {
  if (model && next.fingerprint === model.fingerprint) return;
  const isSameStudy = next.study === model?.study && next.outcome === model.outcome;
  const lost = buildForm(next.inputs, isSameStudy).map((field) => `${field.input.label} (${field.wording})`);
  const removed = lost.length ? ` It cannot use what you entered for ${listed(lost)}, so that was removed.` : "";
  if (isSameStudy) say("change", `The model has changed to version ${next.version}.${removed} Check the values and calculate again.`);
  else if (model) say("change", `This address now serves another model: ${next.study}, in place of ${model.study}. The form was cleared.`);
  model = next;
  edited();
  document.title = `${model.study}: risk calculator`;
  byId("study").textContent = model.study;
  const outcome = model.condition ? `Risk of ${model.condition}` : model.outcome && `Outcome: ${model.outcome}`;
  const version = model.version && `Version ${model.version}${model.alias === "challenger" ? ", the challenger" : ""}`;
  const patients = model.patients.length && `Developed on patients with ${model.patients.join("; ")}`;
  byId("version").textContent = [outcome, version, patients].filter(Boolean).join(" · ");
  byId("answer-heading").textContent = `Estimated risk${model.condition ? ` of ${model.condition}` : ""}`;
  byId("assumption").textContent = model.assumption;
  byId("gaps").hidden = !model.inputs.some((input) => input.has_gaps);
  document.querySelector("main").hidden = false;
}

async function calculate() {
  edited();
  say("change", "");
  const asked = edits;
  const patient = readForm();
  if (!patient) return clearResult("Correct the marked values, then calculate.");
  clearResult("Calculating…");
  try {
    const answer = await source.risk(patient);
    if (source.fingerprint && answer.model?.fingerprint !== model.fingerprint) await look();
    if (asked !== edits) return;
    clearResult();
    say("notice", showProblems(answer.problems ?? []).join(" "));
    if (answer.problems || (answer.model ?? model).fingerprint !== model.fingerprint) return;
    showResult(answer, model);
    if (byId("answer").offsetTop > byId("patient").offsetTop + byId("patient").offsetHeight) {
      byId("answer").focus();
      byId("answer").scrollIntoView();
    }
  } catch (error) {
    if (asked !== edits) return;
    clearResult();
    say("notice", error.message);
  }
}

function edited() {
  edits++;
  clearResult();
  if (!isInTrouble) say("notice", "");
}

function say(id, text) {
  // Only a change, or a screen reader would say it again.
  if (byId(id).textContent !== text) byId(id).textContent = text;
}
