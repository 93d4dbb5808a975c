// Follows the address: the overview, or one run, which is unpacked only now.

const overview = document.getElementById('overview'), runPage = document.getElementById('run'), message = document.getElementById('message');
const packed = [...document.querySelectorAll('#runs template')];
const overviewTitle = document.title;
let view = null, overviewScroll = 0;

async function unpack(template) {
  const bytes = Uint8Array.from(atob(template.content.textContent), c => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

function showOverview(text) {
  const returning = view !== null;
  if (view?.player) view.player.pause();
  view = null;
  message.textContent = text;
  document.title = overviewTitle;
  document.body.classList.remove('embed');
  runPage.hidden = true;
  overview.hidden = false;
  if (returning) {
    overview.querySelector('h1').focus();
    scrollTo(0, overviewScroll);
  }
}

async function follow(event) {
  const hash = location.hash, asked = route();
  document.documentElement.style.colorScheme = ['light', 'dark'].includes(asked.get('theme')) ? asked.get('theme') : '';
  const wantsRun = asked.has('step') || asked.has('embed') || !asked.has('all') && !('first' in overview.dataset);
  const template = asked.has('run') ? packed.find(t => t.dataset.id === asked.get('run')) : wantsRun && packed[0];
  if (!template) return showOverview(asked.has('run') ? `This report has no run ${asked.get('run')}.` : '');
  const opening = view?.id !== template.dataset.id;
  if (opening) {
    const run = await unpack(template);
    if (hash !== location.hash) return;
    if (view?.player) view.player.pause();
    if (!overview.hidden) overviewScroll = scrollY;
    const siblings = packed.filter(t => t.dataset.scenario === run.scenario && t.dataset.outcome !== 'skipped').map(t => t.dataset);
    view = createRunView(run, siblings, 'first' in overview.dataset);
    refill(runPage, view.elements);
    document.title = `${run.mark} ${run.scenario} · Highwater`;
  }
  document.body.classList.toggle('embed', asked.has('embed'));
  overview.hidden = true;
  runPage.hidden = false;
  view.show();
  if (opening && event) {
    runPage.querySelector('h1').focus();
    scrollTo(0, 0);
  }
}

function filterGrid(form) {
  const text = form.elements.text.value.trim().toLowerCase();
  const differs = form.elements.differs?.checked, troubled = form.elements.troubled.checked;
  const scenarios = [...document.querySelectorAll('#grid tbody')];
  for (const scenario of scenarios) {
    const names = [...scenario.querySelectorAll('th')].map(th => th.textContent).join(' ').toLowerCase();
    scenario.hidden = !names.includes(text) || differs && !('differs' in scenario.dataset) || troubled && !('troubled' in scenario.dataset);
    for (const claim of scenario.querySelectorAll('.claim')) claim.hidden = differs && !('differs' in claim.dataset);
  }
  form.querySelector('output').value = `${scenarios.filter(s => !s.hidden).length} of ${count(scenarios.length, 'scenario')}`;
}

const filters = document.getElementById('filters');
if (filters) {
  filters.hidden = false;
  fill(filters, {input: () => filterGrid(filters), submit: event => event.preventDefault()}, []);
  filterGrid(filters);
}

addEventListener('hashchange', follow);

let drawnWidth = innerWidth;
addEventListener('resize', () => {
  if (innerWidth !== drawnWidth) view?.show();
  drawnWidth = innerWidth;
});

addEventListener('keydown', event => {
  const steps = {ArrowLeft: -1, ArrowRight: 1}[event.key], focus = event.target;
  const scrollsItself = focus.matches('select, input') || focus.matches('.scroll, pre') && focus.scrollWidth > focus.clientWidth;
  if (!steps || !view?.player || scrollsItself || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  view.player.by(steps);
});

// A link to a step, further down the page, brings the player into view.
runPage.addEventListener('click', event => {
  if (view?.player && event.target.closest('a[href*="step="]') && !event.target.closest('.player, .siblings, #timeline')) view.player.element.scrollIntoView();
});

follow();
