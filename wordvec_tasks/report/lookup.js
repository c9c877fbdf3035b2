// Corpus text enters the page through `textContent` and `value` only, so it is never read as markup.
// lookup.py describes the data.
const data = JSON.parse(document.getElementById("data").textContent);
const { words } = data;
const numbers = new Map(words.map((word, number) => [word, number]));
const counts = data.counts.flatMap(([count, repeats]) => Array(repeats).fill(count));
const [lengths, neighbors, scores] = [data.lengths, data.neighbors, data.scores].map(unpack);
const input = document.getElementById("word");
const RARE = 10;
const SUGGESTIONS = 10;

function unpack(base64) {
  const text = atob(base64);
  return new DataView(new Uint8Array(text.length).map((_, at) => text.charCodeAt(at)).buffer);
}

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

const figure = (number) => number.toLocaleString("en");
const times = (count) => (count === 1 ? "once" : `${figure(count)} times`);

function nearest(number) {
  if (number === undefined || !lengths.byteLength) return [];
  let start = 0;
  for (let before = 0; before < number; before++) start += lengths.getUint8(before);
  return Array.from({ length: lengths.getUint8(number) }, (_, at) => ({
    number: neighbors.getUint16(2 * (start + at), true),
    score: scores.getInt8(start + at),
  }));
}

function neighborItem({ number, score }) {
  const button = element("button", "");
  const parts = [["bdi", words[number]], ["small", times(counts[number])], ["span", (score / 100).toFixed(2)]];
  button.append(...parts.map((part) => element(...part)));
  button.style.setProperty("--score", `${Math.max(score, 0)}%`);
  button.onclick = () => {
    choose(number);
    // The button is gone now, and the keyboard would be sent back to the top of the page.
    document.querySelector("#neighbors button")?.focus();
  };
  const item = element("li", "");
  item.append(button);
  return item;
}

function aboutKnown(number, near) {
  const seen = `Seen ${times(counts[number])}.`;
  if (!near.length) return `${seen} This page has no neighbours for it.`;
  return `${seen} ${counts[number] < RARE ? "It is rare, so its neighbours are unsure." : "Nearest by cosine:"}`;
}

// The page holds nothing about a word outside the vocabulary, so it can only say what is true of them all.
function aboutUnknown(typed) {
  if (!typed) return `This page knows ${figure(words.length)} words.`;
  if (typed === data.unk) return "This is no word. It stands for every token that has no id.";
  if ([...typed].length > data.longest) return "This page cannot look up so long a word. Run “wordvec similar WORD”.";
  if (/\s/.test(typed)) return "This phrase is not one word of the vocabulary. Look up its words one at a time.";
  const removed = data.removes_words ? " It may also be a stop word, or other text that the settings remove." : "";
  if (!data.unlisted) return `Absent: no token of the corpus is spelled like this.${removed}`;
  return (
    `${data.unlisted_with_id ? "Not on this page" : "Not in the vocabulary"}. It is absent from the corpus, or it is ` +
    `among the ${figure(data.unlisted)} left out, each seen at most ${times(data.unlisted_count)}.${removed} ` +
    "To find out, run “wordvec contexts WORD”."
  );
}

function show(number) {
  const near = nearest(number);
  document.getElementById("answer").textContent =
    number === undefined ? aboutUnknown(input.value.trim()) : aboutKnown(number, near);
  document.getElementById("neighbors").replaceChildren(...near.map(neighborItem));
  markOnMap(number, near.map((neighbor) => neighbor.number));
}

function choose(number) {
  input.value = words[number];
  show(number);
}

input.oninput = () => {
  const typed = input.value.trim();
  const plain = typed.normalize("NFKC").replaceAll("’", "'").replace(/\s+/g, "_");
  const spelling = data.lowercase ? plain.toLowerCase() : plain;
  const starting = spelling ? words.filter((word) => word.startsWith(spelling)).slice(0, SUGGESTIONS) : [];
  document.getElementById("known").replaceChildren(...starting.map((word) => new Option("", word)));
  show(numbers.get(typed) ?? numbers.get(spelling));
};
