// Draws the cards of cards.py. Every text goes in as a text node, never as markup.

const SIDES = {
  wide: "Wide: what it memorised",
  deep: "Deep: what it generalised",
  fit: "Adjusted afterwards",
  slider: "Your sliders",
};
// For each list's key: the open cards, and the opinions that Python has yet to hear. They outlive the session.
const memories = (window.filmMemories ??= new Map());

function make(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

function styled(node, properties) {
  for (const [name, value] of Object.entries(properties)) node.style.setProperty(name, value);
  return node;
}

function button(className, text, onclick) {
  return Object.assign(make("button", className, text), { type: "button", onclick });
}

function artwork(card) {
  if (card.poster) return Object.assign(make("img", "film-art"), { src: card.poster, alt: "" });
  const tile = make("div", `film-art film-tile motif-${card.motif}`);
  const longestWord = Math.max(...card.title.split(" ").map((word) => word.length));
  const [initial = ""] = card.title.replace(/^(The|An?) /, "");
  Object.assign(tile.dataset, { title: card.title, year: card.year ?? "", initial });
  tile.ariaHidden = true;
  return styled(tile, { "--hue": card.hue, "--letters": Math.max(9, longestWord, card.title.length / 2.6) });
}

function predicted(stars) {
  const gauge = styled(make("span", "film-gauge"), { "--filled": `${stars * 20}%` });
  return make("span", "film-stars", make("small", "", "predicted"), gauge, make("b", "", stars.toFixed(1)));
}

// A waterfall: each bar starts where the one above ends, so the last one ends at the score.
function chart(card) {
  const ends = [0];
  for (const part of card.parts) ends.push(ends.at(-1) + part.value);
  const low = Math.min(...ends);
  const span = Math.max(...ends) - low || 1;
  const signed = (value) => (value < -0.005 ? "−" : "+") + Math.abs(value).toFixed(2);
  const row = (className, label, from, value) => {
    const left = `${((Math.min(from, from + value) - low) / span) * 100}%`;
    const bar = styled(make("i", value < 0 ? "lowers" : ""), { left, width: `${(Math.abs(value) / span) * 100}%` });
    const track = styled(make("span", "why-track", bar), { "--zero": `${(-low / span) * 100}%` });
    return make("div", className, make("span", "", label), track, make("span", "why-value", signed(value)));
  };
  const rows = card.parts.flatMap((part, place) => [
    part.side !== card.parts[place - 1]?.side && part.side in SIDES && make("div", `why-side ${part.side}`, SIDES[part.side]),
    row(`why-row why-part ${part.side}`, part.label, ends[place], part.value),
  ]);
  const note = "The parts add up to the score, which sets the order. It is not a number of stars.";
  return make("div", "why", ...rows, row("why-row why-total", "Score", 0, card.score), make("p", "why-note", note));
}

function rater(card, tell) {
  const stars = make("span", "rate-stars");
  const [said, saved] = card.said ?? [];
  let given = saved;
  const fill = (value) => {
    stars.classList.toggle("trying", value !== given); // Stars under the pointer must not look like a rating.
    return styled(stars, { "--filled": `${(value ?? 0) * 20}%` });
  };
  for (let half = 1; half <= 10; half++) {
    const choice = button("", "", () => (fill((given = half / 2)), tell(card, "rated", given)));
    choice.ariaLabel = choice.title = `${half / 2} star${half === 2 ? "" : "s"}`;
    choice.onpointerenter = choice.onfocus = () => fill(half / 2);
    choice.onpointerleave = choice.onblur = () => fill(given);
    stars.append(choice);
  }
  // By the second click of a double click, another film may have moved under the pointer.
  const pill = (text, opinion) => button("rate-option", text, (click) => click.detail < 2 && tell(card, opinion));
  const option = (text, opinion) => {
    const chosen = said === opinion;
    const node = pill(text, chosen ? "forget" : opinion);
    node.ariaPressed = chosen;
    return node;
  };
  const unseen = !said || said === "to watch";
  const last = unseen ? option("Watchlist", "to watch") : pill("Remove", "forget");
  const seen = !saved && option("Seen it", "seen"); // Stars say so already, and this would erase them.
  const options = make("span", "rate-options", seen, option("Not for me", "not for me"), last);
  const node = make("div", "rate", fill(given), options);
  return Object.assign(node, { role: "group", ariaLabel: `Your opinion of ${card.title}` });
}

function heading(card) {
  const badge = card.badge && make("span", `film-badge ${card.badge.tone}`, card.badge.text);
  const year = card.year && make("span", "film-year", String(card.year));
  return make("div", "film-heading", make("span", "film-title", card.title), " ", year, " ", badge);
}

function more(card, tell) {
  return button("film-more", "More like this", () => tell(card, "like"));
}

function tile(card, tell, asks) {
  const body = make("div", "film-body", heading(card), asks && rater(card, tell));
  (body.querySelector(".rate-options") ?? body).append(more(card, tell));
  return make("li", "film", artwork(card), body);
}

function row(card, tell, asks, open) {
  const links = Object.entries(card.links).map(([site, href]) =>
    Object.assign(make("a", "", site), { href, target: "_blank", rel: "noopener noreferrer" }),
  );
  const why = card.parts && button("film-why", "Why this film?", () => show(!open.has(card.id)));
  const body = make(
    "div",
    "film-body",
    make("div", "film-top", heading(card), card.stars && predicted(card.stars)),
    make("div", "film-genres", card.genres.join(" · ")),
    card.reasons && make("ul", "film-reasons", ...card.reasons.map((reason) => make("li", "", reason))),
    make("div", "film-foot", why, more(card, tell), ...links, asks && rater(card, tell)),
  );
  const node = make("li", "film", make("div", "film-side", artwork(card), make("span", "film-rank", String(card.rank))), body);
  node.classList.toggle("film-hit", Boolean(card.hit));
  function show(opened) {
    open[opened ? "add" : "delete"](card.id);
    why.ariaExpanded = opened;
    node.querySelector(".why")?.remove();
    if (opened) node.append(chart(card));
  }
  if (why) show(open.has(card.id));
  return node;
}

export default function ({ parentElement, data, setTriggerValue }) {
  if (!memories.has(data.key)) memories.set(data.key, { open: new Set(), unheard: [], count: 0 });
  const memory = memories.get(data.key);
  const list = parentElement.querySelector(".films") ?? parentElement.appendChild(make("ol", ""));
  const send = () => memory.unheard.length && setTriggerValue("opinions", [...memory.unheard]);
  const waits = (id) => memory.unheard.some((event) => event.movie === id && event.opinion !== "like");
  const mark = () => [...list.children].forEach((node) => node.classList.toggle("film-unsaved", waits(node.dataset.movie)));
  memory.unheard = memory.unheard.filter((event) => event.number > data.heard);
  memory.tell = (card, opinion, stars) => {
    memory.count = Math.max(memory.count, data.heard) + 1;
    memory.unheard.push({ number: memory.count, movie: card.id, opinion, stars });
    mark();
    send();
  };
  const tell = (...opinion) => memory.tell(...opinion);
  whileAtRest(parentElement, send);

  // A card that has not changed keeps its node, and with it the keyboard's focus and a click in progress.
  // One that Python has answered for is drawn again, so that it never shows stars that were not saved.
  const answered = (node) => node.classList.contains("film-unsaved") && !waits(node.dataset.movie);
  const kept = new Map([...list.children].filter((node) => !answered(node)).map((node) => [node.drawnFrom, node]));
  const nodes = data.cards.map((card) => {
    const drawnFrom = JSON.stringify([card, data.asks]);
    const node = kept.get(drawnFrom) ?? (data.shape === "tiles" ? tile : row)(card, tell, data.asks, memory.open);
    node.dataset.movie = card.id;
    return Object.assign(node, { drawnFrom });
  });
  list.className = `films films-${data.shape}`;
  for (const node of [...list.children]) if (!nodes.includes(node)) node.remove();
  nodes.forEach((node, place) => list.children[place] === node || list.insertBefore(node, list.children[place] ?? null));
  mark();
}
