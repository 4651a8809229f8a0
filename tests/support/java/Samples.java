import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.util.Random;
import javax.imageio.ImageIO;
import org.apache.pdfbox.Loader;
import org.apache.pdfbox.pdmodel.PDDocument;
import org.apache.pdfbox.pdmodel.PDPage;
import org.apache.pdfbox.pdmodel.PDPageContentStream;
import org.apache.pdfbox.pdmodel.common.PDRectangle;
import org.apache.pdfbox.pdmodel.graphics.image.PDImageXObject;
import org.apache.pdfbox.rendering.PDFRenderer;
import org.apache.poi.hslf.usermodel.HSLFSlideShow;
import org.apache.poi.hssf.usermodel.HSSFSheet;
import org.apache.poi.hssf.usermodel.HSSFWorkbook;

/** Writes the documents that Python's standard library cannot, with the libraries that come with Tika. */
public class Samples {
    /** "scan DPI PAGE.pdf OUT.jpg OUT.pdf" or "office OUT.xls OUT.ppt". */
    public static void main(String[] args) throws IOException {
        if (args[0].equals("scan")) {
            scan(Integer.parseInt(args[1]), new File(args[2]), new File(args[3]));
            wrapInPdf(new File(args[3]), new File(args[4]));
        } else {
            workbook(new File(args[1]));
            slides(new File(args[2]));
        }
    }

    /** A colour image of the first page, with a scanner's grain. */
    private static void scan(int dpi, File pdf, File jpeg) throws IOException {
        try (PDDocument document = Loader.loadPDF(pdf)) {
            BufferedImage image = new PDFRenderer(document).renderImageWithDPI(0, dpi);
            Random grain = new Random(1);
            for (int y = 0; y < image.getHeight(); y++) {
                for (int x = 0; x < image.getWidth(); x++) {
                    image.setRGB(x, y, image.getRGB(x, y) ^ (grain.nextInt() & 0x1f1f1f));
                }
            }
            ImageIO.write(image, "jpeg", jpeg);
        }
    }

    private static void wrapInPdf(File jpeg, File pdf) throws IOException {
        try (PDDocument document = new PDDocument()) {
            PDPage page = new PDPage(PDRectangle.A4);
            document.addPage(page);
            try (PDPageContentStream content = new PDPageContentStream(document, page)) {
                PDImageXObject image = PDImageXObject.createFromFileByContent(jpeg, document);
                content.drawImage(image, 0, 0, PDRectangle.A4.getWidth(), PDRectangle.A4.getHeight());
            }
            document.save(pdf);
        }
    }

    private static void workbook(File file) throws IOException {
        try (HSSFWorkbook workbook = new HSSFWorkbook()) {
            HSSFSheet sheet = workbook.createSheet();
            for (int row = 0; row < 2000; row++) {
                sheet.createRow(row).createCell(0).setCellValue("harbour " + row);
            }
            workbook.write(file);
        }
    }

    private static void slides(File file) throws IOException {
        try (HSLFSlideShow show = new HSLFSlideShow()) {
            for (int slide = 0; slide < 20; slide++) {
                show.createSlide().addTitle().setText("harbour " + slide);
            }
            show.write(file);
        }
    }
}
