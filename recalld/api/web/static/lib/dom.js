// Building elements. Strings only ever become text nodes, so stored text cannot become markup.

// What could hide or reorder text.
const UNPRINTABLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const COLOUR_CODE = /\x1b\[[0-9;]*[mK]/g;

/** `h("a.button.small", {href, onclick}, "text", child)`. What is null or false is left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

/** Replace an element's children. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (isGiven(child)) element.append(printable(String(child)));
  }
  return element;
}

/** The same for a redraw that the reader did not ask for, which should not move their focus. */
export function refill(element, ...children) {
  const focusable = () => [...element.querySelectorAll("a, button, summary, [tabindex]")];
  const focused = focusable().indexOf(document.activeElement);
  fill(element, children);
  focusable()[focused]?.focus({ preventScroll: true });
}

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (!isGiven(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name === "value") element.value = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

function printable(text) {
  return text.replace(COLOUR_CODE, "").replace(UNPRINTABLE, "\ufffd");
}

function isGiven(value) {
  return value !== null && value !== undefined && value !== false;
}
