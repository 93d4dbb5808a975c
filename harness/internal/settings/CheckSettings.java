import java.io.FileInputStream;
import java.io.InputStream;
import java.io.PrintWriter;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;

/**
 * Asks the Kafka on the class path which settings it has, and which of the given ones it refuses.
 *
 * Question N is the file N.base, which Kafka is known to accept, with either N.node or N.topic.
 * The file classes, if there is one, has classes as its keys.
 * The answer has lines of tab-separated fields:
 *
 *   broker NAME DEFAULT, topic NAME DEFAULT, dynamic NAME   a setting; a dynamic one is not read at start-up
 *   refused N NAME REASON                                   Kafka's refusal, and the setting that causes it
 *   absent CLASS                                            one of those classes that this Kafka lacks

 */
public class CheckSettings {
    static PrintWriter answer;

    public static void main(String[] arguments) throws Exception {
        answer = new PrintWriter("answer.txt", "UTF-8");
        Map<?, ?> broker = (Map<?, ?>) call(call(kafkaConfig(), "configDef"), "configKeys");
        list("broker", broker);
        list("topic", (Map<?, ?>) call(Class.forName("org.apache.kafka.storage.internals.log.LogConfig"), "configKeys"));
        for (Object name : new TreeSet<Object>(dynamicNames())) {
            if (!broker.containsKey(name)) {
                line("dynamic", name, "");
            }
        }
        for (int n = 0; Files.exists(Path.of(n + ".base")); n++) {
            boolean topic = Files.exists(Path.of(n + ".topic"));
            check(n, read(n + ".base"), read(n + (topic ? ".topic" : ".node")), topic);
        }
        if (Files.exists(Path.of("classes"))) {
            for (String name : new TreeSet<>(read("classes").stringPropertyNames())) {
                if (ClassLoader.getSystemResource(name.replace('.', '/') + ".class") == null) {
                    line("absent", name);
                }
            }
        }
        answer.close();
        System.exit(answer.checkError() ? 1 : 0);
    }

    static Class<?> kafkaConfig() throws Exception {
        return Class.forName("kafka.server.KafkaConfig");
    }

    static Collection<?> dynamicNames() throws Exception {
        try {
            return (Collection<?>) call(Class.forName("org.apache.kafka.server.config.DynamicConfig$Broker"), "names");
        } catch (ClassNotFoundException stillInScala) {
            return (Collection<?>) call(Class.forName("kafka.server.DynamicConfig$Broker$").getField("MODULE$").get(null), "names");
        }
    }

    static void list(String scope, Map<?, ?> keys) throws Exception {
        for (Map.Entry<Object, Object> key : new TreeMap<Object, Object>(keys).entrySet()) {
            Object value = key.getValue().getClass().getField("defaultValue").get(key.getValue());
            if (value instanceof List) {
                value = value.toString().replaceAll("^\\[|]$", "").replace(", ", ",");
            } else if (value instanceof Class) {
                value = ((Class<?>) value).getName();
            } else if (value == null || value.getClass() == Object.class) {
                value = "";
            }
            line(scope, key.getKey(), value);
        }
    }

    /** Blames the setting without which the refusal goes or changes, and of several such, one that it names. Then asks again without that one. */
    static void check(int n, Properties base, Properties given, boolean topic) throws Exception {
        String reason = refusal(base, given, topic);
        if (reason == null) {
            return;
        }
        String blamed = "";
        int best = -1;
        for (String name : new TreeSet<>(given.stringPropertyNames())) {
            Properties others = (Properties) given.clone();
            others.remove(name);
            int score = (reason.equals(refusal(base, others, topic)) ? 0 : 2) + (reason.contains(name) ? 1 : 0);
            if (score > best) {
                best = score;
                blamed = name;
            }
        }
        if (reason.equals(refusal(base, new Properties(), topic))) {
            throw new IllegalStateException("Kafka refuses Highwater's own settings: " + reason);
        }
        line("refused", n, blamed, reason);
        given.remove(blamed);
        check(n, base, given, topic);
    }

    /** Does what a node does at start-up, and for a topic what the controller then does to create it. */
    static String refusal(Properties base, Properties given, boolean topic) throws Exception {
        Properties node = (Properties) base.clone();
        if (!topic) {
            node.putAll(given);
        }
        try {
            Object config = kafkaConfig().getMethod("fromProps", Properties.class, boolean.class).invoke(null, node, false);
            if (topic) {
                validateTopic(config, new HashMap<>(given));
            }
            return null;
        } catch (InvocationTargetException refused) {
            return Objects.toString(refused.getCause().getMessage(), refused.getCause().toString());
        }
    }

    static void validateTopic(Object config, Map<?, ?> given) throws Exception {
        Class<?> resource = Class.forName("org.apache.kafka.common.config.ConfigResource");
        Class<?> type = Class.forName(resource.getName() + "$Type");
        Object topic = resource.getConstructor(type, String.class).newInstance(type.getField("TOPIC").get(null), "topic");
        Class<?> validator = Class.forName("kafka.server.ControllerConfigurationValidator");
        Object instance = validator.getConstructor(kafkaConfig()).newInstance(config);
        try {
            validator.getMethod("validate", resource, Map.class, Map.class).invoke(instance, topic, given, Map.of());
        } catch (NoSuchMethodException takesNoOldValues) {
            validator.getMethod("validate", resource, Map.class).invoke(instance, topic, given);
        }
    }

    static Object call(Object target, String name) throws Exception {
        Method method = (target instanceof Class ? (Class<?>) target : target.getClass()).getMethod(name);
        return method.invoke(target);
    }

    static Properties read(String file) throws Exception {
        Properties properties = new Properties();
        try (InputStream in = new FileInputStream(file)) {
            properties.load(in);
        }
        return properties;
    }

    static void line(Object... fields) {
        StringJoiner line = new StringJoiner("\t", "", "\n");
        for (Object field : fields) {
            line.add(field.toString().replaceAll("\\s", " "));
        }
        answer.print(line);
    }
}
