import java.io.BufferedReader;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/**
 * A real JVM that stands in for one of Tika's at work. It needs Java 11 and java.base alone. Each line of the FIFO that
 * -Dorders names is a job for a thread: a path for its report, a verb and arguments, divided by tabs.
 */
public class StandInWorker {
    private static final List<Object> kept = new ArrayList<>();
    private static volatile Object latest;

    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = Executors.newCachedThreadPool();
        BufferedReader orders = new BufferedReader(new InputStreamReader(new FileInputStream(System.getProperty("orders"))));
        for (String line; (line = orders.readLine()) != null; ) {
            String[] words = line.split("\t");
            pool.submit(() -> report(words[0], obey(words[0], words[1], Arrays.copyOfRange(words, 2, words.length))));
        }
        System.exit(0);
    }

    private static Path report(String path, Object content) throws Exception {
        return Files.move(Files.writeString(Path.of(path + ".new"), String.valueOf(content)), Path.of(path));
    }

    private static Object obey(String report, String verb, String[] words) throws Exception {
        switch (verb) {
            case "greet":
                return ProcessHandle.current().pid();
            case "start":
                return new ProcessBuilder(words).inheritIO().start().pid();
            case "call":
                return call(report, Long.parseLong(words[0]), new File(words[1]), Arrays.copyOfRange(words, 2, words.length));
            case "keep":
                return kept.add(fill(Integer.parseInt(words[0])));
            case "litter":
                return fill(Integer.parseInt(words[0])).size();
            case "overflow":
                return overflow();
            case "thrash":
                return thrash();
            case "collect":
                return collect(Integer.parseInt(words[0]));
            case "work":
                return work(Integer.parseInt(words[0]));
            default:
                throw new IllegalArgumentException(verb);
        }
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

    private static List<byte[]> fill(int mib) {
        List<byte[]> blocks = new ArrayList<>();
        while (blocks.size() < mib * 16) {
            blocks.add(new byte[1 << 16]);
        }
        return blocks;
    }

    private static String overflow() {
        try {
            return "" + new long[1 << 30].length;
        } catch (OutOfMemoryError e) {
            return "caught";
        }
    }

    /** A heap that is full of live objects, in which each collection makes room for a few more. It throws nothing. */
    private static Object thrash() {
        for (int i = 0; i < 1_000_000; i++) {
            latest = new Object[] {latest};
        }
        while (true) {
            System.gc();
        }
    }

    /** Does nothing but a short collection, with so many milliseconds after each. */
    private static Object collect(int millis) throws InterruptedException {
        for (int i = 0; i < 500_000; i++) {
            latest = new Object[] {latest};
        }
        while (true) {
            System.gc();
            Thread.sleep(millis);
        }
    }

    /** Computes, with ordinary garbage, for this many milliseconds in each hundred. */
    private static Object work(int millis) throws InterruptedException {
        while (true) {
            for (long until = System.nanoTime() + millis * 1_000_000L; System.nanoTime() < until; ) {
                latest = new byte[64];
            }
            Thread.sleep(100 - millis);
        }
    }
}
