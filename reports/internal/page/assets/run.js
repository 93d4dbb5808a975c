// The page of one run: its verdict first, then the player, then the evidence.

const section = (title, ...children) => h('section', null, h('h2', null, title), children);

function runBanner(run) {
  const troubled = !['passed', 'skipped'].includes(run.standing);
  return h('div', {class: `banner ${tone(run.mark)}`},
    h('p', {class: 'about'}, h('span', {class: `outcome ${run.standing}`}, `${run.mark} ${spaced(run.standing)}`), ' ', h('b', null, run.scenario), ' ',
      h('span', {class: 'faint'}, run.profile), run.simulated && [' ', h('span', {class: 'simulation'}, 'Simulation')]),
    h('h1', {tabindex: -1}, run.summary),
    run.title && h('p', {class: 'title'}, run.title),
    [...run.notices ?? [], run.earlier_attempt && `An earlier attempt was inconclusive: ${run.earlier_attempt}`]
      .filter(Boolean).map(text => h('p', {class: 'unsure'}, `Note: ${text}`)),
    run.causes && h('div', {class: 'causes'}, run.causes.map(cause => h('div', {class: 'cause'},
      h('h3', null, cause.step < 0 ? cause.heading : stepLink(run, cause.step, cause.heading)),
      definitions((cause.details ?? []).map(detail => [detail.label, detail.value]))))),
    !run.drill && harmBox(run, run.broken?.filter(item => item.mark !== '✗')),
    run.standing === 'incomplete' && run.judged && itemList(run, run.judged),
    quotations(run.evidence),
    troubled && run.command && command(run.command));
}

function claimsSection(run) {
  if (!run.claims?.length) return null;
  return section('Claims', run.claims.map(claim => {
    const surprising = claim.verdict !== 'untested' && claim.recorded && claim.verdict !== claim.recorded;
    const evidence = run.steps.flatMap(step => (step.checks ?? []).filter(check => check.claim === claim.id).map(check => h('li', null,
      stepLink(run, step.number, `Step ${step.number}`), `: ${[check.subject, check.key].filter(Boolean).join(' ')} expected `, h('code', null, check.expected),
      check.status === 'unchecked' ? ', not checked' : [run.simulated ? ', the model gives ' : ', observed ', h('code', null, check.observed), ` (${spaced(check.status)})`])));
    return h('div', {class: 'card'},
      h('h3', null, h('span', {class: classes('verdict', claim.verdict, surprising && 'surprising')}, surprising && '✗ ', claim.verdict), ' ', claim.text),
      surprising && h('p', {class: 'bad'}, `The scenario records this claim as ${claim.recorded}.`),
      h('ul', {class: 'rules'}, evidence),
      claim.source && h('p', {class: 'legend'}, 'Source: ',
        /^https?:\/\//i.test(claim.source) ? h('a', {href: claim.source, rel: 'noreferrer'}, claim.source) : claim.source));
  }));
}

function loadPlot(run, loads, title, figure, spell, style) {
  const top = Math.max(...loads.map(figure));
  return h('figure', null, h('figcaption', null, title), loads.map(load => h('div', {class: 'measure'},
    h('span', null, load.name, h('small', null, run.load_setups?.[load.name])),
    h('span', null, h('i', {class: style, style: `width: ${top ? 56 * figure(load) / top : 0}%`}), h('b', null, spell(figure(load)))))));
}

function loadPlots(run, conditions, loads) {
  const some = key => loads.some(load => load[key] > 0), plot = (...rest) => loadPlot(run, loads, ...rest);
  return loads.length > 1 && [conditions && h('h4', null, conditions), h('div', {class: 'plots'},
    plot(loads.some(load => load.results?.sent) ? 'Acknowledged or sent, then lost' : 'Acknowledged, then lost', load => load.lost, number, 'refused'),
    some('duplicated') && plot('Duplicated', load => load.duplicated, number, 'refused'),
    plot('Records a second', load => load.throughput, number, 'acknowledged'),
    plot('Latency p50', load => load.p50, duration, 'latency'),
    plot('Latency p99', load => load.p99, duration, 'latency'),
    some('outage') && plot('Longest outage', load => load.outage, duration, 'latency'))];
}

function loadsSection(run) {
  if (!run.load_table) return null;
  const [head, ...rows] = run.load_table, alike = Map.groupBy(run.audit.loads, load => run.load_conditions?.[load.name]);
  return section('Loads', h('div', {class: 'card'},
    h('div', {id: 'plots'}, [...alike].map(([conditions, loads]) => loadPlots(run, conditions, loads))),
    scroller('Figures of the loads', table(head, rows)),
    quotations(run.groups)));
}

function clientsSection(run) {
  if (!run.client_table && !run.drill_table) return null;
  const figures = (label, rows) => rows && scroller(label, table(rows[0], rows.slice(1)));
  const faults = run.drill_table?.map(([name, ...rest], i) => [run.drill[i - 1]?.first > 0 ? stepLink(run, run.drill[i - 1].first, name) : name, ...rest]);
  return section('Clients', h('div', {class: 'card', id: 'clients'},
    figures('Faults of the drill', faults), figures('Figures of the clients', run.client_table), itemList(run, run.client_items ?? [])));
}

function auditSection(run) {
  const batches = new Map();
  for (const write of run.audit?.writes ?? []) {
    const hit = (run.breaches ?? []).filter(b => b.records?.some(r => r.step === write.step) && (!b.partition || partitionName(b.partition) === partitionName(write)));
    const stored = write.fate === 'removed' ? 'removed by retention, compaction or a deletion' : write.fate === 'readable' && transactionFate(run, write) || write.fate;
    const fate = [...new Set([...hit.map(b => b.kind), stored, write.copies > 1 && `${write.copies} copies`, write.reordered && 'reordered',
      write.refused_but_present && 'refused but present'])].filter(Boolean).join(', ');
    const key = `${write.step} ${write.result} ${fate}`;
    batches.set(key, {...write, fate, harmed: hit.length > 0 || write.fate === 'lost', records: (batches.get(key)?.records ?? 0) + write.records});
  }
  if (batches.size === 0 && !run.broken) return null;
  return section('Where the records ended up', h('div', {class: 'card'},
    run.broken && itemList(run, run.broken),
    batches.size > 0 && scroller('Scripted writes', table(['Write', 'Records', 'Result', 'Fate'], [...batches.values()].map(write => [
      stepLink(run, write.step, `${write.step}. ${run.steps[write.step]?.text}`), number(write.records), write.result,
      write.harmed ? h('b', {class: 'bad'}, write.fate) : write.fate,
    ])))));
}

function setupSection(run) {
  const setup = run.setup, pairs = map => Object.entries(map ?? {}).map(([name, value]) => `${name}=${value}`);
  const settings = pairs(setup.settings);
  return section(run.simulated ? 'What was simulated' : 'What ran', h('div', {class: 'card'},
    run.description && h('p', null, run.description),
    definitions([
      ['Kafka', [run.kafka, setup.source].filter(Boolean).join(', ')],
      ['ELR', run.elr ? 'on' : 'off'],
      ['Features', pairs(setup.features).join(', ')],
      ['Runtime', [setup.runtime, setup.network && `${setup.network} network`].filter(Boolean).join(', ')],
      ['Nodes', (setup.nodes ?? []).map(node => nodeName(node.id) + (node.rack ? ` (rack ${node.rack})` : '')).join(', ')],
      ['JVMs', !run.simulated && setup.nodes && (setup.warm ? `${setup.warm} of ${setup.nodes.length} had run a node of an earlier cluster` : 'all new')],
      ['Began', run.began && `${new Date(run.began).toISOString().slice(0, 19).replace('T', ' ')} UTC`],
      ['Took', run.duration > 0 && duration(run.duration) + (setup.startup ? `, of which ${duration(setup.startup)} to start` : '')],
      ['Memory', setup.memory > 0 && `${number(setup.memory / 2 ** 20)} MiB`],
      ['Highwater', setup.highwater],
    ]),
    run.command && [h('h4', null, 'Run it again'), command(run.command)],
    settings.length > 0 && [h('h4', null, 'Settings that differ from Kafka’s defaults'), h('ul', {class: 'plain settings'}, settings.map(line => h('li', null, line)))],
    run.text && h('details', null, h('summary', null, 'The scenario file'), h('pre', {class: 'log', tabindex: 0}, run.text))));
}

function createRunView(run, siblings, withOverview) {
  const nodes = [...run.setup.nodes ?? [], ...run.steps.flatMap(step => shownPicture(step)?.nodes ?? [])];
  controllers = new Set(nodes.filter(node => !node.broker).map(node => node.id));
  const player = run.outcome !== 'skipped' && run.steps.length > 0 && createPlayer(run);
  const chart = h('div', {id: 'timeline'});
  const others = siblings.map(other => h('a', {'aria-current': other.id === run.id && 'page'}, other.label));
  const timeline = player && run.timeline && section('Timeline', h('div', {class: 'card'}, chart,
    h('p', {class: 'legend'}, ['● high watermark', Object.values(run.timeline.partitions).some(p => p.offsets?.some(probe => probe.lso < probe.hw)) && '◦ last stable offset, dotted', '○ leader’s log end, both as probed after each step', '✓ write accepted', '✗ not accepted; the tail is its latency'].filter(Boolean).map(text => h('span', null, text))),
    incidentTable(run)));
  const elements = [
    withOverview && h('nav', {class: 'siblings', 'aria-label': 'Runs'}, h('a', {href: '#all'}, '← All runs'), others.length > 1 && others),
    runBanner(run),
    run.blocks && runbookSection(run, timeline),
    clientsSection(run),
    player && player.element,
    !run.blocks && timeline,
    claimsSection(run), loadsSection(run), auditSection(run),
    run.judged && section('Coverage', h('div', {class: 'card', id: 'coverage'}, itemList(run, run.judged))), setupSection(run),
  ];

  function show() {
    const asked = Number.parseInt(route().get('step'), 10);
    const step = Math.max(0, Math.min(run.steps.length - 1, Number.isNaN(asked) ? run.opening : asked));
    others.forEach((link, i) => { link.href = address({run: siblings[i].id}); });
    if (!player) return;
    const name = player.show(step);
    if (run.timeline && chart.clientWidth > 0) refill(chart, timelineChart(run, step, name, chart.clientWidth));
  }

  return {id: run.id, elements, player, show};
}
