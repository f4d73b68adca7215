const REFRESH_MS = 5000;
const TIMEOUT_MS = 8000;
const COLOURS = ["#3b6fd4", "#e58a2b", "#2f9e77", "#d1495b", "#8a63c7", "#39aecb", "#c9a825", "#e07bb0", "#7d9a35",
  "#96664a", "#24507f", "#8b95a5", "#a3306f", "#9fc5f0"];
const RISK_COLOURS = ["#c3d0e0", "#8fadd1", "#e9c46a", "#e58a2b", "#c23b32"];

const byId = (id) => document.getElementById(id);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const number = (value) => value.toLocaleString();
const compact = (value) => value.toLocaleString(undefined, { notation: "compact" });
const percent = (share) => `${+(share * 100).toFixed(1)}%`;
const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function tickStep(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, highest / 4)));
  return [1, 2, 5, 10].find((factor) => factor * power * 4 >= highest) * power;
}

// Stacked bars, one for each window. With `shares`, every bar is scaled to the full height.
function chart(section, title, starts, series, { shares = false, note = "" } = {}) {
  const width = section.clientWidth - 32, height = 210, left = 44, top = 8, bottom = height - 20;
  const totals = starts.map((_, at) => sum(series.map(({ values }) => values[at])));
  const step = shares ? 0.25 : tickStep(Math.max(...totals));
  const ticks = shares ? 4 : Math.max(1, Math.ceil(Math.max(...totals) / step));
  const scale = (bottom - top) / (ticks * step), slot = (width - left) / starts.length;
  const picture = svg("svg", { width, height, role: "img", "aria-label": title });
  for (let tick = 0; tick <= ticks; tick++) {
    const y = bottom - tick * step * scale;
    picture.append(svg("line", { x1: left, x2: width, y1: y, y2: y }),
      svg("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, (shares ? percent : compact)(tick * step)));
  }
  starts.forEach((start, at) => {
    const x = left + at * slot;
    if (at % Math.ceil(80 / slot) === 0 && x < width - 55) picture.append(svg("text", { x, y: height - 4 }, clock(start)));
    let y = bottom;
    for (const { name, colour, values } of series.filter(({ values }) => values[at])) {
      const size = (shares ? values[at] / totals[at] : values[at]) * scale;
      y -= size;
      picture.append(svg("rect", { x, y, width: slot * 0.85, height: size, fill: colour },
        svg("title", {}, `${clock(start)} ${name}: ${number(values[at])}`)));
    }
  });
  const legend = series.map(({ name, colour, values }) => {
    const swatch = html("i", {});
    swatch.style.background = colour;
    return html("li", {}, swatch, name, html("span", {}, `(${number(sum(values))})`));
  });
  section.replaceChildren(html("h2", {}, title), picture, html("ul", { class: "legend" }, ...legend), html("p", {}, note));
}

function driftCell({ state, samples, since, until, shifts }, needs) {
  if (state === "collecting") {
    return html("td", { class: state },
      `Collecting: ${samples} of ${needs.samples} samples, each of ${needs.minutes} minutes and ${needs.events} events`);
  }
  const lines = shifts.map(({ kind, name, baseline, recent }) => html("div", {},
    `${kind === "risk" ? `Risk of ${percent(Number(name))} or more` : name}: from ${percent(baseline)} to ${percent(recent)} of events`));
  const verdict = html("b", {}, state === "steady" ? "Steady" : "Drifting");
  return html("td", { class: state }, verdict, ` ${clock(since)} to ${clock(until)}`, ...lines);
}

function draw(stats) {
  const all = Object.entries(stats.sources), picker = byId("source"), starts = stats.window_starts;
  for (const [name] of all) {
    if (![...picker.options].some((option) => option.value === name)) picker.append(html("option", {}, name));
  }
  const isChosen = (name) => !picker.value || name === picker.value;
  byId("sources").replaceChildren(...all.filter(([name]) => isChosen(name)).map(([name, source]) => html("tr", {}, html("td", {}, name),
    ...[source.events, sum(Object.values(source.entities)), source.doubts, source.released_or_replayed]
      .map((count) => html("td", { class: "number" }, number(count))),
    driftCell(source.drift, stats.drift_needs))));

  const chosen = all.filter(([name]) => isChosen(name)).map(([, source]) => source);
  const added = (pick) => starts.map((_, at) => sum(chosen.map(({ windows }) => pick(windows[at]) ?? 0)));
  const coloured = (series) => series.map((one, at) => ({ ...one, colour: COLOURS[at % COLOURS.length] }));
  const per = stats.window_seconds === 60 ? "per minute" : `per ${stats.window_seconds / 60} minutes`;
  const labels = [...new Set(all.flatMap(([, source]) => Object.keys(source.entities)))].sort();
  const edges = stats.risk_edges.map(percent);
  const bands = [`under ${edges[0]}`, ...edges.map((edge, at) => (edges[at + 1] ? `${edge} to ${edges[at + 1]}` : `${edge} or more`))];
  const late = number(sum(chosen.map((source) => source.released_or_replayed)));
  const note = "Risk is the estimated chance that personal data is still readable in an event after masking. " +
    `Released or replayed events (${late}) are left out here: they come in bursts, and a review has settled most.`;

  chart(byId("events"), `Events ${per}, by source topic`, starts,
    coloured(all.map(([name, { windows }]) => ({ name, values: windows.map(({ events }) => events) })))
      .filter(({ name }) => isChosen(name)));
  chart(byId("entities"), `Entities ${per}, by label`, starts,
    coloured(labels.map((name) => ({ name, values: added(({ entities }) => entities[name]) })))
      .filter(({ values }) => sum(values)));
  chart(byId("risk"), "Share of events published at once, by risk", starts,
    bands.map((name, at) => ({ name, colour: RISK_COLOURS[at], values: added(({ risk_bands }) => risk_bands[at]) })),
    { shares: true, note });

  if (stats.foreign) return `Records without Maskwire's headers, which are not counted: ${number(stats.foreign)}.`;
  return all.length ? "" : "No events in the last 24 hours.";
}

let latestRequest = 0;
async function refresh() {
  const request = ++latestRequest;
  let stats, notice;
  try {
    const response = await fetch(`api/stats?minutes=${byId("span").value}`, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) stats = await response.json();
    else notice = await response.text();
  } catch {
    notice = "The service does not answer, so these figures may be old.";
  }
  if (request !== latestRequest) return;
  byId("notice").textContent = stats ? draw(stats) : notice;
  document.body.classList.toggle("stale", !stats);
  if (stats) byId("updated").textContent = `Updated ${new Date().toLocaleTimeString()}`;
}

addEventListener("change", refresh);
addEventListener("resize", refresh);
(async function repeat() {
  await refresh();
  setTimeout(repeat, REFRESH_MS);
})();
