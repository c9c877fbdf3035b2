// Corpus text enters the page through `textContent` and `value` only, so it is never read as markup.
const { words, entries } = JSON.parse(document.getElementById("data").textContent);
const byWord = new Map(entries.toReversed().map((entry) => [words[entry[0]], entry]));
const input = document.getElementById("word");
const labels = [...document.querySelectorAll("#map text")];

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

function neighborItem(id, score) {
  const button = element("button", "");
  button.append(element("bdi", words[id]), element("span", (score / 100).toFixed(2)));
  button.style.setProperty("--score", `${Math.max(score, 0)}%`);
  button.onclick = () => choose(id);
  const item = element("li", "");
  item.append(button);
  return item;
}

function show() {
  const typed = input.value.trim();
  const entry = byWord.get(typed) ?? byWord.get(typed.normalize("NFKC").toLowerCase());
  const [id, count, near = [], scores] = entry ?? [];
  document.getElementById("answer").textContent = entry
    ? `Count: ${count.toLocaleString("en")}. Nearest by cosine:`
    : `This page holds the ${entries.length.toLocaleString("en")} most frequent words. ` +
      "For any other, run “wordvec similar WORD”.";
  document.getElementById("neighbors").replaceChildren(...near.map((other, at) => neighborItem(other, scores[at])));
  for (const label of labels) {
    label.classList.toggle("chosen", Number(label.dataset.id) === id);
    label.classList.toggle("near", near.includes(Number(label.dataset.id)));
  }
}

function choose(id) {
  input.value = words[id];
  show();
}

document.getElementById("known").append(...entries.map(([id]) => new Option("", words[id])));
input.oninput = show;
for (const label of labels) label.onclick = () => choose(label.dataset.id);
// The very commonest words have the least telling neighbours.
choose(entries[Math.min(100, entries.length >> 1)][0]);
