import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.net.httpserver.HttpServer;
import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import sun.misc.Unsafe;

/**
 * A real JVM that stands in for one of Tika's. It prints its id, heap and CPUs, and then obeys each line of its orders.
 * Those are in the file that -Dorders names, or in ./stand-in.orders, or on its input. The words of a line are divided
 * by tabs. It needs Java 11, and with -Dsilent=true most orders need java.base alone.
 */
public class StandInTika {
    private static final ExecutorService pool = Executors.newCachedThreadPool();
    private static final List<Object> kept = new ArrayList<>();
    private static volatile Object latest;
    private static List<String> arguments;

    public static void main(String[] given) throws Exception {
        arguments = List.of(given);
        if (!Boolean.getBoolean("silent")) {
            String heap = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .getVMOption("MaxHeapSize").getValue();
            int cpus = Runtime.getRuntime().availableProcessors();
            System.out.println("stand-in " + ProcessHandle.current().pid() + " " + heap + " " + cpus);
        }
        File orders = new File(System.getProperty("orders", "stand-in.orders"));
        BufferedReader input =
                new BufferedReader(new InputStreamReader(orders.exists() ? new FileInputStream(orders) : System.in));
        for (String line; (line = input.readLine()) != null; ) {
            obey(line.split("\t"));
        }
        System.exit(0);
    }

    private static String[] from(String[] words, int first) {
        return Arrays.copyOfRange(words, first, words.length);
    }

    private static Object obey(String[] words) throws Exception {
        switch (words[0]) {
            case "job": // a thread of the pool obeys the rest, and leaves the outcome in a file
                return pool.submit(() -> report(words[1], obey(from(words, 2))));
            case "begin":
                return Executors.newSingleThreadExecutor().submit(() -> {}).get();
            case "pid":
                return ProcessHandle.current().pid();
            case "run":
                return new ProcessBuilder(from(words, 1))
                        .inheritIO().redirectInput(ProcessBuilder.Redirect.PIPE).start().pid();
            case "call":
                return call(words[1], Long.parseLong(words[2]), new File(words[3]), from(words, 4));
            case "serve":
                return serve();
            case "take":
                return take(Integer.parseInt(words[1]));
            case "keep":
                return kept.add(fill(Integer.parseInt(words[1])));
            case "litter":
                return fill(Integer.parseInt(words[1])).size();
            case "overflow":
                return overflow();
            case "collect":
                return collect(Integer.parseInt(words[1]));
            case "work":
                return work(Integer.parseInt(words[1]));
            case "stay":
                Thread.sleep(Long.MAX_VALUE);
                return null;
            case "exit":
                System.exit(Integer.parseInt(words[1]));
                return null;
            case "crash":
                unsafe().putAddress(0, 0);
                return null;
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    private static Path report(String path, Object content) throws Exception {
        return Files.move(Files.writeString(Path.of(path + ".new"), String.valueOf(content)), Path.of(path));
    }

    /** As Tika calls tesseract: it kills its own child alone at the time-out, and takes no file for no text. */
    private static String call(String report, long timeoutMillis, File result, String[] command) throws Exception {
        Process child = new ProcessBuilder(command)
                .redirectOutput(new File(report + ".out")).redirectError(new File(report + ".err")).start();
        report(report + ".pid", child.pid());
        if (!child.waitFor(timeoutMillis, TimeUnit.MILLISECONDS)) {
            child.destroyForcibly();
            return "timeout\n";
        }
        if (child.exitValue() != 0 || !result.exists()) {
            return child.exitValue() + "\n";
        }
        try (InputStream text = new FileInputStream(result)) {
            StringBuilder answer = new StringBuilder("0\n");
            for (int next; (next = text.read()) >= 0; ) {
                answer.append((char) next);
            }
            return answer.toString();
        } catch (IOException e) {
            return "unreadable\n";
        } finally {
            result.delete();
        }
    }

    /** Answers every request with a version, on loopback at the port that Tika would take. */
    private static Object serve() throws IOException {
        int option = Math.max(arguments.indexOf("-p"), arguments.indexOf("--port"));
        int port = option < 0 ? 9998 : Integer.parseInt(arguments.get(option + 1));
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
        server.createContext("/", exchange -> {
            byte[] answer = "Apache Tika 4.0.0".getBytes();
            exchange.getRequestBody().readAllBytes();
            exchange.sendResponseHeaders(200, answer.length);
            exchange.getResponseBody().write(answer);
            exchange.close();
        });
        server.start();
        return port;
    }

    private static Unsafe unsafe() throws ReflectiveOperationException {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return (Unsafe) field.get(null);
    }

    /** Native memory, for good. */
    private static Object take(int mib) throws ReflectiveOperationException {
        Unsafe unsafe = unsafe();
        for (int i = 0; i < mib; i++) {
            unsafe.setMemory(unsafe.allocateMemory(1 << 20), 1 << 20, (byte) 1);
        }
        return mib;
    }

    private static List<byte[]> fill(int mib) {
        List<byte[]> blocks = new ArrayList<>();
        while (blocks.size() < mib * 16) {
            blocks.add(new byte[1 << 16]);
        }
        return blocks;
    }

    /** Runs out of heap, and lives on. */
    private static Object overflow() {
        try {
            return new long[1 << 30].length;
        } catch (OutOfMemoryError e) {
            System.err.println("overflowed");
            return "caught";
        }
    }

    /** Does nothing but collect, with a pause after each time. With none it is like a JVM whose heap is full. */
    private static Object collect(int pauseMillis) throws InterruptedException {
        for (int i = 0; i < 1_000_000; i++) {
            latest = new Object[] {latest};
        }
        while (true) {
            System.gc();
            Thread.sleep(pauseMillis);
        }
    }

    /** Computes for this many milliseconds in each hundred. With none it polls, as Tika's main thread does in a parse. */
    private static Object work(int millis) throws InterruptedException {
        while (true) {
            for (long until = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < until; ) {
                latest = new byte[64];
            }
            Thread.sleep(100 - millis);
        }
    }
}
