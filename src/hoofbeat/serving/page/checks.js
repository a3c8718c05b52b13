// Reads what was typed into a field, and asks where it could mean something else. It never touches the page.
import { withUnit } from "./elements.js";

export const NOT_DONE = "not done";
const WITHOUT_RESULT = [NOT_DONE, "pending"];
const SIGNS = { "≤": "<=", "≥": ">=" };
const RESULT = /^(<=?|>=?|[≤≥])? ?(1 ?: ?)?([+-]?[.,]?\d(?:[\d.,']| (?=\d{3}\b))*(?:e[+-]?\d+)?) ?(.*)$/;
const TWO_READINGS = /^[+-]?[1-9]\d{0,2}[.,]\d{3}$/;
const GROUPED = /^([+-]?[1-9]\d{0,2}([., '])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/;

// Gives `value`, as the model takes it, with any `warning`; or a `problem`, with `offers` of what was meant.
// `agreed` lists the questions that have been answered for this text in this unit.
export function checkValue(input, typed, unit, agreed = []) {
  const text = typed.normalize("NFKC").replace("−", "-").replace(/\s+/g, " ").toLowerCase();
  if ([...WITHOUT_RESULT, ...input.grades].includes(text)) return { value: text };
  const [, mark = "", titre, digits = "", rest] = RESULT.exec(text) ?? [];
  const sign = SIGNS[mark] ?? mark;
  const number = parseNumber(digits);
  const named = rest ? input.units.find((one) => unitKey(one) === unitKey(rest)) : unit;
  if (!Number.isFinite(number) || (rest && !named) || (titre && !input.takes_titres)) {
    const grades = input.grades.length ? `, or one of ${input.grades.join(", ")}` : "";
    return { problem: `${input.label} must be a number${unit ? ` in ${unit}` : ""}${grades}.` };
  }
  const offer = (meant, itsUnit, answers = []) => ({ text: sign + meant, unit: itsUnit, agreed: ["reading", ...answers] });
  if (named !== unit) {
    return { problem: `${input.label} is typed in ${named}, but ${unit} is chosen.`, offers: [{ text: sign + digits, unit: named }] };
  }
  if (TWO_READINGS.test(digits) && !agreed.includes("reading")) {
    const readings = [Number(digits.replace(",", ".")), Number(digits.replace(/[.,]/, ""))];
    // A creatinine of 1.025 mg/dL is plain: it is usual as it stands, and could not be 1025.
    const isPlain = /\.(?!000)/.test(digits) && isUsual(input, readings[0], unit) && isFar(input, readings[1], unit);
    const offers = readings.map((one) => offer(one, likeliestUnit(input, one, unit)));
    if (!isPlain) return { problem: `${input.label} can be read in two ways. Which is meant?`, offers };
  }
  const { problem, warning, isDoubtful } = checkNumber(input, number, unit, sign);
  const other = likeliestUnit(input, number, unit);
  const offers = other === unit ? [] : [offer(number, other)];
  if (problem) return { problem: offers.length ? `${problem} Is this meant?` : problem, offers };
  if ((isDoubtful || offers.length) && !sign && !agreed.includes("range")) {
    return { problem: `${warning} Which is meant?`, offers: [...offers, offer(number, unit, ["range"])] };
  }
  return { value: sign + number, warning };
}

// The number in a `value` of `checkValue`, in the unit that the model uses.
export function inOwnUnit(input, value, unit) {
  const [factor, offset] = input.conversions[input.units.indexOf(unit)] ?? [1, 0];
  return Number(String(value).replace(/^[<>]=?/, "")) * factor + offset;
}

export const developedOn = (input, unit) => withUnit(rangeIn(input, unit).join(" to "), unit);

function checkNumber(input, number, unit, sign) {
  const [least, most] = input.limits;
  const own = inOwnUnit(input, number, unit);
  if (own < (least ?? -Infinity) || own > (most ?? Infinity)) {
    const [factor, offset] = input.conversions[input.units.indexOf(unit)] ?? [1, 0];
    const [side, limit] = own < (least ?? -Infinity) ? ["below", least] : ["above", most];
    return { problem: `${input.label} cannot be ${side} ${withUnit(String(+((limit - offset) / factor).toPrecision(3)), unit)}.` };
  }
  if (input.is_count && !Number.isInteger(number)) return { problem: `${input.label} must be a whole number.` };
  if (isUsual(input, number, unit)) return {};
  const warning = `${input.label} is outside the range that the model was developed on, ${developedOn(input, unit)}.`;
  return { warning, isDoubtful: input.is_count || isFar(input, number, unit) };
}

function parseNumber(digits) {
  const [, whole, , decimals = "0"] = (!TWO_READINGS.test(digits) && GROUPED.exec(digits)) || [];
  return whole ? Number(`${whole.replace(/[., ']/g, "")}.${decimals}`) : Number(digits.replace(",", ".") || NaN);
}

// The chosen unit, unless the number is unusual in that and usual in another.
const likeliestUnit = (input, number, unit) => [unit, ...input.units].find((one) => isUsual(input, number, one)) ?? unit;

function isUsual(input, number, unit) {
  const [low, high] = input.ranges[0] ?? [-Infinity, Infinity];
  const own = inOwnUnit(input, number, unit);
  const [shownLow, shownHigh] = rangeIn(input, unit); // these are rounded
  return (own >= low && own <= high) || (number >= shownLow && number <= shownHigh);
}

// As far as a slipped digit or sign would put it.
function isFar(input, number, unit) {
  const [low, high] = rangeIn(input, unit);
  return number > 2 * high - low || number < (low >= 0 ? Math.max(low / 5, 2 * low - high) : 2 * low - high);
}

const rangeIn = (input, unit) => input.ranges[Math.max(0, input.units.indexOf(unit))] ?? [-Infinity, Infinity];
const unitKey = (unit) => unit.normalize("NFKC").toLowerCase().replace("μ", "u").replace(/^[x×*]| /g, "");
