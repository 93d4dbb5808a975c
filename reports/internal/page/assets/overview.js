// The overview's filters and its two pickers. What they hold is kept in the address.

const filters = document.getElementById('filters'), pickers = document.getElementById('pickers');
const overviewFields = [filters, pickers].flatMap(form => [...form?.querySelectorAll('[name]') ?? []]);
let pairs = null;

// searchable spells "KIP-966", "kip966" and "kip 966" alike.
const searchable = text => text.toLowerCase().match(/\p{L}+|\p{N}+/gu) ?? [];

function filterGrid(form) {
  const wanted = searchable(form.elements.text.value);
  const differs = form.elements.differs?.checked, troubled = form.elements.troubled.checked;
  const scenarios = [...document.querySelectorAll('#grid tbody')];
  for (const scenario of scenarios) {
    const names = [...scenario.querySelectorAll('th')].flatMap(th => [...th.childNodes]).map(node => node.textContent);
    const known = searchable(`${names.join(' ')} ${scenario.dataset.keywords}`), found = wanted.every(start => known.some(word => word.startsWith(start)));
    scenario.hidden = !found || differs && !('differs' in scenario.dataset) || troubled && !('troubled' in scenario.dataset);
    for (const claim of scenario.querySelectorAll('.claim')) claim.hidden = differs && !('differs' in claim.dataset);
  }
  form.querySelector('output').value = `${scenarios.filter(s => !s.hidden).length} of ${count(scenarios.length, 'scenario')}`;
}

function causeCard(cause) {
  return h('details', {class: 'shared', open: cause.differences.length < 4},
    h('summary', null, h('b', null, `${cause.heading}.`), cause.rules?.map(rule => [' ', h('code', null, rule.name), ` on ${rule.where}: ${rule.sentence}`])),
    cause.differences.map(difference => [h('h3', null, `${difference.scenario}: ${difference.what}`),
      definitions(difference.groups.map(group => [h('a', {href: group.link}, group.where), h('b', null, group.value)]))]));
}

async function showPair() {
  const {from, to} = pickers.elements, pair = document.getElementById('pair');
  to.disabled = pair.hidden = !from.value;
  document.getElementById('every').hidden = !pair.hidden;
  if (pair.hidden) return;
  pairs ??= unpack(pickers.querySelector('template'));
  const found = (await pairs).find(c => from.value !== to.value && [from.value, to.value].every(version => [c.from, c.to].includes(version)));
  refill(pair, h('p', {class: 'headline'}, found ? `${found.headline} Each has ELR as shipped.` : 'Pick two different versions.'),
    found && (found.differences?.map(causeCard) ?? h('p', null, pair.dataset.none)),
    found?.left?.map(text => h('p', {class: 'legend'}, text)));
}

function drawOverview() {
  if (filters) filterGrid(filters);
  if (pickers) showPair();
}

// restoreOverview takes the fields from the address. One that it lacks stays as it is, so coming back from a run loses nothing.
function restoreOverview() {
  for (const field of overviewFields.filter(field => route().has(field.name))) {
    const asked = route().get(field.name);
    if (field.type === 'checkbox') field.checked = true;
    // A line such as 3.9 stands for its newest patch.
    else field.value = [...field.options ?? []].findLast(option => option.value.startsWith(`${asked}.`))?.value ?? asked;
  }
  drawOverview();
}

function rememberOverview() {
  const held = field => field.type === 'checkbox' ? field.checked ? '' : null : field.name === 'to' && !pickers.elements.from.value ? null : field.value || null;
  history.replaceState(null, '', address({all: '', ...Object.fromEntries(overviewFields.map(field => [field.name, held(field)]))}));
}

for (const form of [filters, pickers].filter(Boolean)) {
  form.hidden = false;
  fill(form, {input: () => { rememberOverview(); drawOverview(); }, submit: event => event.preventDefault()}, []);
}
if (pickers) pickers.elements.to.selectedIndex = pickers.elements.to.length - 1;
