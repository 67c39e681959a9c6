// Small pieces of a page. All text enters the document as text nodes, never as markup.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(child => child || child === 0));
  return node;
}

// Leaves an unchanged part alone, so that polling does not undo a selection or swallow a click.
export function fill(parent, ...children) {
  const fresh = element("div", {}, ...children).childNodes;
  const old = parent.childNodes;
  if (fresh.length !== old.length || [...fresh].some((node, index) => !node.isEqualNode(old[index]))) {
    parent.replaceChildren(...fresh);
  }
}

// Each column is a title, a class, and a function that gives a row's cell.
export function table(columns, rows, whenEmpty) {
  if (!rows.length) return element("p", {className: "card empty"}, whenEmpty);
  const line = (tag, content) =>
    element("tr", {}, columns.map(column => element(tag, {className: column[1]}, content(column))));
  return element("div", {className: "card"}, element("table", {},
    element("thead", {}, line("th", column => column[0])),
    element("tbody", {}, rows.map(row => line("td", column => column[2](row))))));
}

export function figures(pairs) {
  return element("dl", {className: "card figures"}, pairs.filter(pair => pair[1]).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {title: value}, value))));
}

export const count = number => number.toLocaleString("en");

export function duration(seconds) {
  if (seconds < 1) return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${(seconds / 60).toFixed(1)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

export function moment(text) {
  const time = new Date(text);
  const isToday = time.toDateString() === new Date().toDateString();
  const parts = isToday ? {second: "2-digit"} : {month: "numeric", day: "numeric"};
  return time.toLocaleString([], {...parts, hour: "2-digit", minute: "2-digit", hourCycle: "h23"});
}
