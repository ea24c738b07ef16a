{% include "find.js" %}

// Draws a row of an audit.
const SIDES = { old: "Old model", new: "New model" }, MOST_BARS = 25, ROWS_FILE = "rows.csv";

function table(head, lines) {
  const line = (tag, cells) => element("tr", "", ...cells.map(cell => element(tag, "", cell)));
  const body = element("tbody", "", ...lines.map(cells => line("td", cells)));
  return element("table", "wrapping", element("thead", "", line("th", head)), body);
}

function decisions({ at, block }) {
  const sides = Object.entries(SIDES).map(([side, name]) => {
    const score = block[`${side}_score`][at];
    const made = block[`${side}_decision`][at];
    const decision = score && `: ${made ? `${made}, with ` : ""}a score of ${score}`;
    const reasons = block[`${side}_reasons`].map(rank => rank[at]).filter(n => n >= 0);
    const list = element("ol", "", ...reasons.map(n => element("li", "", data.reasons[n])));
    return element("div", "", element("strong", "", name), decision, list);
  });
  return element("div", "sides", ...sides);
}

function chart(detail, at) {
  const lines = data.reasons
    .map((name, n) => ({ name, old: detail.old[n][at], new: detail.new[n][at] }))
    .map(line => ({ ...line, size: Math.max(Math.abs(line.old), Math.abs(line.new)) }))
    .filter(line => line.size > 0).sort((a, b) => b.size - a.size);
  const shown = lines.slice(0, MOST_BARS).sort((a, b) => b.old - a.old || b.new - a.new);
  const ends = shown.flatMap(line => [line.old, line.new]);
  const low = Math.min(0, ...ends), span = Math.max(0, ...ends) - low;
  const digits = Math.min(20, Math.max(0, Math.floor(-Math.log10(detail.step[at]))));
  const drawn = element("div", "chart");
  for (const line of shown) {
    const bars = element("div", "bars"), numbers = element("div", "numbers");
    bars.style.setProperty("--zero", `${-100 * low / span}%`);
    for (const side in SIDES) {
      const bar = element("div", `bar ${side}`), value = line[side] * detail.step[at];
      bar.style.marginLeft = `${100 * (Math.min(0, line[side]) - low) / span}%`;
      bar.style.width = `${100 * Math.abs(line[side]) / span}%`;
      bars.append(bar);
      numbers.append(element("div", "", (value > 0 ? "+" : "") + value.toFixed(digits)));
    }
    drawn.append(element("div", "name", line.name), bars, numbers);
  }
  const key = Object.entries(SIDES).map(([side, name]) => element("span", `key ${side}`, name));
  const left = lines.length - shown.length;
  const caption = "Bars to the right push towards the adverse outcome."
    + (left ? ` The ${left} smallest contributions are left out.` : "");
  return element("div", "", element("p", "", ...key), drawn, element("p", "faint", caption));
}

async function card(row) {
  const made = element("section", "card", element("h3", "", `Row ${row.id}`), decisions(row));
  const holds = { True: "would approve it too", False: "would not" }[row.block.advice[row.at]];
  if (holds) {
    const advice = `With its reasons at typical values the old model would approve this row, and the new one ${holds}.`;
    made.append(element("p", "", advice));
  }
  const block = data.details[Math.floor(row.place / data.size)], at = row.place % data.size;
  if (!block) {
    made.append(element("p", "faint", "The page has no room for this row's values and contributions."));
    return made;
  }
  const detail = await inflate(block);
  const values = data.columns.map((name, n) => [name, detail.values[n][at] || "(missing)"]);
  const panels = [chart(detail, at), ...(values.length ? [table(["Column", "Value"], values)] : [])];
  made.append(element("div", "panels", ...panels));
  return made;
}
