import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.Reference;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import org.apache.tika.io.TikaInputStream;
import org.apache.tika.metadata.Metadata;
import org.apache.tika.mime.MediaType;
import org.apache.tika.parser.ParseContext;
import org.apache.tika.parser.Parser;
import org.apache.tika.sax.XHTMLContentHandler;
import org.xml.sax.ContentHandler;
import org.xml.sax.SAXException;
import sun.misc.Unsafe;

/** A parser that misbehaves on request. Its documents read "%LOAD ACTION ARGUMENT"; corpus.py writes them. */
public class LoadParser implements Parser {
    /** A node of a document tree. Many small linked objects cost a collector far more than a few arrays. */
    private static final class Node {
        Node parent;
        Node firstChild;
        Node nextSibling;
        byte[] text;
    }

    private static final List<InputStream> SPOOLED = new ArrayList<>();

    public Set<MediaType> getSupportedTypes(ParseContext context) {
        return Set.of(MediaType.application("x-load"));
    }

    /** Tika 4's signature. With Tika 3's below, one source compiles against either. */
    public void parse(TikaInputStream in, ContentHandler handler, Metadata metadata, ParseContext context)
            throws IOException, SAXException {
        parse((InputStream) in, handler, metadata, context);
    }

    public void parse(InputStream in, ContentHandler handler, Metadata metadata, ParseContext context)
            throws IOException, SAXException {
        String[] words = new String(in.readAllBytes(), StandardCharsets.UTF_8).strip().split(" ", 3);
        XHTMLContentHandler out = new XHTMLContentHandler(handler, metadata);
        out.startDocument();
        switch (words[1]) {
            case "fill-heap" -> fillHeap();
            case "fill-direct" -> fillDirectBuffers();
            case "leak-native" -> leakNativeMemory(floodMib(words));
            case "start-children" -> startChildProcesses(floodMib(words));
            case "leave-children" -> {
                for (int i = 0; i < Integer.parseInt(words[2]); i++) {
                    new ProcessBuilder("sleep", "600").start();
                }
            }
            case "fill-native" -> {
                spool();
                leakNativeMemory(floodMib(words));
                endFlood();
            }
            case "fill-children" -> {
                startChildProcesses(floodMib(words));
                endFlood();
            }
            case "use-heap" -> useHeap(Integer.parseInt(words[2]));
            case "overflow" -> out.element("p", "" + new long[1 << 30].length); // and starves no other thread
            case "crash" -> unsafe().putAddress(0, 0);
            case "hang" -> hang();
            case "hold" -> holdWhileExists(Path.of(words[2]));
            default -> throw new IOException("unknown action " + words[1]);
        }
        out.element("p", "done");
        out.endDocument();
    }

    /** Half tree, half buffers: with nothing but nodes, the last collections of a large heap take minutes. */
    private static void fillHeap() {
        Runtime runtime = Runtime.getRuntime();
        Node root = new Node();
        do {
            Node table = append(root);
            for (int rows = 0; rows < 1000; rows++) {
                Node row = append(table);
                for (int cells = 0; cells < 10; cells++) {
                    append(row).text = new byte[200];
                }
            }
        } while (runtime.totalMemory() - runtime.freeMemory() < runtime.maxMemory() / 2);
        while (true) {
            append(root).text = new byte[32_000];
        }
    }

    private static Node append(Node parent) {
        Node child = new Node();
        child.parent = parent;
        child.nextSibling = parent.firstChild;
        parent.firstChild = child;
        return child;
    }

    private static void fillDirectBuffers() {
        List<ByteBuffer> buffers = new ArrayList<>();
        while (true) {
            buffers.add(ByteBuffer.allocateDirect(1 << 20));
        }
    }

    /** Nothing else ends these floods where no guard and no limit does. */
    private static int floodMib(String[] words) {
        return words.length > 2 ? Integer.parseInt(words[2]) : 4608;
    }

    private static Unsafe unsafe() throws IOException {
        try {
            Field field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IOException(e);
        }
    }

    private static void leakNativeMemory(int mib) throws IOException {
        Unsafe unsafe = unsafe();
        for (int i = 0; i < mib; i++) {
            unsafe.setMemory(unsafe.allocateMemory(1 << 20), 1 << 20, (byte) 1);
        }
    }

    /** No interrupt ends this. */
    private static void hang() {
        new Semaphore(0).acquireUninterruptibly();
    }

    /** Like tesseract, these children would outlive their fork. Each holds 128 MiB, blocked on a full pipe. */
    private static void startChildProcesses(int mib) throws IOException {
        String script = "dd if=/dev/zero bs=128M count=1 2>/dev/null | { head -c 1; echo; exec sleep 300; }";
        for (int held = 0; held < mib; held += 128) {
            if (new ProcessBuilder("sh", "-c", script).start().getInputStream().read() < 0) {
                throw new IOException("a child process was ended");
            }
        }
    }

    /** Leaves a temp file open, as a parser does that needs its document on disk. */
    private static void spool() throws IOException {
        SPOOLED.add(Files.newInputStream(Files.createTempFile("apache-tika-", ".tmp")));
    }

    private static void endFlood() {
        ProcessHandle.current().descendants().toList().forEach(ProcessHandle::destroyForcibly);
        throw new OutOfMemoryError("the flood has run its course");
    }

    /** Keeps this much of a document tree alive at once, and then lets it go. */
    private static void useHeap(int mib) {
        Node root = new Node();
        for (int i = 0; i < mib; i++) {
            Node table = append(root);
            for (int cells = 0; cells < 1024; cells++) {
                append(table).text = new byte[976]; // 1 KiB with its header and its node
            }
        }
        Reference.reachabilityFence(root);
    }

    /** Writes this JVM's process id to the file, then stays busy until the test deletes it. */
    private static void holdWhileExists(Path file) throws IOException {
        Files.writeString(file, ProcessHandle.current().pid() + "\n");
        try {
            while (Files.exists(file)) {
                Thread.sleep(20);
            }
        } catch (InterruptedException e) {
            throw new IOException(e);
        }
    }
}
