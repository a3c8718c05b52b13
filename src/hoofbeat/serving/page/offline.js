// A printed card or equation as the calculator's source. It mirrors methods/written/formula.py, and needs no server.
import { start } from "./calculator.js";
import { NOT_DONE, inOwnUnit } from "./checks.js";
import { byId } from "./elements.js";

const MOST_TELLING = 3;
const { description, formula, readings, derived } = JSON.parse(byId("model").textContent);
const sum = (numbers) => numbers.reduce((total, one) => total + one, 0);
const riskAt = (total) => 1 / (1 + Math.exp(-(formula.intercept + formula.scale * total)));

// A value of null is missing. `lacking` names the inputs behind it that are not known, as against not done.
// `mayBeGap` says that the test may not even have been done.
function readInput(input, { values, units }) {
  const text = Object.hasOwn(values, input.name) ? values[input.name] : "";
  const { scale, censored, missing, meets_cutoffs: meetsCutoffs } = readings[input.name];
  const [gap, unknown] = [{ value: null, lacking: [] }, { value: null, lacking: [input.name], mayBeGap: !text }];
  if (input.kind === "category" && input.choices.includes(text)) return { value: text, lacking: [] };
  if (Object.hasOwn(scale, text)) return { value: scale[text], lacking: [] };
  if (text === NOT_DONE || (text && missing.includes(Number(text)))) return gap;
  if (input.kind === "category" || !/\d/.test(text) || (/^[<>]/.test(text) && censored === "missing")) return unknown;
  const number = Number(text.replace(/^[<>]=?/, "")) / (text.startsWith("<") && censored === "half" ? 2 : 1);
  const value = inOwnUnit(input, number, units[input.name]);
  if (!meetsCutoffs) return { value, lacking: [] };
  const rounded = Number(value.toPrecision(12));
  const isUnder = /^<(?!=)/.test(text);
  return { value: isUnder ? rounded - (Math.abs(rounded) * Number.EPSILON || Number.MIN_VALUE) : rounded, lacking: [] };
}

function derive({ how, sources, limits }, read) {
  const both = sources.map((name) => read.get(name));
  const [first, second] = both.map(({ value }) => value);
  if (both.some(({ value, lacking }) => value === null && !lacking.length)) return { value: null, lacking: [] };
  if (first === null || second === null) {
    return { value: null, lacking: both.flatMap(({ lacking }) => lacking), mayBeGap: both.some(({ mayBeGap }) => mayBeGap) };
  }
  const value = { difference: second - first, change: (second - first) / first, ratio: first / second }[how];
  const isPossible = Number.isFinite(value) && value >= (limits[0] ?? -Infinity) && value <= (limits[1] ?? Infinity);
  return { value: formula.is_card ? Number(value.toPrecision(12)) : value, lacking: [], isImpossible: !isPossible };
}

function termAt(term, value) {
  if (value === null) return term.missing;
  if (term.levels) return term.values[term.levels.indexOf(value)] ?? term.missing;
  if (term.cuts) return term.values[term.cuts.filter((cut) => cut <= value).length];
  const onScale = term.log ? Math.log : Number;
  const x = onScale(Math.min(Math.max(value, term.lowest), term.highest));
  return term.slope * x + sum(term.knots.map((knot, at) => term.changes[at] * Math.max(0, x - onScale(knot))));
}

function bandOf(risk, { rule_out: out, rule_in: into }) {
  if (out !== null && risk < out) return "rule_out";
  if (into !== null && risk >= into) return "rule_in";
  return out === null ? "not_ruled_in" : into === null ? "not_ruled_out" : "intermediate";
}

function answerFor(patient) {
  const read = new Map(description.inputs.map((input) => [input.name, readInput(input, patient)]));
  for (const one of derived) {
    read.set(one.name, derive(one, read));
    if (read.get(one.name).isImpossible) {
      return { problems: one.sources.map((name) => ({ field: `values.${name}`, message: `gives an impossible ${one.label}` })) };
    }
  }
  const parts = formula.terms.map((term) => {
    const { value, lacking, mayBeGap } = read.get(term.variable);
    // A test that was not done is settled only if the model has learned what that means.
    const isOpen = value === null && (lacking.length > 0 || !term.gap_shift);
    const adds = lacking.length ? term.not_known : termAt(term, value);
    const possible = mayBeGap && term.gap_shift ? [...term.span, term.missing] : term.span;
    const span = [Math.min(...possible), Math.max(...possible)];
    return { term, value, isOpen, span, lacking: lacking.length ? lacking : term.inputs, adds };
  });
  if (parts.every(({ value }) => value === null)) {
    return { problems: [{ field: "values", message: "needs a value for at least one input" }] };
  }
  const total = sum(parts.map(({ adds }) => adds));
  const risk = riskAt(total);
  const ends = [0, 1].map((end) => riskAt(sum(parts.map(({ span, isOpen, adds }) => (isOpen ? span[end] : adds)))));
  const [low, high] = [Math.min(risk, ...ends), Math.max(risk, ...ends)];
  const reach = ({ span }) => span[1] - span[0];
  const open = parts.filter((part) => part.isOpen).sort((one, other) => reach(other) - reach(one));
  const telling = [...new Set(open.filter(reach).flatMap(({ lacking }) => lacking))].slice(0, MOST_TELLING);
  const { bands, threshold } = description;
  const gaps = parts.filter(({ value, isOpen }) => value === null && !isOpen);
  return {
    risk,
    above_threshold: risk >= threshold,
    band: bands && bandOf(low, bands) === bandOf(high, bands) ? bandOf(risk, bands) : null,
    uncertainty: open.length ? { low, high, settled: high < threshold || low >= threshold, most_telling: telling } : null,
    note: gaps.map(({ term }) => `${term.variable}: scored as missing, which itself ${term.gap_shift > 0 ? "raises" : "lowers"} the risk`).join("; "),
    explanation: explanationOf(parts, total),
  };
}

function explanationOf(parts, total) {
  const contributions = parts.map(({ term, value, adds }) => ({
    name: term.variable,
    label: term.label,
    missing: value === null,
    log_odds: formula.scale * (adds - term.typical),
    points: formula.is_card ? adds : null,
  }));
  return {
    base_risk: riskAt(sum(parts.map(({ term }) => term.typical))),
    points: formula.is_card ? total : null,
    contributions: formula.is_card ? contributions : contributions.sort((a, b) => Math.abs(b.log_odds) - Math.abs(a.log_odds)),
  };
}

start({ model: async () => description, risk: async (patient) => answerFor(patient) });
