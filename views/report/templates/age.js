// The age is worked out by the reader's clock, since the page may be opened days after it was made.
function showAge() {
  const age = document.getElementById("age");
  const moscow = Date.now() + 3 * 3600e3;
  const days = Math.floor((moscow - Date.parse(document.querySelector("time").dateTime)) / 86400e3);
  age.textContent = days < 0 ? "" : ["today", "1 day old"][days] ?? `${days.toLocaleString("en")} days old`;
  age.classList.toggle("stale", days > Number(age.dataset.staleAfter));
}

showAge();
addEventListener("visibilitychange", showAge); // the tab may have been left open overnight
