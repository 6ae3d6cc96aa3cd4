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
    body.replaceChildren(...found.slice(0, most).map(rowOf));
    more.hidden = found.length <= most && !words.length;
    $("button", more).hidden = found.length <= most;
    $("span", more).textContent = found.length
      ? `${number(Math.min(most, found.length))} of ${number(found.length)}`
      : "Nothing matches.";
  }
  $("button", more).onclick = () => ((most *= 4), draw());
  if (search) search.oninput = () => ((most = step), draw());
  draw();
}

for (const section of $$("[data-list]")) {
  list(section, $$("tbody > tr", section), {
    step: Number(section.dataset.list),
    rowOf: (row) => row,
    textOf: (row) => row.dataset.text ?? row.textContent,
  });
}
