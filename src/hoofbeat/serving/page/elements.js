// Names and categories come from users' files, so they only ever enter the page as text.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// "4.1 × 10^9/L", since two numbers side by side would read as one.
export const withUnit = (number, unit) => [number, /^\d/.test(unit) && "×", unit].filter(Boolean).join("\u00a0");

export const listed = (items) => new Intl.ListFormat("en-GB").format(items);

export const wordFor = (input, code) => (Object.hasOwn(input.words, code) ? input.words[code] : code);
