"use strict";

const page = JSON.parse(document.getElementById("page-data").textContent);

for (const [name, { data, layout }] of Object.entries(page.charts)) {
  // The mode bar is where plotly keeps its logo and its upload button.
  Plotly.newPlot(`chart-${name}`, data, layout, { displayModeBar: false, showTips: false, responsive: true });
}

addEventListener("beforeprint", () => {
  for (const details of document.querySelectorAll("details")) details.open = true;
  // Printing does not wait for a redraw, so the charts are scaled to the paper as they are.
  for (const svg of document.querySelectorAll(".main-svg")) {
    svg.setAttribute("viewBox", `0 0 ${svg.getAttribute("width")} ${svg.getAttribute("height")}`);
  }
});

addEventListener("afterprint", () => {
  for (const svg of document.querySelectorAll(".main-svg")) svg.removeAttribute("viewBox");
});
