// The filters live in the address, as in #kind=crash&newness=new, so that a view can be linked to.
const form = document.getElementById("filters");
const selects = [...form.querySelectorAll("select")];
const findings = [...document.querySelectorAll(".finding")];
const chosen = () => selects.filter((select) => select.value);

function apply() {
  for (const finding of findings) {
    finding.hidden = chosen().some((select) => finding.dataset[select.name] !== select.value);
  }
  const shown = findings.filter((finding) => !finding.hidden).length;
  document.getElementById("shown").textContent = `${shown} of ${findings.length}`;
}

function readAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const select of selects) {
    const value = wanted.get(select.name);
    select.value = [...select.options].some((option) => option.value === value) ? value : "";
  }
  apply();
}

form.addEventListener("change", () => {
  apply();
  const query = new URLSearchParams(chosen().map((select) => [select.name, select.value]));
  history.replaceState(null, "", `#${query}`);
});
addEventListener("hashchange", readAddress);
readAddress();
