import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Copies `in` to `out` in transactions: Services NAME wrong|mended. Wrong, it has the bug of that name.
 *
 * <ul>
 *   <li>offsets_outside commits its offsets after the transaction, and not in it.
 *   <li>no_rewind goes on with the next records after an abort.
 *   <li>zombie commits without its member's id and generation, so nothing fences it once its partitions have gone to another instance.
 * </ul>
 */
public class Services {
    static volatile boolean stopped;
    static String bug;

    public static void main(String[] args) throws InterruptedException {
        bug = args[1].equals("mended") ? "" : args[0];
        var main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopped = true;
            try {
                main.join();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }));
        var servers = System.getenv("BOOTSTRAP");
        Map<String, Object> writing = Map.of(
                "bootstrap.servers", servers, "transactional.id", "service-" + System.getenv("INSTANCE"),
                "request.timeout.ms", 3000, "delivery.timeout.ms", 6000);
        Map<String, Object> reading = Map.of(
                "bootstrap.servers", servers, "group.id", "service", "enable.auto.commit", false, "auto.offset.reset", "earliest",
                "isolation.level", "read_committed");
        try (var producer = new KafkaProducer<>(writing, new ByteArraySerializer(), new ByteArraySerializer());
                var consumer = new KafkaConsumer<>(reading, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            producer.initTransactions();
            consumer.subscribe(List.of("in"));
            while (!stopped) {
                var records = consumer.poll(Duration.ofMillis(200));
                if (!records.isEmpty()) {
                    // This stands for the work, during which it has its records in hand and no transaction open.
                    Thread.sleep(500);
                    copy(records, consumer, producer);
                }
            }
        }
    }

    @SuppressWarnings("removal")
    static void copy(ConsumerRecords<byte[], byte[]> records, KafkaConsumer<byte[], byte[]> consumer, KafkaProducer<byte[], byte[]> producer) {
        producer.beginTransaction();
        try {
            records.forEach(record -> producer.send(new ProducerRecord<>("out", record.value())));
            if (!bug.equals("offsets_outside")) {
                var member = bug.equals("zombie") ? new ConsumerGroupMetadata("service") : consumer.groupMetadata();
                producer.sendOffsetsToTransaction(records.nextOffsets(), member);
            }
            producer.commitTransaction();
        } catch (KafkaException e) {
            System.out.println(e);
            // This throws if the error was fatal.
            producer.abortTransaction();
            if (!bug.equals("no_rewind")) {
                records.partitions().forEach(partition -> consumer.seek(partition, records.records(partition).get(0).offset()));
            }
            return;
        }
        if (bug.equals("offsets_outside")) {
            try {
                consumer.commitSync();
            } catch (KafkaException e) {
                System.out.println(e);
            }
        }
    }
}
