// The risk, what it could be while inputs are not known, and why.
import { byId, listed, make } from "./elements.js";
import { fields } from "./form.js";

const MOST_REASONS = 8;

export function showResult(answer, model) {
  const { risk, band, note, uncertainty, explanation } = answer;
  const { low, high } = uncertainty ?? { low: risk, high: risk };
  const isOpen = model.bands ? !band : uncertainty?.settled === false;
  const isHigh = model.bands ? band === "rule_in" : answer.above_threshold;
  const span = `${percent(low)} to ${percent(high)}`;
  byId("waiting").hidden = true;
  byId("result").hidden = false;
  byId("result").className = isOpen ? "open" : isHigh ? "above" : "";
  byId("risk").textContent = isOpen ? span : percent(risk);
  byId("risk").dataset.risk = risk;
  byId("frequency").textContent = isOpen
    ? `It depends on inputs that are not known. Until they are, the best estimate is ${percent(risk)}.`
    : `${frequency(risk)} patients like this one${model.condition ? "" : " would have the condition"}.`;
  byId("range").textContent = !isOpen && percent(low) !== percent(high) ? `Depending on what is not known, it could be ${span}.` : "";
  byId("verdict").textContent = isOpen ? `No ${model.bands ? "band" : "verdict"} yet` : verdict(answer, model);
  byId("thresholds").textContent = thresholds(model, isOpen);
  byId("next").textContent = isOpen ? mostTelling(uncertainty.most_telling) : "";
  drawScale(risk, low, high, model);
  byId("doubts").replaceChildren(...doubts(note).map((doubt) => make("li", {}, doubt)));
  byId("why").hidden = !explanation;
  if (explanation) showReasons(explanation);
}

// A risk must never stand beside values that it was not calculated from.
export function clearResult(text = "Enter the patient's values, then calculate.") {
  byId("result").hidden = true;
  byId("waiting").hidden = false;
  byId("waiting").textContent = text;
}

function verdict({ band, above_threshold: above }, model) {
  return band ? model.bands.words[band] : `${above ? "At or above" : "Below"} the model's threshold of ${percent(model.threshold)}`;
}

function thresholds({ bands, threshold }, isOpen) {
  if (!bands) return isOpen ? `The risk could be on either side of the model's threshold of ${percent(threshold)}.` : "";
  const ruleOut = bands.rule_out === null ? [] : [`out below ${percent(bands.rule_out)}`];
  const ruleIn = bands.rule_in === null ? [] : [`in from ${percent(bands.rule_in)}`];
  return `The model rules ${listed([...ruleOut, ...ruleIn])}.`;
}

function mostTelling(names) {
  const [first, ...others] = names.map((name) => fields.get(name).input.label);
  return first ? `Would tell most: ${first}${others.length ? `, then ${listed(others)}` : ""}.` : "";
}

function drawScale(risk, low, high, { bands, threshold }) {
  const cuts = bands ? [bands.rule_out, bands.rule_in].filter((cut) => cut !== null) : [threshold];
  const end = [0.01, 0.1, 1].find((reach) => reach >= Math.max(high, ...cuts)); // or a rare disease would fill one pixel
  const part = (className, from, to = from) => {
    const element = make("span", { className });
    Object.assign(element.style, { left: `${(100 * from) / end}%`, width: `${(100 * (to - from)) / end}%` });
    return element;
  };
  byId("scale").replaceChildren(part("span", low, high), ...cuts.map((cut) => part("cut", cut)), part("dot", risk));
  byId("scale-end").textContent = `${100 * end}%`;
}

// The notes name inputs as the study does, and ranges in the model's unit. The form's own words take their place.
function doubts(note) {
  const warnings = [...fields.values()].map(({ message }) => message.textContent).filter(Boolean);
  const notes = (note ? note.split("; ") : []).flatMap((text) => {
    const input = [...fields.values()].find(({ input }) => text.startsWith(`${input.name}: `))?.input;
    if (text.startsWith("no band")) return []; // the verdict says so
    if (!input) return [text.includes(":") ? `${text}.` : `${text[0].toUpperCase()}${text.slice(1)}.`];
    return text.includes("outside the development range") ? [] : [`${input.label}${text.slice(input.name.length)}.`];
  });
  return [...warnings, ...notes];
}

function showReasons({ base_risk: base, points, contributions }) {
  const isCard = Number.isFinite(points);
  const all = contributions.map((one) => ({ ...one, effect: isCard ? one.points : one.log_odds }));
  // A card's row for a missing value is part of the card. Elsewhere, what is not known explains little by itself.
  const unknown = isCard ? [] : all.filter((one) => one.averaged);
  const known = unknown.length > 1 ? all.filter((one) => !one.averaged) : all;
  const rest = isCard || known.length <= MOST_REASONS + 1 ? [] : known.slice(MOST_REASONS);
  const together = (some, words) =>
    some.length > 1 ? [{ label: `${some.length} ${words}`, effect: some.reduce((sum, one) => sum + one.effect, 0) }] : [];
  const first = known.slice(0, known.length - rest.length);
  const shown = [...first, ...together(rest, "other inputs"), ...together(unknown, "inputs that are not known")];
  const largest = Math.max(0.5, ...shown.map((one) => Math.abs(one.effect)));
  byId("base").textContent = isCard
    ? `The points add up to ${points}.`
    : `A typical patient's risk is ${percent(base)}. Each input multiplies or divides those odds.`;
  byId("effect").textContent = isCard ? "Points" : "Odds";
  byId("reasons").tBodies[0].replaceChildren(...shown.map((one) => reason(one, largest, isCard)));
}

function reason({ name, label, effect, missing }, largest, isCard) {
  const bar = make("span", { className: effect > 0 ? "bar raises" : "bar" });
  bar.style.width = `${(48 * Math.abs(effect)) / largest}%`;
  const entered = fields.get(name)?.wording || (missing ? "not\u00a0known" : "");
  const factor = Math.exp(Math.abs(effect));
  return make(
    "tr",
    {},
    make("th", { scope: "row" }, `${label} `, make("span", {}, entered)),
    make("td", { className: "track", ariaLabel: effect > 0 ? "raises" : "lowers" }, bar),
    make("td", {}, isCard ? String(effect) : `${effect >= 0 ? "×" : "÷"} ${factor.toFixed(factor < 10 ? 2 : 0)}`),
  );
}

function percent(share) {
  if (share > 0.999) return "over\u00a099.9%";
  if (share < 0.0001) return "under\u00a00.01%";
  return `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;
}

function frequency(risk) {
  if (risk > 0.99) return "More than 99 in 100";
  if (risk < 0.0001) return "Fewer than 1 in 10,000";
  const among = risk >= 0.02 ? 100 : risk >= 0.002 ? 1000 : 10000;
  return `About ${Math.round(risk * among)} in ${among.toLocaleString("en")}`;
}
