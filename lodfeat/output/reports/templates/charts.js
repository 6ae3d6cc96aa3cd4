// Plotly figures, fitted to the window.
"use strict";

const NARROW = 560;
const CROWDED = 500; // On a map of this many points, a label cannot miss them.
// Where a group's name may go instead: across by a share of its width, and down by pixels.
const NUDGES = [[0, 0], [0.4, 0], [-0.4, 0], [0, -12], [0.7, 12], [-0.7, 12], [1, 30], [-1, 30], [0, 64]];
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
    for (const { marker } of data) if (marker) marker.size = marker.size.map((size) => size * 0.6);
    for (const label of layout.annotations ?? []) label.font.size = 9;
  }
  chart.style.height = `${layout.height}px`;
  await Plotly.newPlot(chart, data, layout, CONFIG);
  chart.on("plotly_afterplot", () => tidyLabels(chart));
  tidyLabels(chart);
  return chart;
}

/** Keep labels inside the chart and off the points, and hide each that finds no free place. */
function tidyLabels(chart) {
  const frame = $(".nsewdrag", chart).getBoundingClientRect();
  const marks = $$(".point", chart);
  const points = marks.length < CROWDED ? marks.map((mark) => mark.getBoundingClientRect()) : [];
  const kept = [];
  for (const label of $$(".annotation", chart)) {
    label.removeAttribute("transform");
    const { left, right, top, width, height } = label.getBoundingClientRect();
    const isGroup = "bgcolor" in chart.layout.annotations[label.dataset.index];
    const moves = isGroup && points.length ? NUDGES : [[0, 0]];
    const boxes = moves.map(([across, down]) => {
      const shift = Math.min(Math.max(across * width, frame.left - left), frame.right - right);
      return new DOMRect(left + shift, Math.max(top + down, frame.top), width, height);
    });
    const covered = (box, others) => others.filter((other) => overlap(box, other)).length;
    const [box] = boxes
      .filter((each) => !covered(each, kept) && covered(each, points) <= (isGroup ? 2 : 0))
      .sort((a, b) => covered(a, points) - covered(b, points));
    label.style.visibility = box ? "" : "hidden";
    if (!box) continue;
    label.setAttribute("transform", `translate(${box.left - left} ${box.top - top})`);
    kept.push(box);
  }
}

/** Whether two boxes overlap by more than a label's own padding. */
function overlap(a, b) {
  return a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
}
