/** A cell's summary and the rows of its tables, as text/cell.py words them for the terminal.
 * Wording all of a map's cells in advance would take longer than the rest of the report. */
function cellText(cell) {
  const { shape: [, cols], horizon, days: all, kinds, zones, profile, limits, words } = unpack(CONTENT.panels.forecast);
  const days = [...all.cells.keys()].filter((day) => all.cells[day] === cell);
  const zone = zones ? [worded(words.zone, { zone: kinds[cell] })] : [];
  if (!days.length) return { summary: [...zone, words.empty].join(" "), tables: [[], [], []], days, next: [] };

  const place = profile.cells.indexOf(cell);
  const features = Array.from(profile.order[place], (feature, k) => {
    const [title, specs, usual] = profile.features[feature];
    const value = profile.means[place][k];
    const spec = specs[Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 2 ? 1 : 2];
    return [title, formatted(spec.endsWith("%") ? value / 100 : value, spec), usual, String(profile.percentiles[place][k])];
  });

  const visits = [];
  days.forEach((day, k) => (k && day - days[k - 1] < horizon ? visits.at(-1).push(day) : visits.push([day])));
  const outcomeOf = (day) =>
    all.regimes[day] < 0
      ? [words.unknown, "", ""]
      : [words.regimes[all.regimes[day]], worded(words.volatility, { multiple: all.volatilities[day] }), formatted(all.changes[day], "+.1%")];
  const episodes = visits.reverse().slice(0, limits.episodes).map((visit) => [
    ...[visit[0], visit.at(-1)].map((day) => writtenDate(all.dates[day])),
    String(visit.length),
    ...outcomeOf(visit[0]),
  ]);

  const groups = (items, keyOf) => {
    const found = new Map();
    for (const item of items) found.set(keyOf(item), [...(found.get(keyOf(item)) ?? []), item]);
    return [...found].sort(([, a], [, b]) => b.length - a.length);
  };
  const later = days.filter((day) => day + limits.week < all.cells.length).map((day) => all.cells[day + limits.week]);
  const next = groups(later.sort((a, b) => a - b), Number).map(([number, times]) => [number, times.length]);
  const destinations = [
    ...next.slice(0, limits.destinations).map(([number, count]) => [`(${Math.floor(number / cols)}, ${number % cols})`, count, kinds[number]]),
    ...groups(next.slice(limits.destinations), ([number]) => kinds[number]).map(([kind, others]) => [
      counted(words.others, others.length),
      others.reduce((sum, [, count]) => sum + count, 0),
      kind,
    ]),
  ].map(([where, count, kind]) => [where, String(count), formatted(count / later.length, ".0%"), kind]);

  const matured = days.filter((day) => all.regimes[day] >= 0);
  const [calm, normal, stress] = [0, 1, 2].map((regime) => matured.filter((day) => all.regimes[day] === regime).length / matured.length);
  const sorted = Float64Array.from(matured, (day) => all.volatilities[day]).sort();
  const multiple = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const followed = matured.length ? counted(words.shares, matured.length, { calm, normal, stress, multiple }) : words.unmatured;
  const traits = features.slice(0, profile.traits[place]).map(([feature, value]) => worded(words.trait, { feature, value }));
  const summary = [
    ...zone,
    counted(words.episodes, visits.length, { days: counted(words.days, days.length) }),
    traits.length ? worded(words.traits, { traits: traits.join("; ") }) : "",
    worded(words.followed, { followed }),
    visits.length < limits.fewEpisodes && matured.length ? words.few : "",
  ];
  const count = visits.length - episodes.length;
  const remark = count ? worded(words.unlisted, { count }) : "";
  return { summary: summary.filter(Boolean).join(" "), tables: [features, episodes, destinations], remark, days, next };
}
