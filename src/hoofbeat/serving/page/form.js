// The patient's form: one field for each of the model's inputs.
import { byId, make, withUnit } from "./elements.js";

const LONG_FORM = 24;
let fields = new Map();

// What was typed survives a change of model, where the input and its unit do.
export function buildForm(inputs) {
  const before = readForm();
  fields = new Map(inputs.map((input, index) => [input.name, makeField(input, `input-${index}`)]));
  for (const [name, { value, unit, input }] of fields) {
    if (!Object.hasOwn(before.values, name) || (before.units[name] && !input.units.includes(before.units[name]))) continue;
    value.value = before.values[name];
    if (unit && before.units[name]) unit.value = before.units[name];
  }
  for (const field of fields.values()) field.showRange();
  byId("fields").replaceChildren(...[...fields.values()].map((field) => field.box));
  byId("find").hidden = inputs.length <= LONG_FORM;
  byId("patient").classList.toggle("long", inputs.length > LONG_FORM);
}

// The units stay, since the next patient's results come from the same laboratory.
export function clearForm() {
  for (const { value } of fields.values()) value.value = "";
  byId("find").value = "";
  showProblems([]);
  showOnly("");
}

export function readForm() {
  const given = [...fields].filter(([, { value }]) => value.value.trim());
  const measured = given.filter(([, { input }]) => input.units.length);
  return {
    values: Object.fromEntries(given.map(([name, { value }]) => [name, value.value.trim()])),
    units: Object.fromEntries(measured.map(([name, { unit, input }]) => [name, unit?.value ?? input.units[0]])),
    unknown: [...fields].filter(([, { value }]) => !value.value.trim()).map(([name]) => name),
  };
}

// Marks the fields that have a problem, and returns the problems that belong to none.
export function showProblems(problems) {
  for (const { value, problem } of fields.values()) {
    value.removeAttribute("aria-invalid");
    problem.textContent = "";
  }
  const others = problems.filter(({ field, message }) => {
    const found = fields.get(field.replace(/^(values|units)\./, ""));
    if (!found) return true;
    found.box.hidden = false;
    found.value.setAttribute("aria-invalid", "true");
    found.problem.textContent = `This ${message}.`;
    return false;
  });
  document.querySelector("[aria-invalid]")?.focus();
  return others;
}

export function showOnly(text) {
  for (const { box, input } of fields.values()) {
    box.hidden = !`${input.name} ${input.label}`.toLowerCase().includes(text.trim().toLowerCase());
  }
}

function makeField(input, id) {
  const choices = [...new Set([...input.choices, ...(input.has_gaps ? ["not done"] : [])])];
  // No numeric keypad: phones' keypads lack the minus sign and the "<" of a censored result.
  const value = input.choices.length
    ? make("select", { id }, new Option("Not known", ""), ...choices.map((choice) => new Option(choice, choice)))
    : make("input", { id, type: "text", spellcheck: false, maxLength: 200 });
  const entry = make("div", { className: "entry" }, value);
  let unit = null;
  if (input.units.length > 1) {
    const options = input.units.map((name) => new Option(name, name));
    unit = make("select", { className: "unit", ariaLabel: `Unit of ${input.label}` }, ...options);
    entry.append(unit);
  } else if (input.units.length) {
    entry.append(make("span", { className: "unit", id: `${id}-unit` }, input.units[0]));
  }
  const hint = make("p", { className: "hint", id: `${id}-hint` });
  const showRange = () => {
    const place = unit?.selectedIndex ?? 0;
    if (input.ranges[place]) hint.textContent = `Developed on ${withUnit(input.ranges[place].join(" to "), input.units[place])}`;
  };
  unit?.addEventListener("change", showRange);
  const problem = make("p", { className: "problem", id: `${id}-problem` });
  value.setAttribute("aria-describedby", `${id}-problem ${id}-unit ${id}-hint`);
  const box = make("div", { className: "field" }, make("label", { htmlFor: id }, input.label), entry, problem, hint);
  return { input, box, value, unit, problem, showRange };
}
