// Follows the address: the overview, or one run, which is unpacked only now.

const overview = document.getElementById('overview'), runPage = document.getElementById('run'), message = document.getElementById('message');
const packed = [...document.querySelectorAll('#runs template')];
const overviewTitle = document.title;
let view = null, overviewScroll = 0;

function showOverview(text) {
  const returning = view !== null;
  if (view?.player) view.player.pause();
  view = null;
  message.textContent = text;
  document.title = overviewTitle;
  document.body.classList.remove('embed');
  runPage.hidden = true;
  overview.hidden = false;
  restoreOverview();
  if (returning) {
    rememberOverview();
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
    document.title = `${run.mark} ${run.scenario}${run.simulated ? ' (simulated)' : ''} · Highwater`;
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

// A link within the page keeps the theme, and within a run the partition too.
addEventListener('click', event => {
  const link = event.target.closest('a[href^="#"]');
  if (!link) return;
  const next = new URLSearchParams(link.getAttribute('href').slice(1));
  for (const name of next.get('run') === view?.id ? ['theme', 'partition'] : ['theme']) {
    if (route().has(name)) next.set(name, route().get(name));
    else next.delete(name);
  }
  link.setAttribute('href', `#${next}`.replace(/=(&|$)/g, '$1'));
});

// A link to a step, further down the page, brings the player into view.
runPage.addEventListener('click', event => {
  if (view?.player && event.target.closest('a[href*="step="]') && !event.target.closest('.player, .siblings, #timeline')) view.player.element.scrollIntoView();
});

follow();
