// Saves the file that a click has just asked for. See listing.csv_button.
let saved;

export default function ({ data }) {
  if (data.click === saved) return;
  saved = data.click;
  const href = URL.createObjectURL(new Blob([data.text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: data.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
