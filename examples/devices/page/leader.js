/** @param {string} text */
function show(text) {
  document.querySelector("output").textContent = text;
}

// #region lead
tabonce.devices
  .lead("status", async ({ signal, token }) => {
    const body = new URLSearchParams({ text: `led with token ${token}` });
    const response = await fetch("/status", { method: "PUT", headers: { "Fencing-Token": token }, body, signal });
    if (!response.ok) throw new Error(await response.text());
    show(`leading with token ${token}`);
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
    show("following");
  })
  .catch((error) => show(`${error.name}: ${error.message}`));
// #endregion
