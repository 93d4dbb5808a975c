// The step player. Its controls are built once and keep the focus; only the stage is drawn again.

function factsTable(run, step) {
  if (!step.facts) return null;
  const sides = run.simulated ? ['expected', 'model'] : ['expected', 'model', 'observed'];
  const meaning = {'✓': 'held', '✗': 'missed', '≠': 'differs from the model', '!': 'missed, which refutes the claim', '?': 'not decided'};
  return h('table', {class: 'facts'},
    h('thead', null, h('tr', null, h('td'), sides.map(side => h('th', {scope: 'col'}, side)))),
    h('tbody', null, step.facts.map(fact => h('tr', {class: classes((fact.fails || fact.differs) && 'differs')},
      h('th', {scope: 'row'}, h('span', {class: `sign ${tone(fact.mark)}`, title: meaning[fact.mark]}, fact.mark),
        [fact.subject, fact.key].filter(Boolean).join(' '), fact.claim && h('small', null, `claim ${fact.claim}`)),
      sides.map(side => h('td', null, fact[side]))))));
}

function rules(step, name) {
  const all = step.transitions ?? [];
  const near = t => !t.partition || partitionName(t.partition) === name;
  const here = all.filter(near).slice(0, 12), rest = all.filter(t => !here.includes(t));
  if (all.length === 0) return null;
  const item = t => h('li', null, !near(t) && `${partitionName(t.partition)}: `, t.sentence, ' ', h('code', null, t.rule));
  return [
    h('h4', null, 'Why, by the model'),
    h('ul', {class: 'rules'}, here.map(item)),
    rest.length > 0 && h('details', {open: here.length === 0 && rest.length < 6},
      h('summary', null, rest.some(near) ? 'More' : 'On other partitions'), h('ul', {class: 'rules'}, rest.map(item))),
  ];
}

function nodeLogs(divergence) {
  return divergence.logs && [
    h('h4', null, 'Node logs around the divergence'),
    divergence.logs.map((log, i) => h('details', {open: i === 0},
      h('summary', null, `Node ${nodeName(log.node)}`), h('pre', {class: 'log', tabindex: 0}, (log.lines ?? []).join('\n')))),
  ];
}

function pictures(run, step, name, room) {
  if (!shownPicture(step)) return null;
  const predicted = findPartition(step.predicted, name), observed = findPartition(step.observed, name);
  const each = run.simulated || room < 700 ? room : room / 2;
  const committed = [step.predicted, step.observed].flatMap(picture => groupOffsets(picture, name)).map(group => group.offset);
  const losses = lossRows(run, step, name);
  const columns = logColumns([predicted, observed], [...committed, ...losses.cuts.map(cut => cut.end)], harmedOffsets(losses), Math.max(4, Math.floor((each - 190) / 34)));
  const diverges = step.agreement === 'diverges';
  return h('div', {class: 'pictures'},
    clusterPicture(run, {
      title: run.simulated ? 'Simulated' : 'Predicted', picture: observed && !predicted && !diverges ? null : step.predicted, name, columns, twin: diverges && observed,
      losses: run.simulated ? losses : undefined, absent: step.predicted ? `${name} was not judged at this step.` : 'The model has no prediction for this step.',
    }),
    !run.simulated && clusterPicture(run, {
      title: 'Observed', picture: step.observed, name, columns, twin: diverges && predicted, losses, absent: 'Nothing was recorded for this step.',
    }));
}

function createPlayer(run) {
  let current = 0, timer = 0;
  const last = run.steps.length - 1;
  const go = changes => location.replace(address(changes));
  const move = to => {
    current = Math.max(0, Math.min(last, to));
    go({step: current});
  };
  const pause = () => {
    clearInterval(timer);
    timer = 0;
    play.textContent = '▶ Play';
  };
  const by = steps => {
    pause();
    move(current + steps);
  };
  const toggle = () => {
    if (timer) return pause();
    play.textContent = '‖ Pause';
    move(current === last ? 0 : current + 1);
    timer = setInterval(() => current < last ? move(current + 1) : pause(), 2000);
  };
  const play = h('button', {type: 'button', id: 'play', click: toggle}, '▶ Play');
  const previous = h('button', {type: 'button', id: 'previous', 'aria-keyshortcuts': 'ArrowLeft', click: () => by(-1)}, '← Back');
  const next = h('button', {type: 'button', id: 'next', 'aria-keyshortcuts': 'ArrowRight', click: () => by(1)}, 'Next →');
  const links = run.steps.map(step => h('a', {class: step.agreement, title: step.text, click: pause},
    h('span', {class: `sign ${tone(step.mark)}`}, step.mark), h('span', {class: 'number'}, step.number), h('span', {class: 'text'}, step.text)));
  const list = h('nav', {class: 'steps', 'aria-label': 'Steps'}, links);
  const names = [...new Set(run.steps.flatMap(step => (shownPicture(step)?.partitions ?? []).map(partitionName)))];
  const follow = h('option');
  const picker = h('select', {id: 'partition', 'aria-label': 'Partition', change: () => go({partition: picker.value || null})},
    follow, names.map(name => h('option', null, name)));
  follow.value = '';
  const elsewhere = h('a', {id: 'elsewhere'}), heading = h('div', {'aria-live': 'polite'}), stage = h('div', {class: 'stage'});
  const element = h('section', {class: 'card flush player', 'aria-label': 'Step player'}, list,
    h('div', {class: 'scene'}, h('div', {class: 'controls'}, previous, play, next, names.length > 1 && picker, elsewhere), heading, stage));

  // show draws a step, and returns the partition that it shows.
  function show(stepNumber) {
    // Only the browser's own history or a link leads to a step that the player has not moved to.
    if (stepNumber !== current) pause();
    current = stepNumber;
    const step = run.steps[current], embedded = route().has('embed'), room = stage.clientWidth;
    const picked = names.includes(route().get('partition')) ? route().get('partition') : '';
    const telling = tellingPartition(run, step), name = picked || telling;
    follow.textContent = `Follow the step${telling ? ` (${telling})` : ''}`;
    picker.value = picked;
    links.forEach((link, i) => {
      link.href = address({step: i});
      link.setAttribute('aria-current', i === current ? 'step' : 'false');
    });
    const link = links[current];
    list.scrollTo(link.offsetLeft - list.clientWidth / 2, link.offsetTop - list.clientHeight / 2);
    previous.setAttribute('aria-disabled', current === 0);
    next.setAttribute('aria-disabled', current === last);
    elsewhere.textContent = embedded ? 'Full report' : 'Embed view';
    elsewhere.href = address({step: current, embed: embedded ? null : ''});
    elsewhere.target = embedded && window !== top ? '_blank' : '_self';
    const divergence = run.divergence?.step === current && run.divergence;
    refill(heading,
      h('h3', {id: 'step'}, h('span', {class: 'faint'}, `Step ${current} of ${last} `), step.text,
        step.to > step.from && h('small', {class: 'faint'}, ` ${duration(step.to - step.from)}`)),
      step.note && h('p', {class: 'note'}, step.note),
      step.remark && h('p', {class: 'unsure'}, `? ${step.remark}`));
    refill(stage,
      harmBox(run, step.harms), powerCutLines(step),
      divergence && h('div', {class: 'divergence'}, h('b', {class: 'bad'}, '≠ First divergence'),
        definitions([['Model', divergence.predicted], ['Observed', divergence.observed]])),
      ownPartitions(shownPicture(step)).length > 1 && partitionMap(run, step, name, room, partition => go({partition})),
      shownPicture(step)?.partitions?.length > 1 && h('h4', null, `Partition ${name}`),
      pictures(run, step, name, room),
      findPartition(shownPicture(step), name)?.logs?.some(replica => replica.leo > 0) &&
        h('p', {class: 'legend'}, 'A record shows its value and its leader epoch. Dashed records are above the leader’s high watermark (HW), or the leader has others in their place.'),
      findPartition(shownPicture(step), name)?.logs?.some(replica => replica.log?.some(span => span.producer)) &&
        h('p', {class: 'legend'}, ['✓ committed', '✗ aborted', '… in an open transaction', 'C commit marker', 'A abort marker',
          'A read_committed consumer stops at the last stable offset (LSO).'].map(text => h('span', null, text))),
      factsTable(run, step),
      quotations(step.evidence),
      rules(step, name),
      divergence && nodeLogs(divergence),
      step.commands && [h('h4', null, 'With Kafka’s own tools'), command(step.commands.join('\n'))]);
    if (stage.querySelector('.gone')) {
      const signs = ['del: deleted', '∅ removed by compaction or retention; in red if another replica still has it', '⚡ taken by a power cut'];
      stage.querySelector('.pictures').after(h('p', {class: 'legend'}, signs.map(text => h('span', null, text))));
    }
    const column = stage.querySelector('.column.chosen rect');
    column?.closest('.scroll').scrollTo(column.x.baseVal.value - room + 60, 0);
    return name;
  }

  return {element, show, pause, by};
}
