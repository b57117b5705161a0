import { clock } from "./format.js";
import { html, useLayoutEffect, useRef, useState } from "./ui.js";

// These read well on the light and the dark background.
export const COLOURS = { teal: "#12a5b4", violet: "#8b6ff0", amber: "#e39a1c", rose: "#ee5d7a", grey: "#8794a4" };
const GRID = COLOURS.grey + "26";
const HEIGHT = 176;

// alone finds the values that no line reaches, which are drawn as dots.
const alone = ({ data }, series) => data[series].flatMap((v, i, all) => v != null && all[i - 1] == null && all[i + 1] == null ? [i] : []);

function options(series, format, width, onCursor) {
  const axis = { stroke: "#7b8898", font: "11px " + getComputedStyle(document.body).fontFamily, ticks: { show: false } };
  const fill = colour => ({ ctx, bbox }) => {
    const gradient = ctx.createLinearGradient(0, bbox.top, 0, bbox.top + bbox.height);
    gradient.addColorStop(0, colour + "38");
    gradient.addColorStop(1, colour + "03");
    return gradient;
  };
  return {
    width, height: HEIGHT, padding: [10, 22, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { size: 7 } },
    scales: { y: { range: (_, low, high) => [0, high > 0 ? high * 1.12 : 1] } },
    axes: [
      { ...axis, grid: { show: false }, size: 26, space: 70, incrs: [1, 5, 15, 30, 60, 120, 300, 600], values: (_, ticks, i, space, step) => ticks.map(s => clock(s * 1000).slice(0, step < 60 ? 8 : 5)) },
      { ...axis, grid: { stroke: GRID, width: 1 }, size: 62, space: 34, values: (_, ticks) => ticks.map(format) },
    ],
    series: [{}, ...series.map(({ colour }) => ({ stroke: colour, fill: fill(colour), width: 1.75, points: { show: false, filter: alone, size: 5, fill: colour } }))],
    hooks: { setCursor: [plot => onCursor(plot.cursor.idx)] },
  };
}

// Chart draws series of {name, colour, values} over times in seconds. Its legend
// gives the latest values, or those under the pointer.
export function Chart({ title, times, series, format, note, idle = "Nothing yet" }) {
  const place = useRef(), plot = useRef();
  const [cursor, setCursor] = useState(null);
  useLayoutEffect(() => {
    plot.current = new uPlot(options(series, format, place.current.clientWidth, setCursor), [[], ...series.map(() => [])], place.current);
    const resizing = new ResizeObserver(([{ contentRect }]) => plot.current.setSize({ width: contentRect.width, height: HEIGHT }));
    resizing.observe(place.current);
    return () => {
      resizing.disconnect();
      plot.current.destroy();
    };
  }, []);
  useLayoutEffect(() => { plot.current.setData([times, ...series.map(s => s.values)]); }, [times]);
  const legend = ({ name, colour, values }) => {
    const value = cursor == null ? values.findLast(v => v != null) : values[cursor];
    return html`<li><i style=${{ background: colour }}></i>${name} <b>${value == null ? "–" : format(value)}</b></li>`;
  };
  const blank = times.length < 2 ? "Collecting…" : !series.some(s => s.values.some(v => v > 0)) && idle;
  return html`<section class="card chart">
    <div class="card-head">
      <h2>${title} <span class="muted">${times[cursor] ? clock(times[cursor] * 1000) : note}</span></h2>
      <ul class="legend">${series.map(legend)}</ul>
    </div>
    <div class="plot ${blank ? "blank" : ""}" ref=${place} role="img" aria-label="Chart: ${title}" data-blank=${blank || null}></div>
  </section>`;
}
