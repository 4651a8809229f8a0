import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;

/** A real JVM that stands in for one of Tika's. It prints its id and heap, and starts each command that it reads. */
public class StandInTika {
    public static void main(String[] arguments) throws Exception {
        String heap = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                .getVMOption("MaxHeapSize").getValue();
        System.out.println(ProcessHandle.current().pid() + " " + heap);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            new ProcessBuilder(line.split("\t")).inheritIO().redirectInput(ProcessBuilder.Redirect.PIPE).start();
        }
    }
}
