// Building elements, and long tables that can be searched. Text only ever enters as a text node.
"use strict";

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];
const number = (value) => value.toLocaleString("en");

/** An element from "tag.class.class", with the children that are not empty. */
function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** A name that may wrap after a slash or an underscore, and so not within a word. */
const breakable = (name) => name.split(/(?<=[/_])/).flatMap((part) => [part, el("wbr")]);

function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** Show a table's items a few at a time, and only those with every word that is searched for. */
function list(section, items, { step, rowOf, textOf }) {
  const [search, body, more] = ["input", "tbody", "[data-more]"].map((part) => $(part, section));
  let most = step;
  function draw() {
    const words = (search?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (text) => words.every((word) => text.includes(word));
    const found = words.length ? items.filter((each) => matches(textOf(each).toLowerCase())) : items;
    const shown = found.length <= most * 1.25 ? found : found.slice(0, most);
    body.replaceChildren(...shown.map(rowOf));
    more.hidden = shown === found && !words.length;
    $("button", more).hidden = shown === found;
    $("span", more).textContent = found.length
      ? `${number(shown.length)} of ${number(found.length)}`
      : "Nothing matches.";
  }
  $("button", more).onclick = () => ((most *= 4), draw());
  if (search) search.oninput = () => ((most = step), draw());
  draw();
}

const overflow = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    requestAnimationFrame(() => target.classList.toggle("overflows", target.scrollWidth > target.clientWidth));
  }
});
for (const box of $$(".scroll")) overflow.observe(box);

for (const section of $$("[data-list]")) {
  list(section, $$("tbody > tr", section), {
    step: Number(section.dataset.list),
    rowOf: (row) => row,
    textOf: (row) => row.dataset.text ?? row.textContent,
  });
}
