const {setTimeout: sleep} = require('node:timers/promises');
const {Kafka, logLevel} = require('kafkajs');

const kafka = new Kafka({brokers: process.env.BOOTSTRAP.split(','), logLevel: logLevel.NOTHING});
const topic = 'drill';
let stopped = false;
process.on('SIGTERM', () => { stopped = true; });

async function write() {
  const producer = kafka.producer(process.argv.includes('cured') ? {idempotent: true, maxInFlightRequests: 1} : {});
  await producer.connect();
  for (let number = 0; !stopped; number++) {
    await producer.send({topic, messages: [{value: `${number}`}]})
      .then(() => console.log('acknowledged', `${number}`), error => console.log('failed', `${number}`, error.message));
    await sleep(20);
  }
  await producer.disconnect();
}

async function readBack() {
  const admin = kafka.admin(), consumer = kafka.consumer({groupId: 'read-back'});
  await admin.connect();
  const [{high}] = await admin.fetchTopicOffsets(topic);
  await consumer.subscribe({topic, fromBeginning: true});
  await consumer.run({autoCommit: false, eachMessage: async ({message}) => {
    console.log('read', `${message.value}`);
    if (Number(message.offset) + 1 >= Number(high)) process.exit(0);
  }});
}

write().then(readBack);
