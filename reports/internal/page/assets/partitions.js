// The map of every partition's replicas, for a run with more than one partition.

function health(p) {
  if (p.leader === NO_LEADER) return 'offline';
  if ((p.isr ?? []).length < p.min_isr) return 'below min ISR';
  return (p.isr ?? []).length < p.replicas.length ? 'under-replicated' : 'in sync';
}

const sameState = (p, q) => ['leader', 'replicas', 'isr', 'elr'].every(key => `${p[key] ?? ''}` === `${q[key] ?? ''}`) &&
  ['hw', 'lso'].every(key => p[key] === undefined || q[key] === undefined || p[key] === q[key]);

// differingPartitions names the partitions in which a step that diverges left the model.
function differingPartitions(run, step) {
  const names = new Set();
  if (step.agreement !== 'diverges') return names;
  if (run.divergence?.partition) names.add(partitionName(run.divergence.partition));
  const predicted = new Map((step.predicted?.partitions ?? []).map(p => [partitionName(p), p]));
  for (const p of step.observed?.partitions ?? []) {
    const twin = predicted.get(partitionName(p));
    if (twin && !sameState(p, twin)) names.add(partitionName(p));
  }
  return names;
}

const ownPartitions = picture => (picture?.partitions ?? []).filter(p => !p.internal);

// tellingPartition picks the partition that a step is most about: an internal one only if a check or a divergence is.
function tellingPartition(run, step) {
  const names = new Set((shownPicture(step)?.partitions ?? []).map(partitionName)), partitions = ownPartitions(shownPicture(step));
  const earlier = new Map(ownPartitions(shownPicture(run.steps[step.number - 1])).map(p => [partitionName(p), p]));
  const changed = key => partitions.filter(p => earlier.has(partitionName(p)) && earlier.get(partitionName(p))[key] !== p[key]).map(partitionName);
  const own = new Set(partitions.map(partitionName));
  const checks = step.checks ?? [], newestFirst = run.steps.slice(0, step.number + 1).reverse();
  return [
    ...differingPartitions(run, step),
    ...(run.breaches ?? []).filter(b => b.partition && [b.step, b.caused].includes(step.number)).map(b => partitionName(b.partition)),
    ...checks.filter(check => check.status === 'missed').map(check => check.subject),
    ...changed('leader'),
    ...partitions.filter(p => p.result).map(partitionName),
    ...checks.map(check => check.subject),
    ...newestFirst.flatMap(s => s.transitions ?? []).filter(t => t.partition).map(t => partitionName(t.partition)).filter(name => own.has(name)),
    ...own,
    ...names,
  ].find(name => names.has(name));
}

function replicaMark(part, x, y) {
  if (part === 'leader') return svg('text', {class: 'mark leader', x, y: y + 4.5}, '★');
  if (part === 'isr') return svg('circle', {class: 'mark isr', cx: x, cy: y, r: 3});
  return part && svg('text', {class: `mark ${part}`, x, y: y + 4}, part === 'elr' ? 'E' : '×');
}

function partitionMap(run, step, chosen, room, choose) {
  const picture = shownPicture(step), differing = differingPartitions(run, step);
  const brokers = byRack(picture.nodes).flatMap(([, nodes]) => nodes), partitions = ownPartitions(picture);
  const earlier = new Map(ownPartitions(shownPicture(run.steps[step.number - 1])).map(p => [partitionName(p), p.leader]));
  const left = 112, top = 18, rowHeight = 16, bottom = top + brokers.length * rowHeight;
  const pitch = Math.max(11, Math.min(28, Math.floor((room - left) / partitions.length)));
  const y = row => top + row * rowHeight + rowHeight / 2;
  const tally = new Map();
  for (const p of partitions) tally.set(health(p), (tally.get(health(p)) ?? 0) + 1);
  const summary = [...tally].map(([state, n]) => `${number(n)} ${state}`).join(', ');
  const width = left + partitions.length * pitch;
  const map = svg('svg', {class: 'map', width: width + 4, height: bottom + 16, role: 'img', 'aria-label': `Replicas by broker: ${summary}`},
    brokers.map((node, row) => [
      row > 0 && node.rack !== brokers[row - 1].rack && svg('line', {class: 'rule', x1: 0, x2: width, y1: y(row) - 8, y2: y(row) - 8}),
      svg('text', {class: classes('label', node.process !== 'up' && 'off'), x: 0, y: y(row) + 4},
        [node.rack && `${node.rack.slice(0, 7)} ·`, node.id, nodeStates(node, picture)[0]].filter(part => part || part === 0).join(' ')),
    ]),
    partitions.map((p, i) => {
      const name = partitionName(p), x = left + i * pitch, state = health(p);
      const elected = earlier.has(name) && earlier.get(name) !== p.leader && p.leader !== NO_LEADER;
      const sign = differing.has(name) ? '≠' : {'offline': '∅', 'below min ISR': '!'}[state];
      return svg('g', {class: classes('column', name === chosen && 'chosen'), click: () => choose(name)},
        svg('title', null, `${name}: ${state}, ${elected ? 'new ' : ''}leader ${nodeName(p.leader)}, ISR ${nodeList(p.isr)}`),
        svg('rect', {x, y: top - 1, width: pitch, height: bottom - top + 2, rx: 3}),
        (pitch > 20 || p.partition % 5 === 0) && svg('text', {class: 'mark tick', x: x + pitch / 2, y: 12}, p.partition),
        sign && svg('text', {class: 'mark out', x: x + pitch / 2, y: bottom + 13}, sign),
        elected && svg('circle', {class: 'elected', cx: x + pitch / 2, cy: y(brokers.findIndex(node => node.id === p.leader)), r: 7}),
        brokers.map((node, row) => replicaMark(role(p, node.id), x + pitch / 2, y(row))));
    }));
  return [
    h('p', null, h('b', null, `${count(partitions.length, 'partition')}${run.simulated ? '' : step.observed ? ', observed' : ', predicted'}: `), summary,
      partitions.some(p => p.choices > 1) && h('span', {class: 'faint'}, '. Kafka is free here, so this is one of several allowed states.'),
      differing.size > 0 && h('b', {class: 'bad'}, `; ≠ ${number(differing.size)} not as predicted`)),
    scroller('Map of replicas', map),
    partitions.length <= 8 && h('p', {class: 'legend'}, `Columns: ${partitions.map(partitionName).join(', ')}`),
    h('p', {class: 'legend'}, ['★ leader, in a ring if it is new', '● in ISR', 'E in ELR', '× out of ISR', '! below min ISR', '∅ offline'].map(text => h('span', null, text))),
  ];
}
