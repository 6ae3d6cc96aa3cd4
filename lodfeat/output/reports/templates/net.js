// The page of a net: unpack its data, and wire up its controls.
"use strict";

const URGENCY = ["unsure", "automatic", "exact", "reviewed"];

function unpack(name) {
  const text = atob(document.getElementById(`data-${name}`).textContent);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function datasetOptions(net) {
  const options = net.doss.map((_, place) => new Option(net.datasets[place].name, place));
  return options.sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true }));
}

/** Wire up all that chooses a pair of datasets. Returns what a click on the matrix does. */
function pairControls(net) {
  let pair;
  function choose(...chosen) {
    pair = chosen;
    for (const select of $$("[data-side]")) select.value = pair[select.dataset.side];
    for (const button of $$("[data-pair]")) button.ariaPressed = button.dataset.pair === pair.join();
    showMatches(net, ...pair);
    if (net.hierarchy) showTree(net, ...pair);
  }
  function reveal(...chosen) {
    choose(...chosen);
    if ($("#pair").getBoundingClientRect().top > innerHeight - 300) $("#pair").scrollIntoView();
  }
  for (const select of $$("[data-side]")) {
    select.append(...datasetOptions(net));
    select.onchange = () => {
      const [a, b] = pair.with(Number(select.dataset.side), Number(select.value));
      choose(...(a === b ? pair.toReversed() : [a, b]));
    };
  }
  for (const button of $$("[data-swap]")) button.onclick = () => choose(...pair.toReversed());
  for (const button of $$("[data-pair]")) button.onclick = () => reveal(...button.dataset.pair.split(",").map(Number));
  choose(...net.first);
  return reveal;
}

function listColumns(net) {
  const section = $("#annotations");
  const columns = net.datasets.flatMap(({ name, columns }) =>
    columns.map((each) => ({ ...each, dataset: name, ...net.terms[each.term] })),
  );
  // An open column with a likely term is the quickest to settle; a taken term, if it is unlikely.
  const doubt = ({ status, blank, score = 0 }) => (blank ? 1 : status === "unsure" ? -score : score);
  columns.sort((a, b) => URGENCY.indexOf(a.status) - URGENCY.indexOf(b.status) || doubt(a) - doubt(b));
  function term({ id, label, status, candidates }) {
    if (id) return net.hierarchy ? [label, el("small", id)] : id;
    const perhaps = status === "unsure" && candidates?.split("; ").slice(0, 2).join(" or ");
    return [el("span.muted", "no term"), perhaps && el("small", `perhaps ${perhaps}`)];
  }
  const rowOf = (each) =>
    el(
      "tr",
      el("td", badge(each.status)),
      el("td", breakable(each.dataset)),
      el("td.wide", el("b", breakable(each.column)), each.description && el("small", each.description)),
      el("td.wide", term(each)),
      el("td.wide.muted", each.reason, each.score > 0 && el("small", `score ${each.score.toFixed(2)}`)),
    );
  const textOf = (each) => [each.dataset, each.column, each.label, each.id, each.description].join(" ");

  const select = $("select", section);
  for (const status of URGENCY) {
    const count = columns.filter((each) => each.status === status).length;
    if (count) select.append(new Option(`${badge(status).textContent} (${number(count)})`, status));
  }
  select.onchange = () => {
    const chosen = columns.filter((each) => [each.status, ""].includes(select.value));
    list(section, chosen, { step: 20, rowOf, textOf });
  };
  select.onchange();
}

function highlightControl(net, map) {
  const select = $("#highlight");
  select.append(...datasetOptions(net));
  select.onchange = () => {
    const terms = select.value && new Set(net.datasets[select.value].columns.map((each) => each.term));
    const places = (trace) => trace.customdata.flatMap((term, place) => (terms.has(term) ? [place] : []));
    Plotly.restyle(map, { selectedpoints: map.data.map((trace) => (terms ? places(trace) : null)) });
  };
}

async function start() {
  const plotlyLoaded = new Promise((done) => addEventListener("load", done));
  const net = await unpack("net").json();
  net.matches = new Int32Array(await unpack("matches").arrayBuffer());
  net.similarities = new Float32Array(await unpack("similarities").arrayBuffer());
  net.hierarchy &&= new Hierarchy(net.hierarchy);
  const reveal = net.doss.length > 1 && pairControls(net);
  listColumns(net);

  const figures = await unpack("figures").json();
  await plotlyLoaded;
  if (figures.matrix) {
    const matrix = await drawChart("matrix", figures.matrix);
    matrix.on("plotly_click", ({ points }) => reveal(...points[0].pointIndex));
  }
  await new Promise(setTimeout); // Let the top of the page show first.
  highlightControl(net, await drawChart("map", figures.map));
  await drawChart("heatmap", figures.heatmap);
}

const drawn = start();
