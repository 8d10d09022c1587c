// Tells the app whether the sidebar is closed, as it is on a phone. See sidebar.py.
export default function ({ data, setStateValue }) {
  let told = data.closed;
  const look = () => {
    const closed = document.querySelector('[data-testid="stSidebar"]')?.dataset.collapsed === "true";
    if (closed !== told) setStateValue("closed", (told = closed));
  };
  const observer = new MutationObserver(look);
  observer.observe(document.body, { subtree: true, childList: true, attributeFilter: ["data-collapsed"] });
  look();
  return () => observer.disconnect();
}
