const { Kafka, logLevel } = require("kafkajs");

const kafka = new Kafka({ brokers: process.env.BOOTSTRAP.split(","), logLevel: logLevel.ERROR, retry: { retries: 10 } });
const producer = kafka.producer({ transactionalId: "copier", maxInFlightRequests: 1, idempotent: true });
const consumer = kafka.consumer({ groupId: "copier", sessionTimeout: 6000, heartbeatInterval: 1000, maxWaitTimeInMs: 200 });

function fail(error) {
  console.error(error);
  process.exit(1);
}

async function copy({ topic, partition, messages }) {
  const transaction = await producer.transaction();
  await transaction.send({ topic: "copies", messages: messages.map(({ value }) => ({ value })) });
  const offset = String(Number(messages.at(-1).offset) + 1);
  await transaction.sendOffsets({ consumerGroupId: "copier", topics: [{ topic, partitions: [{ partition, offset }] }] });
  await transaction.commit();
  console.log("committed", messages.length);
}

async function main() {
  await producer.connect();
  await consumer.connect();
  await consumer.subscribe({ topic: "drill", fromBeginning: true });
  process.on("SIGTERM", () => consumer.disconnect().then(() => process.exit(0), fail));
  await consumer.run({ autoCommit: false, eachBatch: ({ batch }) => copy(batch).catch(fail) });
}

main().catch(fail);
