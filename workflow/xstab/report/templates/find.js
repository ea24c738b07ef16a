// Finds a row by its id, which the page's own `card` then draws. The page also names the
// `ROWS_FILE` that has them all. The user's text is only ever set as textContent.
const data = JSON.parse(document.getElementById("row-data").textContent);
const form = document.getElementById("find"), field = document.getElementById("row-id");
const found = document.getElementById("found");
const MOST_MATCHES = 10;

function inflate(block) {
  const bytes = Uint8Array.from(atob(block), letter => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

let index;
async function allRows() {
  const blocks = await (index ??= Promise.all(data.index.map(inflate)));
  return blocks.flatMap(block => block.id.map((id, at) => ({ id, at, block })))
    .map((row, place) => ({ ...row, place }));
}

function link(id) {
  const button = element("button", "link", id);
  button.type = "button";
  button.dataset.id = id;
  return button;
}

async function find(id) {
  const rows = await allRows(), plain = id.trim().toLowerCase();
  let matches = rows.filter(row => row.id === id);
  if (!matches.length) matches = rows.filter(row => row.id.trim().toLowerCase() === plain);
  const parts = await Promise.all(matches.slice(0, MOST_MATCHES).map(card));
  if (matches.length > 1) {
    parts.unshift(element("p", "", `${matches.length} rows have this id, and ${parts.length} are shown.`));
  }
  if (!matches.length) {
    const near = rows.filter(row => row.id.toLowerCase().includes(plain)).slice(0, MOST_MATCHES);
    const where = rows.length < data.rows ? ` on this page. It may be in ${ROWS_FILE}.` : ".";
    const links = near.flatMap(row => [" ", link(row.id)]);
    parts.push(element("p", "", `No row has this id${where}`, near.length ? " These contain it:" : "", ...links));
  }
  found.replaceChildren(...parts);
}

// A notebook's frame forbids forms, so the field and the button are listened to directly.
form.hidden = false;
form.querySelector("button").addEventListener("click", () => find(field.value));
field.addEventListener("keydown", event => event.key === "Enter" && find(field.value));
document.addEventListener("click", async ({ target }) => {
  if (target.dataset.id === undefined) return;
  await find(field.value = target.dataset.id);
  form.scrollIntoView();
});
