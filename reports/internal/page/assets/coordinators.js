// Transactions and groups in a picture: the records' outcomes, the offsets that readers stop at, and who coordinates.

const outcomeNames = {commit: 'committed', abort: 'aborted'};
const outcomeSigns = {committed: '✓', aborted: '✗', open: '…'};

// outcomeOf is committed, aborted or open for a write in a transaction, and otherwise undefined.
function outcomeOf(p, replica, span) {
  if (!span.producer || span.marker) return undefined;
  return outcomeNames[p.outcomes?.[replica.node]?.[replica.log.indexOf(span)]] ?? 'open';
}

const heldBackAt = p => p?.lso < p?.hw ? p.lso : undefined;

const groupOffsets = (picture, name) => (picture?.groups ?? []).flatMap(group =>
  (group.offsets ?? []).filter(o => partitionName(o) === name).map(o => ({group: group.name, offset: o.offset})));

// pointers has a row for the last stable offset and one for each group, each with an arrow at its offset.
function pointers(picture, p, columns) {
  const row = (kind, label, offset) => {
    // An offset in the folded start of a long log has no edge of its own.
    const edge = columns.find(column => column.to >= offset)?.to, arrow = h('i', null, '▲');
    return h('div', {class: `broker pointer ${kind}`}, h('small', null, `${label} `, h('b', null, number(offset))),
      fill(strip(columns, p, column => offset > 0 && column.to === edge && arrow), null, [offset === 0 && arrow]));
  };
  return [
    heldBackAt(p) !== undefined && row('stable', 'last stable offset', p.lso),
    groupOffsets(picture, partitionName(p)).map(({group, offset}) => row('group', `group ${group}`, offset)),
  ];
}

function coordinatorList(picture) {
  return picture.coordinators && h('ul', {class: 'plain remarks coordinators'}, picture.coordinators.map(c => {
    const name = partitionName(c.partition), broker = c.broker === 'none' ? 'no coordinator' : `coordinator ${c.broker}`;
    return h('li', null, h('b', null, c.subject), c.state && `: ${c.subject.startsWith('group') ? 'offset ' : ''}${c.state}`, ' ',
      c.broker && h('a', {href: address({partition: name}), title: name, class: classes('state', /none|below/.test(c.broker) && 'off')}, broker));
  }));
}

// transactionFate says how the transaction of a scripted write stands in the last log that was seen.
function transactionFate(run, write) {
  const p = findPartition(run.steps.findLast(step => step.observed)?.observed, partitionName(write));
  const replica = p?.logs?.find(log => log.node === p.leader), span = replica?.log?.find(s => s.step === write.step && !s.marker);
  const outcome = span && outcomeOf(p, replica, span);
  if (outcome === 'open') return 'in an open transaction';
  return outcome !== 'aborted' && span?.offset >= heldBackAt(p) ? 'held back from read_committed consumers by an open transaction' : outcome;
}
