import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

public class Producer {
    static final Map<String, Object> SETTINGS = Map.of("bootstrap.servers", System.getenv("BOOTSTRAP"));

    public static void main(String[] args) throws InterruptedException {
        var stopped = new CountDownLatch(1);
        var main = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            stopped.countDown();
            try {
                main.join();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }));
        try (var producer = new KafkaProducer<>(SETTINGS, new StringSerializer(), new StringSerializer())) {
            for (int number = 0; !stopped.await(20, TimeUnit.MILLISECONDS); number++) {
                var value = Integer.toString(number);
                producer.send(new ProducerRecord<>("drill", value), (where, error) -> {
                    if (error == null) {
                        System.out.println("acknowledged " + value);
                    }
                });
            }
        }
        readBack();
    }

    static void readBack() {
        var partition = new TopicPartition("drill", 0);
        try (var consumer = new KafkaConsumer<>(SETTINGS, new StringDeserializer(), new StringDeserializer())) {
            consumer.assign(List.of(partition));
            consumer.seek(partition, 0);
            long end = consumer.endOffsets(List.of(partition)).get(partition);
            while (consumer.position(partition) < end) {
                consumer.poll(Duration.ofMillis(100)).forEach(record -> System.out.println("read " + record.value()));
            }
        }
    }
}
