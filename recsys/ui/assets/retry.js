// Put in front of a component's script. Streamlit drops what is sent while it has no connection.

const RETRY_MILLISECONDS = 1500;
const AT_REST = '[data-test-connection-state="CONNECTED"][data-test-script-state="notRunning"]';

// Calls `retry` now and then while the element is on the page, but never interrupts a rerun.
function whileAtRest(element, retry) {
  clearInterval(element.retrying);
  element.retrying = setInterval(() => {
    if (!element.isConnected) clearInterval(element.retrying);
    else if (document.querySelector(AT_REST)) retry();
  }, RETRY_MILLISECONDS);
}

