// One input's field: its value, its unit, and what there is to say about them.
import { NOT_DONE, checkValue, developedOn } from "./checks.js";
import { make, withUnit, wordFor } from "./elements.js";

export class Field {
  #agreed = [];

  constructor(input, id) {
    this.input = input;
    const choices = [...new Set([...input.choices, ...(input.has_gaps ? [NOT_DONE] : [])])];
    // No numeric keypad: phones' keypads lack the minus sign and the "<" of a censored result.
    this.control = input.choices.length
      ? make("select", { id }, new Option("not known", ""), ...choices.map((code) => new Option(wordFor(input, code), code)))
      : make("input", { id, type: "text", spellcheck: false, autocapitalize: "off", maxLength: 200 });
    this.control.setAttribute("aria-describedby", `${id}-message ${id}-unit ${id}-hint`);
    this.units = input.units.length > 1
      ? make("select", { className: "unit", ariaLabel: `Unit of ${input.label}` }, ...input.units.map((unit) => new Option(unit, unit)))
      : make("span", { className: "unit", id: `${id}-unit` }, ...input.units);
    this.notDone = make("input", { type: "checkbox", ariaLabel: `${input.label} was not done` });
    this.hint = make("p", { className: "hint", id: `${id}-hint` });
    this.message = make("p", { id: `${id}-message` });
    this.offers = make("div", { className: "offers" });
    const notDone = make("label", { hidden: !input.has_gaps || input.choices.length > 0 }, this.notDone, NOT_DONE);
    this.box = make(
      "div",
      { className: "field" },
      make("label", { htmlFor: id }, input.label),
      make("div", { className: "entry" }, this.control, this.units),
      make("div", {}, make("div", { className: "under" }, this.hint, notDone), this.message, this.offers),
    );
    this.box.addEventListener("input", ({ target }) => {
      if (target === this.notDone) this.control.value = target.checked ? NOT_DONE : "";
      this.#edited();
    });
    this.#edited();
  }

  get text() {
    return this.control.value.trim();
  }

  get unit() {
    return this.units.value ?? this.input.units[0];
  }

  // The value as a reader would say it.
  get wording() {
    const word = wordFor(this.input, this.text);
    return word === this.text && /^[^a-z%]*\d$/i.test(word) ? withUnit(word, this.unit) : word;
  }

  set({ text, unit, agreed }) {
    this.control.value = text;
    if (unit && this.input.units.length > 1) this.units.value = unit;
    this.#edited(agreed);
  }

  // Takes over another version's field. False if its value would not mean the same here.
  adopt(old) {
    const hasUnit = old.unit ? this.input.units.includes(old.unit) : !this.unit;
    if (hasUnit) this.set({ text: old.text, unit: old.unit, agreed: old.#agreed });
    const words = [this, old].map(({ input }) => wordFor(input, old.text));
    const isRenamed = new Set([old.text, ...words]).size > 2;
    if (isRenamed) this.set({ text: "" });
    return this.text === old.text;
  }

  check() {
    const isTyped = this.text && !this.input.choices.length;
    const found = isTyped ? checkValue(this.input, this.text, this.unit, this.#agreed) : { value: this.text };
    this.show(found);
    return found;
  }

  show({ problem, warning, offers = [] }) {
    this.control.ariaInvalid = problem ? "true" : null;
    this.message.className = problem ? "problem" : "warning";
    this.message.textContent = problem ?? warning ?? "";
    this.offers.replaceChildren(...offers.map((offer) => this.#button(offer)));
    if (problem) this.box.hidden = false;
  }

  #button(offer) {
    const onclick = () => {
      this.set(offer);
      this.control.focus();
      this.control.form.requestSubmit();
    };
    return make("button", { type: "button", onclick }, withUnit(offer.text, offer.unit));
  }

  #edited(agreed = []) {
    const { input } = this;
    const words = input.choices.length ? [] : Object.entries(input.words).map((pair) => pair.join(": "));
    const range = input.ranges.length && !input.choices.length ? [`Developed on ${developedOn(input, this.unit)}`] : [];
    this.hint.textContent = [...range, ...words].join("; ");
    this.notDone.checked = this.text.toLowerCase() === NOT_DONE;
    this.#agreed = agreed;
    this.show({});
  }
}
