// Strings only ever become text nodes here, so no name or server text can be markup.

export function one<T extends HTMLElement = HTMLElement>(selector: string): T {
  const found = document.querySelector<T>(selector);
  if (!found) throw new Error(`the page has no ${selector}`);
  return found;
}

export function all<T extends HTMLElement = HTMLElement>(selector: string): T[] {
  return [...document.querySelectorAll<T>(selector)];
}

export function make(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Leaves an unchanged text alone, so that a selection in it survives. */
export function write(element: Element, text: string): void {
  if (element.textContent !== text) element.textContent = text;
}

/** Like `write`, but for elements as well as text. */
export function fill(element: Element, ...children: (Node | string)[]): void {
  const next = make("div", "", ...children);
  if (element.textContent !== next.textContent) element.replaceChildren(...next.childNodes);
}

export const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" }).format;
