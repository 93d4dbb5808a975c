// What came to harm: in words that link to their steps, and as records under a partition's logs.

const stepAddress = (run, step) => `#run=${encodeURIComponent(run.id)}&step=${step}`;
const stepLink = (run, step, ...children) => h('a', {href: stepAddress(run, step)}, children);

// prose shows a setting between backticks as code, and makes a link of each step that is named.
function prose(run, text) {
  return (text ?? '').split(/(`[^`]+`|\b[Ss]teps? \d+)/).map((part, i) => {
    if (i % 2 === 0) return part;
    if (part.startsWith('`')) return h('code', null, part.slice(1, -1));
    const step = Number(part.split(' ')[1]);
    return step < run.steps.length ? stepLink(run, step, part) : part;
  });
}

function inputWay(run, way) {
  return [prose(run, way.cause), ` Input ${way.input}:`,
    h('ol', {class: 'way'}, way.points.map(point => h('li', null, stepLink(run, point.step, point.what, h('small', null, `step ${point.step}`))))),
    prose(run, way.cure)];
}

const itemList = (run, items) => h('ul', {class: 'plain items'}, items.map(item => h('li', null,
  h('b', {class: tone(item.mark)}, `${item.mark} `, prose(run, item.label), ': '), item.way ? inputWay(run, item.way) : prose(run, item.text))));

const harmBox = (run, items) => items?.length > 0 && h('div', {class: classes('harm', !items.some(item => item.mark === '✗') && 'allowed')}, itemList(run, items));

const offsetRange = (from, to) => to - from === 1 ? `offset ${number(from)}` : `offsets ${number(from)} to ${number(to - 1)}`;

const powerCutLines = step => step.power_cuts && h('ul', {class: 'plain harm allowed power'}, step.power_cuts.slice(0, 10).map(cut => h('li', null,
  `⚡ The power cut took ${offsetRange(cut.kept, cut.end)} of ${partitionName(cut)} from broker ${cut.node}, which had not synced them.`)));

// lossRows returns the records of a partition that have come to harm by a step, and those that its power cut took.
function lossRows(run, step, name) {
  const broken = (run.breaches ?? []).filter(b => b.step <= step.number && b.partition && partitionName(b.partition) === name)
    .map(b => ({label: `${b.kind}, step ${b.step}`, records: (b.records ?? []).filter(r => r.offset >= 0)}));
  const rows = [...Map.groupBy(broken, row => row.label)].map(([label, alike]) => ({label, records: alike.flatMap(row => row.records)}));
  const cuts = (step.power_cuts ?? []).filter(cut => partitionName(cut) === name);
  return {rows: rows.filter(row => row.records.length > 0).slice(-6), cuts};
}

const harmedOffsets = losses => [...losses.rows.flatMap(row => row.records.map(r => r.offset)), ...losses.cuts.map(cut => cut.kept)];

function lossRow(row, p, columns) {
  return h('div', {class: 'broker hit'}, h('small', null, `✗ ${row.label}`), strip(columns, p, column => {
    const here = row.records.filter(r => column.from <= r.offset && r.offset < column.to), value = here.length > 1 ? `×${here.length}` : here[0]?.value ?? '•';
    return here.length > 0 && h('span', {class: 'record', title: `${value}: offset ${number(here[0].offset)}, written in step ${here[0].step}`}, h('b', null, value));
  }));
}
