// Streamlit makes a history entry of every change to the address. Only a change of page should be one,
// so that Back returns to the page before, as it was left.
history.pushState = (state, unused, url) => {
  const samePage = new URL(url, location.href).pathname === location.pathname;
  History.prototype[samePage ? "replaceState" : "pushState"].call(history, state, unused, url);
};
