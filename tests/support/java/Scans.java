import java.awt.Color;
import java.awt.image.BufferedImage;
import java.awt.image.DataBufferInt;
import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.SplittableRandom;
import javax.imageio.IIOImage;
import javax.imageio.ImageIO;
import javax.imageio.ImageWriteParam;
import javax.imageio.ImageWriter;
import javax.imageio.stream.ImageOutputStream;
import org.apache.pdfbox.pdmodel.PDDocument;
import org.apache.pdfbox.pdmodel.PDPage;
import org.apache.pdfbox.pdmodel.PDPageContentStream;
import org.apache.pdfbox.pdmodel.common.PDRectangle;
import org.apache.pdfbox.pdmodel.font.PDType0Font;
import org.apache.pdfbox.pdmodel.graphics.image.PDImageXObject;
import org.apache.pdfbox.rendering.PDFRenderer;

/** Writes scanned pages with the PDFBox that comes with Tika. */
public class Scans {
    /** PDFBox's own font, so that a page is the same on every machine. */
    private static final String FONT = "/org/apache/pdfbox/resources/ttf/LiberationSans-Regular.ttf";

    private static final PDRectangle SLIP = new PDRectangle(400, 80);
    private static final Color PAPER = new Color(250, 245, 230);
    private static final Color INK = new Color(20, 30, 70);

    /** Each argument is one job: "a4|OUT|DPI|LINE...", the same for "slip", "pdf|OUT|IMAGE..." or that for "tif". */
    public static void main(String[] jobs) throws IOException {
        for (String job : jobs) {
            String[] fields = job.split("\\|");
            File output = new File(fields[1]);
            if (fields[0].equals("pdf")) {
                bind(Arrays.copyOfRange(fields, 2, fields.length), output);
            } else if (fields[0].equals("tif")) {
                stack(Arrays.copyOfRange(fields, 2, fields.length), output);
            } else {
                PDRectangle size = fields[0].equals("a4") ? PDRectangle.A4 : SLIP;
                String[] lines = Arrays.copyOfRange(fields, 3, fields.length);
                save(render(size, Integer.parseInt(fields[2]), lines), output);
            }
        }
    }

    private static BufferedImage render(PDRectangle size, int dpi, String[] lines) throws IOException {
        try (PDDocument document = new PDDocument()) {
            PDPage page = new PDPage(size);
            document.addPage(page);
            try (PDPageContentStream content = new PDPageContentStream(document, page)) {
                content.setNonStrokingColor(PAPER);
                content.addRect(0, 0, size.getWidth(), size.getHeight());
                content.fill();
                content.setNonStrokingColor(INK);
                content.beginText();
                content.setFont(PDType0Font.load(document, PDDocument.class.getResourceAsStream(FONT), false), 14);
                content.setLeading(22);
                content.newLineAtOffset(40, size.getHeight() - 45);
                for (String line : lines) {
                    content.showText(line);
                    content.newLine();
                }
                content.endText();
            }
            return new PDFRenderer(document).renderImageWithDPI(0, dpi);
        }
    }

    /** Only a JPEG gets a scanner's grain, which would make a PNG tens of megabytes. */
    private static void save(BufferedImage image, File file) throws IOException {
        boolean jpeg = file.getName().endsWith(".jpg");
        if (jpeg) {
            int[] pixels = ((DataBufferInt) image.getRaster().getDataBuffer()).getData();
            SplittableRandom grain = new SplittableRandom(1);
            for (int i = 0; i < pixels.length; i++) {
                pixels[i] ^= grain.nextInt() & 0x0f0f0f;
            }
        }
        ImageIO.write(image, jpeg ? "jpeg" : "png", file);
    }

    private static void stack(String[] images, File tiff) throws IOException {
        ImageWriter writer = ImageIO.getImageWritersByFormatName("tiff").next();
        ImageWriteParam compressed = writer.getDefaultWriteParam();
        compressed.setCompressionMode(ImageWriteParam.MODE_EXPLICIT);
        compressed.setCompressionType("Deflate");
        try (ImageOutputStream output = ImageIO.createImageOutputStream(tiff)) {
            writer.setOutput(output);
            writer.prepareWriteSequence(null);
            for (String name : images) {
                writer.writeToSequence(new IIOImage(ImageIO.read(new File(name)), null, null), compressed);
            }
            writer.endWriteSequence();
        }
    }

    private static void bind(String[] images, File pdf) throws IOException {
        try (PDDocument document = new PDDocument()) {
            document.setDocumentId(1L); // or it comes from the clock
            for (String name : images) {
                PDPage page = new PDPage(PDRectangle.A4);
                document.addPage(page);
                try (PDPageContentStream content = new PDPageContentStream(document, page)) {
                    PDImageXObject image = PDImageXObject.createFromFile(name, document);
                    content.drawImage(image, 0, 0, PDRectangle.A4.getWidth(), PDRectangle.A4.getHeight());
                }
            }
            document.save(pdf);
        }
    }
}
