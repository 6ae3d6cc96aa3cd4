// Two datasets side by side: their matches, and their tree.
"use strict";

const SIDES = ["first", "second"];
const UNIT_RATIO = 3; // Medians this many times apart suggest different units.
const TALLEST_TREE = 1000; // In pixels. A taller one starts folded.
const similarityText = (value) => (value > 0 && value < 0.005 ? "<0.01" : value.toFixed(2));
const withTerm = (dataset) => dataset.columns.filter((each) => "term" in each);
const badge = (status) => el(`span.badge.${status}`, status === "unsure" ? "to review" : status);
const cell = (name, label, ...children) => having(el(name, ...children), { "data-label": label });
const some = (names, most = 30) =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${number(names.length - most)} more` : "");

function showMatches(net, a, b) {
  const [own, other] = [net.datasets[a], net.datasets[b]];
  const matches = withTerm(own).map((column) => {
    const place = b * net.terms.length + column.term;
    const best = other.columns.filter((each) => each.term === net.matches[place]);
    const match = best.find((each) => each.column === column.column) ?? best[0];
    return { column, match, similarity: net.similarities[place] };
  });
  matches.sort((x, y) => y.similarity - x.similarity);
  const same = matches.filter(({ column, match }) => column.term === match?.term).length;
  const have = (count) => `${count ? number(count) : "none"} ${count > 1 ? "have" : "has"}`;
  const hasValues = [own, other].some((dataset) => dataset.columns.some((each) => each.values));

  $("#verdict").replaceChildren(
    el("b", `DOSS ${net.doss[a][b].toFixed(2)}`),
    ` (${net.doss[b][a].toFixed(2)} the other way round). `,
    `Of the ${number(own.columns.length)} columns of ${own.name}, ${have(matches.length)} a term, `,
    `and ${have(same)} the same one in ${other.name}.`,
  );
  const heading = (width, ...words) => having(el("th", ...words), { style: `width:${width}%` });
  $("#pair thead").replaceChildren(
    el(
      "tr",
      heading(22, el("span.side.first"), `Column of ${own.name}`),
      heading(22, el("span.side.second"), `Best match in ${other.name}`),
      heading(22, "Similarity"),
      hasValues && heading(34, "Their values"),
    ),
  );
  const rowOf = ({ column, match, similarity }) =>
    el(
      "tr",
      cell("td", own.name, described(net, column)),
      cell("td", other.name, match ? described(net, match) : el("span.muted", "nothing related")),
      el("td.wide", match && [meter(similarity), el("small", kinship(net, column, match))]),
      hasValues && el("td.wide", match && ranges(column, match)),
    );
  list($("#pair"), matches, { step: 20, rowOf });
  const without = own.columns.filter((each) => !("term" in each)).map((each) => each.column);
  $("#unmatched").textContent = without.length ? `Left out, having no term: ${some(without)}.` : "";
}

function described(net, column) {
  const { label, id } = net.terms[column.term];
  const name = having(el("b", breakable(column.column)), { title: column.description ?? "" });
  return [name, having(el("small", badge(column.status), " ", net.hierarchy ? label : id), { title: id })];
}

function kinship(net, column, match) {
  if (column.term === match.term) return "the same term";
  return net.hierarchy && `both under ${net.hierarchy.common(column.term, match.term) ?? "no term"}`;
}

function meter(similarity) {
  const bar = el("span.bar", having(el("i"), { style: `width:${100 * similarity}%` }));
  return el("div.meter", bar, el("span", similarityText(similarity)));
}

/** Both columns' values, with numbers on one axis so that different units stand out. */
function ranges(...pair) {
  const values = pair.map((each) => each.values);
  const ends = values.flatMap((each) => each?.range ?? []);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const at = (value) => (high > low ? (100 * (value - low)) / (high - low) : 50);
  const short = (value) =>
    value.toLocaleString("en", Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
  const lines = values.flatMap((each, side) => {
    if (!each?.range) return el("div.words", el(`span.side.${SIDES[side]}`), each?.text ?? "not known");
    const [least, median, most] = each.range;
    const span = having(el("i"), { style: `left:${at(least)}%;width:${at(most) - at(least)}%` });
    const mark = having(el("b"), { style: `left:${at(median)}%` });
    const words = el("div", `${short(least)} to ${short(most)}`, el("span.muted", `, median ${short(median)}`));
    return [el(`div.range.${SIDES[side]}`, span, mark), words];
  });
  const doubt = pair[0].term === pair[1].term && values.every(Boolean) && disagreement(...values);
  return el("div.ranges", lines, doubt && el("span.badge.doubt", doubt));
}

function disagreement(a, b) {
  if (a.kind !== b.kind) return "coded differently";
  if (!a.range || !b.range) return null;
  const [smaller, larger] = [a.range[1], b.range[1]].map(Math.abs).sort((x, y) => x - y);
  const apart = a.range[2] < b.range[0] || b.range[2] < a.range[0];
  return apart || (smaller > 0 && larger > UNIT_RATIO * smaller) ? "different units?" : null;
}

function showTree(net, ...pair) {
  const { nodes, labels, parents } = net.hierarchy;
  const chips = new Map();
  pair.forEach((dataset, side) => {
    for (const { term, column } of withTerm(net.datasets[dataset])) {
      const chip = having(el(`span.chip.${SIDES[side]}`, column), { title: net.datasets[dataset].name });
      chips.set(nodes[term], [...(chips.get(nodes[term]) ?? []), chip]);
    }
  });
  const items = (branches, parent) =>
    branches
      .sort((x, y) => (parent === undefined ? y.size - x.size : x.size - y.size))
      .map(({ node, children }) =>
        el(
          parent === undefined || parents[node].includes(parent) ? "li" : "li.distant",
          el("div.node", el(chips.has(node) ? "span" : "span.ancestor", labels[node]), chips.get(node)),
          children.length && el("ul", items(children, node)),
        ),
      );
  $("#forest").replaceChildren(...items(net.hierarchy.forest(new Set(chips.keys()))));
  $("#unfold").hidden = $("#forest").offsetHeight < TALLEST_TREE;
  $("#unfold button").onclick = () => ($("#unfold").hidden = true);
}
