import java.io.BufferedReader;
import java.io.FileReader;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;

/**
 * Runs one Kafka node after another in this JVM, each as kafka.Kafka would. It reads "start" and "retire" from a pipe, and
 * answers the latter with a file. If anything of a node may be left, it ends instead. Kafka is reached by reflection, so that
 * one compilation serves every version.
 */
public final class Host {
    /** Threads that belong to the JVM or to a library, and hold nothing of a node. */
    static final Pattern SHARED = Pattern.compile(
        "main|metrics-meter-tick-thread-\\d+|ForkJoinPool\\.commonPool.*|CompletableFutureDelayScheduler|process reaper|Cleaner-\\d+");

    static volatile Object server;
    static volatile boolean serving, retiring;

    public static void main(String[] args) throws Exception {
        call(type("org.apache.kafka.common.utils.LoggingSignalHandler", "org.apache.kafka.common.utils.internals.LoggingSignalHandler")
            .getConstructor().newInstance(), "register");
        Runtime.getRuntime().addShutdownHook(new Thread(Host::shutDown, "kafka-shutdown-hook"));
        try (BufferedReader orders = new BufferedReader(new FileReader(args[1]))) {
            for (String order; (order = orders.readLine()) != null; ) {
                if (order.equals("start")) {
                    new Thread(() -> serve(args[0]), "node").start();
                } else {
                    retire();
                    Files.createFile(Path.of(args[2]));
                }
            }
        } catch (Throwable failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(1);
    }

    static void serve(String properties) {
        int status = 0;
        try {
            Object kafka = Class.forName("kafka.Kafka$").getField("MODULE$").get(null);
            server = call(kafka, "buildServer", call(kafka, "getPropsFromArgs", (Object) new String[] {properties}));
            call(server, "startup");
            serving = true;
            call(server, "awaitShutdown");
        } catch (Throwable failure) {
            fatal(server == null ? "Exiting Kafka due to fatal exception" : "Exiting Kafka due to fatal exception during startup.", failure);
            status = 1;
        }
        if (!retiring) {
            System.exit(status);
        }
    }

    static void shutDown() {
        try {
            if (server != null) {
                call(server, "shutdown");
            }
        } catch (Throwable failure) {
            fatal("Halting Kafka.", failure);
            Runtime.getRuntime().halt(1);
        }
    }

    static void fatal(String message, Throwable failure) {
        try {
            Object logger = Class.forName("org.slf4j.LoggerFactory").getMethod("getLogger", String.class).invoke(null, "kafka.Kafka$");
            Class.forName("org.slf4j.Logger").getMethod("error", String.class, Throwable.class).invoke(logger, message, failure);
        } catch (ReflectiveOperationException unlogged) {
            failure.printStackTrace();
        }
    }

    static void retire() throws Throwable {
        if (!serving) {
            throw new IllegalStateException("the node has not finished starting");
        }
        retiring = true;
        Field field = server.getClass().getDeclaredField("broker");
        field.setAccessible(true);
        Object broker = field.get(server);
        if ((Boolean) call(broker, "isDefined")) {
            // The whole cluster is going, so there is nobody to hand over to.
            ((CompletableFuture<?>) call(call(call(broker, "get"), "lifecycleManager"), "controlledShutdownFuture")).complete(null);
        }
        call(server, "shutdown");
        awaitThreads();
        server = null;
        serving = retiring = false;
        Object metrics = call(Class.forName("org.apache.kafka.server.metrics.KafkaYammerMetrics"), "defaultRegistry");
        for (Object name : ((Map<?, ?>) call(metrics, "allMetrics")).keySet().toArray()) {
            metrics.getClass().getMethod("removeMetric", name.getClass()).invoke(metrics, name);
        }
        resetLogLevels();
        // This unmaps the node's indexes.
        System.gc();
    }

    static void awaitThreads() throws InterruptedException {
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getThreadGroup() == Thread.currentThread().getThreadGroup() && !SHARED.matcher(thread.getName()).matches()) {
                thread.join(500);
                if (thread.isAlive()) {
                    throw new IllegalStateException("the node has left the thread " + thread.getName());
                }
            }
        }
    }

    /** A client may have changed them. */
    static void resetLogLevels() throws Throwable {
        if (System.getProperty("log4j2.configurationFile") != null) {
            call(Class.forName("org.apache.logging.log4j.LogManager").getMethod("getContext", boolean.class).invoke(null, false), "reconfigure");
        } else {
            call(Class.forName("org.apache.log4j.LogManager"), "resetConfiguration");
            Class.forName("org.apache.log4j.PropertyConfigurator").getMethod("configure", String.class).invoke(null, "log4j.properties");
        }
    }

    static Class<?> type(String name, String laterName) throws ClassNotFoundException {
        try {
            return Class.forName(name);
        } catch (ClassNotFoundException moved) {
            return Class.forName(laterName);
        }
    }

    /** Calls the method with that name and that many parameters, of an object or of a class. */
    static Object call(Object on, String name, Object... arguments) throws Exception {
        for (Class<?> type = on instanceof Class ? (Class<?>) on : on.getClass(); type != null; type = type.getSuperclass()) {
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
                    method.setAccessible(true);
                    try {
                        return method.invoke(on, arguments);
                    } catch (InvocationTargetException thrown) {
                        throw thrown.getCause() instanceof Exception ? (Exception) thrown.getCause() : thrown;
                    }
                }
            }
        }
        throw new NoSuchMethodException(name);
    }
}
