// The age is worked out by the reader's clock, since the page may be opened days after it was made.
function showAge() {
  const age = document.getElementById("age");
  const language = document.documentElement.lang;
  const moscow = Date.now() + 3 * 3600e3;
  const days = Math.floor((moscow - Date.parse(document.querySelector("time").dateTime)) / 86400e3);
  // The page holds the first few ages in words. Any other borrows from one that takes its plural.
  const ages = JSON.parse(age.dataset.ages);
  const plural = new Intl.PluralRules(language);
  const like = ages.find((_, count) => count && plural.select(count) === plural.select(days)) ?? ages.at(-1);
  age.textContent = days < 0 ? "" : ages[days] ?? like.replace(/\d+/, days.toLocaleString(language));
  age.classList.toggle("stale", days > Number(age.dataset.staleAfter));
}

showAge();
addEventListener("visibilitychange", showAge); // the tab may have been left open overnight
