"use strict";

const slider = document.getElementById("slider");
const reset = document.getElementById("reset");
let frame;

function showFigures() {
  const text = (name) => page.readouts[name][slider.value];
  for (const element of document.querySelectorAll("[data-readout]")) element.textContent = text(element.dataset.readout);
  slider.setAttribute("aria-valuetext", `${text("threshold")}: ${text("tp")} frauds caught, ${text("fp")} false alerts`);
}

// A chart that follows the slider has `stops`: where its last trace lies at each position.
function moveMarkers() {
  for (const [name, { data, stops }] of Object.entries(page.charts)) {
    if (!stops) continue;
    Plotly.restyle(`chart-${name}`, { x: [stops.x[slider.value]], y: [stops.y[slider.value]] }, data.length - 1);
  }
}

function follow() {
  showFigures();
  // A drag fires events faster than the charts redraw.
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(moveMarkers);
}

if (slider) {
  slider.addEventListener("input", follow);
  reset.addEventListener("click", () => {
    slider.value = slider.defaultValue;
    follow();
  });
  showFigures();
}
