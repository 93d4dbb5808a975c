import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

public class Copier {
    public static void main(String[] args) throws InterruptedException {
        var stopped = new CountDownLatch(1);
        var done = new CountDownLatch(1);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopped.countDown();
            try {
                done.await();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }));
        var servers = System.getenv("BOOTSTRAP");
        Map<String, Object> writing = Map.of("bootstrap.servers", servers, "transactional.id", "copier");
        Map<String, Object> reading = Map.of(
                "bootstrap.servers", servers, "group.id", "copier", "enable.auto.commit", false, "auto.offset.reset", "earliest",
                "isolation.level", "read_committed", "session.timeout.ms", 6000, "heartbeat.interval.ms", 1000);
        try (var producer = new KafkaProducer<>(writing, new ByteArraySerializer(), new ByteArraySerializer());
                var consumer = new KafkaConsumer<>(reading, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            producer.initTransactions();
            consumer.subscribe(List.of("drill"));
            while (!stopped.await(200, TimeUnit.MILLISECONDS)) {
                var records = consumer.poll(Duration.ofMillis(200));
                if (records.isEmpty()) {
                    continue;
                }
                producer.beginTransaction();
                try {
                    records.forEach(record -> producer.send(new ProducerRecord<>("copies", record.value())));
                    producer.sendOffsetsToTransaction(records.nextOffsets(), consumer.groupMetadata());
                    producer.commitTransaction();
                    System.out.println("committed " + records.count());
                } catch (KafkaException e) {
                    // This throws if the error was fatal.
                    producer.abortTransaction();
                    records.partitions().forEach(partition -> consumer.seek(partition, records.records(partition).get(0).offset()));
                }
            }
        } finally {
            done.countDown();
        }
    }
}
