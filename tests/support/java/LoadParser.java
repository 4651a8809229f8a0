import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.apache.tika.io.TikaInputStream;
import org.apache.tika.metadata.Metadata;
import org.apache.tika.mime.MediaType;
import org.apache.tika.parser.ParseContext;
import org.apache.tika.parser.Parser;
import org.apache.tika.sax.XHTMLContentHandler;
import org.xml.sax.ContentHandler;
import org.xml.sax.SAXException;

/** A parser that misbehaves on request. Its documents read "%LOAD ACTION ARGUMENT"; corpus.py writes them. */
public class LoadParser implements Parser {
    /** A node of a document tree. Many small linked objects cost a collector far more than a few arrays. */
    private static final class Node {
        Node parent;
        Node firstChild;
        Node nextSibling;
        byte[] text;
    }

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
