// Search, filters and copying. The pages can be read without it. Text only ever goes into textContent.
"use strict";

const MOST_RESULTS = 12;
const root = document.body.dataset.root;
const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

function element(tag, text, properties) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// Returns the entries that contain every word. Those whose name is a word come first, then those whose name contains one.
function matches(entries, words) {
  const closeness = (name, word) => (name === word ? 4 : name.startsWith(word) ? 2 : Number(name.includes(word)));
  return entries
    .filter((entry) => words.every((word) => entry.text.includes(word)))
    .map((entry) => [words.reduce((sum, word) => sum + closeness(entry.name, word), 0), entry])
    .sort(([one], [other]) => other - one)
    .map(([, entry]) => entry);
}

function setUpSearch(input, panel) {
  const [list, status] = panel.children;
  let entries, script;
  let chosen = 0;

  // The index grows with the platform, so it is loaded only when someone searches.
  function load() {
    script ??= document.head.appendChild(element("script", "", { src: `${root}assets/index.js` }));
    script.onload = () => {
      entries = window.gpuplaneIndex.map(([name, kind, address, detail]) => ({
        name, kind, address, detail, text: `${name} ${kind} ${detail}`.toLowerCase(),
      }));
      if (document.activeElement === input) show();
    };
    script.onerror = () => {
      status.textContent = "The index could not be loaded.";
      script = undefined;
    };
  }

  function open(isOpen) {
    panel.hidden = !isOpen;
    input.setAttribute("aria-expanded", isOpen);
    if (!isOpen) input.removeAttribute("aria-activedescendant");
  }

  function choose(index) {
    const options = [...list.children];
    chosen = (index + options.length) % options.length;
    options.forEach((option, place) => option.setAttribute("aria-selected", place === chosen));
    input.setAttribute("aria-activedescendant", options[chosen]?.id ?? "");
    options[chosen]?.scrollIntoView({ block: "nearest" });
  }

  function option(entry, index) {
    const link = element("a", "", { href: root + entry.address, id: `result-${index}`, tabIndex: -1 });
    link.setAttribute("role", "option");
    link.append(element("b", entry.name), element("span", entry.kind, { className: "badge" }));
    link.append(element("small", entry.detail));
    return link;
  }

  function show() {
    const words = wordsOf(input.value);
    open(words.length > 0);
    if (!entries || !words.length) return;
    const found = matches(entries, words);
    list.replaceChildren(...found.slice(0, MOST_RESULTS).map(option));
    status.textContent = found.length ? `${list.children.length} of ${found.length}` : "Nothing matches.";
    choose(0);
  }

  input.addEventListener("focus", () => (entries ? show() : load()));
  input.addEventListener("input", show);
  input.addEventListener("blur", () => open(false));
  // Keeps the focus in the field, so that the panel is still there when the click lands.
  panel.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("click", () => open(false));
  input.addEventListener("keydown", (event) => {
    const action = {
      ArrowDown: () => choose(chosen + 1),
      ArrowUp: () => choose(chosen - 1),
      Enter: () => list.children[chosen]?.click(),
      Escape: () => open(false),
    }[event.key];
    if (action && !panel.hidden) {
      event.preventDefault();
      action();
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.ctrlKey && !event.metaKey && !event.target.matches("input")) {
      event.preventDefault();
      input.select();
      input.focus();
    }
  });
}

function setUpFilter(input) {
  const rows = [...document.getElementById(input.dataset.filter).tBodies[0].rows];
  const textOf = (row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
  let texts;
  input.addEventListener("input", () => {
    const words = wordsOf(input.value);
    texts ??= rows.map(textOf);
    rows.forEach((row, index) => (row.hidden = !words.every((word) => texts[index].includes(word))));
    const shown = rows.filter((row) => !row.hidden).length;
    input.nextElementSibling.textContent = words.length ? `${shown} of ${rows.length}` : "";
  });
}

function setUpCopy(button) {
  button.addEventListener("click", async () => {
    const code = button.nextElementSibling;
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
}

setUpSearch(document.getElementById("search"), document.getElementById("found"));
document.querySelectorAll("[data-filter]").forEach(setUpFilter);
document.querySelectorAll("[data-copy]").forEach(setUpCopy);
document.querySelectorAll("[data-scripted]").forEach((each) => (each.hidden = false));
