// The risk, and why.
import { byId, make, withUnit } from "./elements.js";

const MOST_REASONS = 8;

export function showResult({ risk, above_threshold: above, note, explanation, model }, patient) {
  byId("waiting").hidden = true;
  byId("result").hidden = false;
  byId("result").classList.toggle("above", above);
  byId("risk").textContent = percent(risk);
  byId("risk").dataset.risk = risk;
  byId("frequency").textContent = `${frequency(risk)} patients like this one would have the condition.`;
  byId("verdict").textContent = `${above ? "At or above" : "Below"} the model's threshold of ${percent(model.threshold)}`;
  byId("filled").style.width = `${100 * risk}%`;
  byId("mark").style.left = `${100 * model.threshold}%`;
  byId("doubts").replaceChildren(...(note ? note.split("; ") : []).map((doubt) => make("li", {}, capital(doubt))));
  byId("base").textContent = `A typical patient's risk is ${percent(explanation.base_risk)}. Each input multiplies or divides those odds.`;
  const averaged = explanation.contributions.filter((one) => one.averaged).length;
  byId("averaged").hidden = !averaged;
  byId("averaged").textContent = `This is an average over what ${averaged > 1 ? `${averaged} missing inputs` : "one missing input"} could be.`;
  byId("reasons").tBodies[0].replaceChildren(...reasons(explanation.contributions, patient));
}

// A risk must never stand beside values that it was not calculated from.
export function clearResult() {
  byId("result").hidden = true;
  byId("waiting").hidden = false;
}

function reasons(contributions, patient) {
  const shown = contributions.slice(0, contributions.length > MOST_REASONS + 1 ? MOST_REASONS : undefined);
  const rest = contributions.slice(shown.length);
  if (rest.length) {
    shown.push({ label: `${rest.length} other inputs`, log_odds: rest.reduce((sum, one) => sum + one.log_odds, 0) });
  }
  const largest = Math.max(0.5, ...shown.map((one) => Math.abs(one.log_odds)));
  return shown.map(({ name, label, log_odds: effect, missing, averaged }) => {
    const bar = make("span", { className: effect > 0 ? "bar raises" : "bar" });
    bar.style.width = `${(48 * Math.abs(effect)) / largest}%`;
    const entered = asEntered(patient, name) || (averaged ? "not\u00a0known" : missing ? "taken as not\u00a0done" : "");
    const factor = Math.exp(Math.abs(effect));
    return make(
      "tr",
      {},
      make("th", { scope: "row" }, `${label} `, make("span", {}, entered)),
      make("td", { className: "track", ariaLabel: effect > 0 ? "raises" : "lowers" }, bar),
      make("td", {}, `${effect >= 0 ? "×" : "÷"} ${factor.toFixed(factor < 10 ? 2 : 0)}`),
    );
  });
}

function asEntered({ values, units }, name) {
  if (!Object.hasOwn(values, name)) return "";
  return /^[^a-z%]*\d$/i.test(values[name]) ? withUnit(values[name], units[name]) : values[name];
}

function percent(share) {
  if (share > 0.999) return "over 99.9%";
  if (share < 0.0001) return "under 0.01%";
  return `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;
}

function frequency(risk) {
  if (risk > 0.99) return "More than 99 in 100";
  if (risk < 0.0001) return "Fewer than 1 in 10,000";
  const among = risk >= 0.02 ? 100 : risk >= 0.002 ? 1000 : 10000;
  return `About ${Math.round(risk * among)} in ${among.toLocaleString("en")}`;
}

const capital = (text) => (text.includes(":") ? text : text[0].toUpperCase() + text.slice(1));
