// Keeps the copy of browser_store.py in localStorage, as a line with its revision and then its text.

const ITEM = "recsys-profiles";
const LONGEST_REVISION = 100;
const REFUSED =
  "This browser will not keep your latest ratings, so they last only until you leave. " +
  "To save them, choose Profiles, then Export as CSV.";

function read() {
  let item = "";
  try {
    item = localStorage.getItem(ITEM) ?? "";
  } catch {} // Storage is switched off, which the first write reports.
  const end = item.slice(0, LONGEST_REVISION).indexOf("\n") + 1;
  return { revision: item.slice(0, end).trim(), text: item.slice(end) };
}

export default function ({ parentElement, data, setTriggerValue }) {
  const warning = parentElement.querySelector("p") ?? parentElement.appendChild(document.createElement("p"));
  Object.assign(warning, { className: "not-kept", role: "alert" });

  function sync() {
    const kept = read();
    // A session may write only over the copy that it started from, or over its own.
    if (kept.revision !== data.base && !kept.revision.startsWith(data.writer)) {
      setTriggerValue("kept", { writer: data.writer, ...kept });
    } else if (data.text && kept.revision !== data.revision) {
      try {
        localStorage.setItem(ITEM, `${data.revision}\n${data.text}`);
        warning.textContent = "";
      } catch {
        if (!warning.textContent) warning.textContent = REFUSED;
      }
    }
  }
  sync();
  whileAtRest(parentElement, sync);
  window.onstorage = () => parentElement.isConnected && sync();
}
