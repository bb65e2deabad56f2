const unpacked = once(unpack);

/** A cell's rows out of those of all cells, as `_by_cell` in chooser.py lays them out. */
function rowsOfCell(cell, packed) {
  const { starts, fields } = unpacked(packed);
  const rowAt = (index) => Object.fromEntries(Object.entries(fields).map(([name, values]) => [name, values[index]]));
  return Array.from({ length: starts[cell + 1] - starts[cell] }, (_, k) => rowAt(starts[cell] + k));
}

/** A cell's summary, the rows of its tables, and the remark under its episodes. */
function cellText(cell) {
  const { summaries, tables, remarks } = CONTENT.panels.forecast;
  const filled = (table) => rowsOfCell(cell, table).map((row) => table.forms[row.form ?? 0].map((message) => worded(message, row)));
  const texts = tables.map(filled);
  const fields = Object.fromEntries(Object.entries(unpack(summaries.figures)).map(([name, values]) => [name, values[cell]]));
  texts[0].forEach(([feature, mean], k) => Object.assign(fields, { [`feature${k}`]: feature, [`mean${k}`]: mean }));
  const summary = rowsOfCell(cell, summaries.forms).map((row) => worded(row.form, fields)).join(" ");
  return { summary, tables: texts, remark: remarks[cell] };
}
