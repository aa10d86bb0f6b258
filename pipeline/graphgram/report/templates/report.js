// The table of clusters, the list of a cluster's members, and the structures on the maps.
// Users' text reaches the page only through textContent.

const ROWS_AT_ONCE = 200;
const percent = (value) => `${(100 * value).toFixed(0)}%`;
const count = (value) => value.toLocaleString("en");
const COLUMNS = {
  cluster: ["Cluster", String],
  size: ["Size", count],
  tightness: ["Tightness", (value) => value.toFixed(2)],
  class: ["Most enriched class"],
  count: ["Of that class", count],
  share: ["Share", percent],
  enrichment: ["Enrichment", (value) => `${value.toFixed(1)}×`],
  p_value: ["Corrected p", (value) => (value >= 0.01 ? value.toFixed(2) : value.toExponential(0))],
  median: ["Median", String],
  iqr: ["Interquartile range", String],
  scaffold: ["Commonest scaffold"],
  scaffold_share: ["Have it", percent],
  distinctive: ["What sets it apart, against the whole collection"],
};
const ELEMENT_COLOURS = {N: "#2050d0", O: "#d02020", S: "#a08000", P: "#c06000", F: "#108050", Cl: "#108050", Br: "#a04010", I: "#8020a0"};

function add(parent, tag, text) {
  const element = parent.appendChild(document.createElement(tag));
  if (text !== undefined) element.textContent = text;
  return element;
}

function addShape(parent, tag, attributes) {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return shape;
}

// A sketch has the nodes' points, the edges as two ends and an order, and each node's label or colour.
function addSketch(parent, {points, edges, labels, colours}) {
  const svg = addShape(parent, "svg", {viewBox: "0 0 200 150"});
  let path = "";
  for (let edge = 0; edge < edges.length; edge += 3) {
    const [first, second, order] = edges.slice(edge, edge + 3);
    const [x, y] = points.slice(2 * first);
    const [dx, dy] = [points[2 * second] - x, points[2 * second + 1] - y];
    for (let line = 0; line < order; line++) {
      const shift = 0.18 * (line - (order - 1) / 2);
      path += `M${x - shift * dy} ${y + shift * dx}l${dx} ${dy}`;
    }
  }
  addShape(svg, "path", {d: path, stroke: colours ? "#888" : "#222"});
  (colours ?? []).forEach((style, node) => {
    addShape(svg, "circle", {cx: points[2 * node], cy: points[2 * node + 1], r: 3, fill: PALETTE[style]});
  });
  for (const [node, label] of Object.entries(labels ?? {})) {
    const fill = ELEMENT_COLOURS[label.match(/[A-Z][a-z]?/)?.[0]] ?? "#222";
    addShape(svg, "text", {x: points[2 * node], y: points[2 * node + 1], fill}).textContent = label;
  }
}

function addGraph(parent, position, withCluster) {
  const [id, className, cluster, smiles, sketch] = EXPLORER.graphs[position];
  const figure = add(parent, "figure");
  if (sketch) addSketch(figure, sketch);
  const caption = add(figure, "figcaption");
  add(caption, "b", id);
  if (className !== null) add(caption, "div", `${EXPLORER.columns.includes("median") ? "target" : "class"} ${className}`);
  if (withCluster) add(caption, "div", `cluster ${cluster}`);
  if (smiles) add(caption, "code", smiles);
}

const table = document.getElementById("clusters");
const search = document.getElementById("search");
const more = document.getElementById("more");
const view = {column: null, isFalling: false, shown: ROWS_AT_ONCE, opened: null};

function matches(row, words) {
  if (String(row[0]) === words) return true;
  const ofMembers = row.at(-1).flatMap((position) => [0, 3].map((field) => EXPLORER.graphs[position][field]));
  return [...row, ...ofMembers].some((cell) => typeof cell === "string" && cell.toLowerCase().includes(words));
}

function compareRows(a, b) {
  const [first, second] = [a[view.column], b[view.column]];
  if (first === null || second === null) return (first === null) - (second === null);
  return ((first > second) - (first < second)) * (view.isFalling ? -1 : 1);
}

function showRows() {
  const words = search.value.trim().toLowerCase();
  const rows = EXPLORER.rows.filter((row) => !words || matches(row, words));
  if (view.column !== null) rows.sort(compareRows);
  table.tBodies[0].replaceChildren();
  for (const row of rows.slice(0, view.shown)) {
    const line = add(table.tBodies[0], "tr");
    line.tabIndex = 0;
    line.classList.toggle("opened", row === view.opened);
    line.onclick = () => showMembers(row, line);
    line.onkeydown = (event) => event.key === "Enter" && showMembers(row, line);
    EXPLORER.columns.forEach((name, column) => {
      const format = COLUMNS[name][1];
      const text = name === "scaffold" && row[column] === "" ? "no rings" : row[column];
      add(line, "td", text === null ? "" : (format ?? String)(text)).className = format ? "number" : name;
    });
  }
  more.hidden = rows.length <= view.shown;
  document.getElementById("matches").textContent = words ? `${count(rows.length)} found` : "";
}

function showMembers(row, line) {
  view.opened = row;
  for (const other of table.tBodies[0].rows) other.classList.toggle("opened", other === line);
  const panel = document.getElementById("members");
  const [cluster, size, members] = [row[0], row[1], row.at(-1)];
  const which = members.length < size ? `${count(members.length)} of its ${count(size)} members` : `${count(size)} member${size > 1 ? "s" : ""}`;
  panel.replaceChildren();
  add(panel, "h3", `Cluster ${cluster}: ${which}`);
  const grid = add(panel, "div");
  const isDrawn = (position) => Boolean(EXPLORER.graphs[position][4]);
  for (const position of [...members].sort((a, b) => isDrawn(b) - isDrawn(a))) addGraph(grid, position, false);
}

EXPLORER.columns.forEach((name, column) => {
  const heading = add(table.tHead.rows[0], "th");
  heading.className = COLUMNS[name][1] ? "number" : "";
  add(heading, "button", COLUMNS[name][0]).onclick = () => {
    const startsFalling = Boolean(COLUMNS[name][1]) && !["cluster", "p_value"].includes(name);
    view.isFalling = view.column === column ? !view.isFalling : startsFalling;
    view.column = column;
    for (const other of table.tHead.rows[0].cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", view.isFalling ? "descending" : "ascending");
    showRows();
  };
});
search.oninput = showRows;
more.onclick = () => {
  view.shown += 5 * ROWS_AT_ONCE;
  showRows();
};
showRows();
table.tBodies[0].rows[0]?.click();

const tooltip = document.getElementById("tooltip");
for (const [name, figure] of Object.entries(FIGURES)) {
  Plotly.newPlot(name, figure.data, figure.layout, {displayModeBar: false, responsive: true});
  if (!name.startsWith("map-")) continue;
  const plot = document.getElementById(name);
  plot.on("plotly_hover", ({points, event}) => {
    tooltip.replaceChildren();
    addGraph(tooltip, points[0].customdata, true);
    tooltip.hidden = false;
    tooltip.style.left = `${Math.min(event.clientX + 16, innerWidth - tooltip.offsetWidth)}px`;
    tooltip.style.top = `${Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight)}px`;
  });
  plot.on("plotly_unhover", () => (tooltip.hidden = true));
}
