// The patient's form: one field for each of the model's inputs.
import { byId } from "./elements.js";
import { Field } from "./field.js";

const LONG_FORM = 24;
export let fields = new Map();

// With `keep`, what was typed stays wherever it means the same. Returns the fields whose values had to go.
export function buildForm(inputs, keep) {
  const before = keep ? [...fields.values()] : [];
  fields = new Map(inputs.map((input, index) => [input.name, new Field(input, `input-${index}`)]));
  const lost = before.filter((old) => !fields.get(old.input.name)?.adopt(old) && old.text);
  byId("fields").replaceChildren(...[...fields.values()].map((field) => field.box));
  byId("find").hidden = inputs.length <= LONG_FORM;
  byId("patient").classList.toggle("long", inputs.length > LONG_FORM);
  showOnly("");
  return lost;
}

// The units stay, since the next patient's results come from the same laboratory.
export function clearForm() {
  for (const field of fields.values()) field.set({ text: "" });
  showOnly("");
}

// The patient as the API takes one, or null if a field has a problem.
export function readForm() {
  const read = [...fields].map(([name, field]) => ({ name, unit: field.unit, ...field.check() }));
  if (focusOnProblem()) return null;
  const given = read.filter(({ value }) => value);
  return {
    values: Object.fromEntries(given.map(({ name, value }) => [name, value])),
    units: Object.fromEntries(given.filter(({ unit }) => unit).map(({ name, unit }) => [name, unit])),
    unknown: read.filter(({ value }) => !value).map(({ name }) => name),
  };
}

// Marks the fields that the server refused, and returns a sentence for each problem that belongs to none.
export function showProblems(problems) {
  const others = problems.flatMap(({ field: path, message }) => {
    const name = /^(?:values|units)\.(.*)/s.exec(path)?.[1];
    const field = fields.get(name);
    field?.show({ problem: `${field.input.label} ${message}.` });
    return field ? [] : [`${name ?? "The form"} ${message}.`];
  });
  focusOnProblem();
  return others;
}

export function showOnly(text) {
  const key = (name) => name.normalize("NFKD").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
  for (const { box, input } of fields.values()) {
    box.hidden = ![input.name, input.label, ...input.aliases].some((name) => key(name).includes(key(text)));
  }
  byId("find").value = text;
  byId("none-found").hidden = !text || [...fields.values()].some(({ box }) => !box.hidden);
}

function focusOnProblem() {
  const first = document.querySelector("[aria-invalid]");
  first?.focus();
  return first;
}
