
// There is a map for each shape of screen. Each is one stop for the Tab key, and the arrow keys move within it.
const maps = [...document.querySelectorAll("#map svg")].map((svg) => [...svg.querySelectorAll("text")]);
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const numberOf = (label) => Number(label.dataset.number);

function markOnMap(number, near) {
  for (const labels of maps) {
    const stop = labels.find((label) => numberOf(label) === number) ?? labels[0];
    for (const label of labels) {
      label.setAttribute("aria-selected", numberOf(label) === number);
      label.classList.toggle("near", near.includes(numberOf(label)));
      label.tabIndex = label === stop ? 0 : -1;
    }
  }
}

// Left and right follow the order of reading, so that every word can be reached.
function step(labels, from, [right, down]) {
  const [x, y] = ["x", "y"].map((axis) => (label) => label.getAttribute(axis) - from.getAttribute(axis));
  if (right) {
    const inOrder = [...labels].sort((a, b) => y(a) - y(b) || x(a) - x(b));
    return inOrder[inOrder.indexOf(from) + right];
  }
  const distance = (label) => Math.hypot(x(label), y(label));
  return labels.filter((label) => y(label) * down > 0).sort((a, b) => distance(a) - distance(b))[0];
}

for (const labels of maps) {
  for (const label of labels) {
    label.onclick = () => choose(numberOf(label));
    label.onkeydown = (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (!(event.key in ARROWS || event.key === "Enter" || event.key === " ")) return;
      event.preventDefault();
      const next = (event.key in ARROWS && step(labels, label, ARROWS[event.key])) || label;
      choose(numberOf(next));
      next.focus();
    };
  }
}

// The very commonest words have the least telling neighbours.
choose(Math.min(100, words.length >> 1));
