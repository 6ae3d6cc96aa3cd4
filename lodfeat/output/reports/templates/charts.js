// Plotly figures, fitted to the window.
"use strict";

const NARROW = 560;
const MOST_NAMED = 80; // Points get names only on a map of this many or fewer.
const CONFIG = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  doubleClick: "reset",
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

async function drawChart(id, { data, layout }) {
  const chart = document.getElementById(id);
  if (chart.clientWidth < NARROW) {
    layout.height = Math.min(layout.height, chart.clientWidth + 110);
    layout.dragmode = false; // A finger on the chart scrolls the page.
    // Names would leave the cells no room; a tap gives them.
    for (const axis of [layout.xaxis, layout.yaxis]) axis.showticklabels = false;
  }
  chart.style.height = `${layout.height}px`;
  await Plotly.newPlot(chart, data, layout, CONFIG);
  chart.on("plotly_afterplot", () => tidyLabels(chart));
  tidyLabels(chart);
  return chart;
}

/** Move labels inside the chart, and hide each that would cover an earlier one. */
function tidyLabels(chart) {
  const frame = $(".nsewdrag", chart).getBoundingClientRect();
  const kept = [];
  const points = $$(".point", chart).slice(0, MOST_NAMED).map((point) => point.getBoundingClientRect());
  for (const label of $$(".annotation", chart)) {
    label.removeAttribute("transform");
    const { left, right } = label.getBoundingClientRect();
    const shift = Math.max(frame.left - left, 0) + Math.min(frame.right - right, 0);
    label.setAttribute("transform", `translate(${shift})`);
    const box = label.getBoundingClientRect();
    const covers = (other) =>
      box.left < other.right && other.left < box.right && box.top + 3 < other.bottom && other.top + 3 < box.bottom;
    const isGroup = $("tspan", label); // A group's name is bold, and may lie over points.
    const hidden = kept.some(covers) || (!isGroup && points.some(covers));
    label.style.visibility = hidden ? "hidden" : "";
    if (!hidden) kept.push(box);
  }
}
