// A rehearsal, down its own page: each block with its output, the cluster after it and any harm.

function harmCard(run, harm) {
  return h('div', {class: classes('harm', harm.allowed && 'allowed')},
    h('h4', null, stepLink(run, harm.step, `${harm.allowed ? 'Allowed harm' : 'Harm'} (${harm.kind}): line ${harm.line} ${harm.what}`)),
    h('ul', {class: 'rules'}, (harm.evidence ?? []).map(fact => h('li', null, fact))),
    !harm.allowed && [h('p', null, harm.advice), command(harm.guard)]);
}

function blockCard(run, block) {
  const place = block.line ? `Line ${block.line}` : 'The setup', first = run.steps[block.first], last = run.steps[block.last];
  const during = block.first > 0 && stepLink(run, block.last, `${duration(first.from - run.steps[1].from)} to ${duration(last.to - run.steps[1].from)}`);
  return h('div', {class: classes('card block', !block.reached && 'faint')},
    h('h4', null, h('b', {class: tone(block.mark)}, block.mark), ` ${place} · `, block.reached ? during || 'no steps' : 'not reached'),
    h('pre', {class: 'log', tabindex: 0}, block.text),
    block.output && h('pre', {class: 'log quote', tabindex: 0}, block.output),
    block.failure && h('p', {class: 'bad'}, block.failure),
    (block.notes ?? []).map(note => h('p', {class: 'unsure'}, note)),
    block.state && h('p', {class: 'state'}, h('span', {class: 'faint'}, 'Cluster: '), block.state),
    (block.harm ?? []).map(harm => harmCard(run, harm)));
}

function runbookSection(run, timeline) {
  const headed = (block, i) => block.heading && block.heading !== run.blocks.slice(0, i).findLast(earlier => earlier.heading)?.heading;
  const changed = run.page?.changed ?? [];
  return h('div', {class: 'rehearsal'},
    section('The runbook', h('div', {id: 'runbook'},
      run.blocks.map((block, i) => [headed(block, i) && h('h3', null, block.heading), blockCard(run, block)]),
      run.page && h('div', {class: 'card', id: 'changed'}, h('h3', null, 'What is different after the page'),
        changed.length > 0 ? h('ul', {class: 'rules'}, changed.map(change => h('li', null, change))) : h('p', null, 'Nothing.')))),
    timeline);
}
