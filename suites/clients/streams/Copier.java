
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.Stores;

/** Counts the records through a repartition topic and a store with a changelog, so that one transaction spans several topics. */
public class Copier {
    public static void main(String[] args) throws Exception {
        var builder = new StreamsBuilder();
        builder.stream("drill", Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()))
                .groupBy((key, value) -> "all", Grouped.with(Serdes.String(), Serdes.ByteArray()))
                .count(Materialized.as(Stores.inMemoryKeyValueStore("counts")))
                .toStream()
                .to("copies", Produced.with(Serdes.String(), Serdes.Long()));
        var streams = new KafkaStreams(builder.build(), new StreamsConfig(Map.of(
                "bootstrap.servers", System.getenv("BOOTSTRAP"), "application.id", "copier", "processing.guarantee", "exactly_once_v2",
                "state.dir", System.getProperty("state"), "replication.factor", 3, "session.timeout.ms", 6000, "heartbeat.interval.ms", 1000)));
        streams.setUncaughtExceptionHandler(error -> StreamThreadExceptionResponse.REPLACE_THREAD);
        Runtime.getRuntime().addShutdownHook(new Thread(streams::close));
        streams.start();
    }
}
